//! Who may have which certificate.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use yurt_api::{Object, Reason, names};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::{OwnUser, View};

use crate::{
    allowed::AllowedHosts,
    claimed_hosts::is_edge,
    reasons,
    request::{BOOTSTRAPPERS, PendingRequest},
    serving::{self, HostObjection, ServingIdentity},
    shape::{NODES, RequestShape, TENANT_PREFIX, YURTHUB},
    tunnel,
};

/// Well above any usual `--node-monitor-grace-period`.
const TIME_TO_FALL_SILENT: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum ApprovalRule {
    /// A known shape, from a requester that is entitled to the identity
    Requester,
    /// A known shape, from anyone
    Shape,
}

pub(crate) struct ApprovalPolicy {
    pub(crate) rule: ApprovalRule,
    /// The user names of the accounts that tunnel and Raven components run as.
    pub(crate) trusted: BTreeSet<String>,
    pub(crate) allowed_hosts: AllowedHosts,
    /// The groups, with their prefix, that any yurthub may join.
    pub(crate) tenants: BTreeSet<String>,
    /// The user name of the manager's ServiceAccount, while it issues coordinators' certificates.
    pub(crate) coordinator: Option<String>,
    /// The manager's own user, which asks for those certificates if it does not run as its ServiceAccount.
    pub(crate) own_user: OwnUser,
}

pub(crate) struct Approval {
    pub(crate) shape: RequestShape,
    /// It is for a tunnel server, and the API server did not say on which node the requester runs.
    pub(crate) is_node_unverified: bool,
}

/// Why a request stays Pending.
pub(crate) struct PendingCause {
    pub(crate) reason: Reason,
    pub(crate) why: String,
    /// Its cause can go without a change that enqueues the request.
    pub(crate) needs_recheck: bool,
}

fn refuse<T>(reason: Reason, why: impl Into<String>) -> Result<T, PendingCause> {
    Err(PendingCause { reason, why: why.into(), needs_recheck: false })
}

fn require(is_entitled: bool, who: &str) -> Result<(), PendingCause> {
    if is_entitled {
        Ok(())
    } else {
        refuse(reasons::REQUESTER_NOT_ENTITLED, format!("only {who} may have this certificate"))
    }
}

/// A yurthub that has lost its certificate cuts its kubelet off, so its node soon stops being Ready. One that stayed
/// Ready had not lost it, and the request must not be granted at the site's next outage.
fn was_in_use(node: &Object<Node>, asked_at: Timestamp) -> bool {
    let ready_until = node.condition("Ready").and_then(|ready| ready.last_transition_time);
    is_edge(&node.meta)
        && (node.is_ready() || ready_until.is_some_and(|end| end.duration_since(asked_at) > TIME_TO_FALL_SILENT))
}

impl ApprovalPolicy {
    pub(crate) fn judge(
        &self,
        request: &PendingRequest,
        asked_at: Timestamp,
        view: &View<'_>,
    ) -> Result<Approval, PendingCause> {
        let PendingRequest { requester, identity, shape } = request;
        let Some(shape) = *shape else {
            return refuse(reasons::UNKNOWN_SHAPE, "no edge component sends this signer, usages and subject together");
        };
        if matches!(shape, RequestShape::YurtCoordinatorClient | RequestShape::PoolCoordinatorClient)
            && self.coordinator.is_none()
        {
            return refuse(reasons::UNKNOWN_SHAPE, "coordinators' certificates are switched off by --controllers");
        }
        if self.rule == ApprovalRule::Shape {
            return Ok(Approval { shape, is_node_unverified: false });
        }
        if identity.has_other_names {
            return refuse(reasons::UNSAFE_IDENTITY, "alternative names may only be DNS names and IP addresses");
        }
        match shape {
            RequestShape::HubClient => self.judge_hub(request, asked_at, view)?,
            RequestShape::Serving if !request.is_for_tunnel_server() => {
                require(request.is_for_requester(), "that node")?;
                self.judge_hosts(request, &ServingIdentity::node(request.node_name().unwrap_or_default()), view)?;
            }
            RequestShape::Serving | RequestShape::TunnelProxyClient => self.judge_tunnel_server(request, view)?,
            RequestShape::TunnelAgentClient => require(
                self.trusted.contains(&requester.name) || requester.is_in(NODES),
                "a node or an account in --csr-trusted-service-accounts",
            )?,
            RequestShape::YurtCoordinatorClient | RequestShape::PoolCoordinatorClient => require(
                self.coordinator.as_ref() == Some(&requester.name) || self.own_user.is(&requester.name),
                "the manager itself",
            )?,
        }
        Ok(Approval { shape, is_node_unverified: request.is_for_tunnel_server() && requester.node.is_none() })
    }

    fn judge_hub(&self, request: &PendingRequest, asked_at: Timestamp, view: &View<'_>) -> Result<(), PendingCause> {
        let (requester, groups) = (&request.requester, &request.identity.organizations);
        let has_fixed_groups = [YURTHUB, NODES].iter().all(|fixed| groups.iter().any(|group| group == fixed));
        let Some(name) = request.node_name().filter(|name| has_fixed_groups && names::is_dns_subdomain(name)) else {
            return refuse(
                reasons::UNSAFE_IDENTITY,
                "a yurthub needs a valid node name, openyurt:yurthub and system:nodes",
            );
        };
        require(request.is_for_requester() || requester.is_in(BOOTSTRAPPERS), "that node or a bootstrap token")?;

        // Kubernetes puts a bootstrap token only in groups under its own prefix.
        let may_join = |group: &str| {
            self.tenants.contains(group)
                || requester.is_in(group)
                || requester.is_in(&format!("{BOOTSTRAPPERS}:{group}"))
        };
        if let Some(tenant) = groups.iter().find(|group| group.starts_with(TENANT_PREFIX) && !may_join(group)) {
            let why = format!("neither the requester nor --csr-allowed-tenants has the group {tenant:?}");
            return refuse(reasons::TENANT_NOT_ALLOWED, why);
        }
        if !request.is_for_requester() && view.get::<Node>(name).is_some_and(|node| was_in_use(&node, asked_at)) {
            let why = format!(
                "the node {name} is Ready and has yurthub, or was long after this request, so a bootstrap token gets \
                 its name only once it is deleted or no longer Ready"
            );
            return refuse(reasons::NODE_IN_USE, why);
        }
        Ok(())
    }

    fn judge_tunnel_server(&self, request: &PendingRequest, view: &View<'_>) -> Result<(), PendingCause> {
        require(self.trusted.contains(&request.requester.name), "an account in --csr-trusted-service-accounts")?;
        let holder =
            tunnel::holder(&request.requester, view).or_else(|why| refuse(reasons::REQUESTER_NOT_ENTITLED, why))?;
        if request.shape == Some(RequestShape::Serving) { self.judge_hosts(request, &holder, view) } else { Ok(()) }
    }

    fn judge_hosts(
        &self,
        request: &PendingRequest,
        holder: &ServingIdentity,
        view: &View<'_>,
    ) -> Result<(), PendingCause> {
        let objection = serving::first_objection(&request.identity.hosts, holder, &self.allowed_hosts, view);
        let Some((host, objection)) = objection else { return Ok(()) };
        Err(PendingCause {
            reason: reasons::SERVING_NAME_NOT_ALLOWED,
            why: format!("{host} {objection}; if it is right, add it to --csr-allowed-serving-names"),
            needs_recheck: matches!(objection, HostObjection::Unreadable(_)),
        })
    }
}
