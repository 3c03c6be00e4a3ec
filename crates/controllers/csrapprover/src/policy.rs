//! Who may have which certificate.

use std::collections::BTreeSet;

use yurt_runtime::OwnUser;

use crate::{
    request::Open,
    shape::{NODE_PREFIX, NODES, Shape, YURTHUB},
};

/// Tunnel and Raven servers ask for serving certificates under these names, which no node has.
const TUNNEL_SERVERS: [&str; 2] = ["system:node:tunnel-server", "system:node:tunnel-proxy-server"];

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Rule {
    /// A known shape, from a requester that is entitled to the identity
    Requester,
    /// A known shape, from anyone
    Shape,
}

pub(crate) struct Policy {
    pub(crate) rule: Rule,
    /// The user names of the accounts that tunnel and Raven components run as.
    pub(crate) trusted: BTreeSet<String>,
    /// The user name of the manager's ServiceAccount, while it issues coordinators' certificates.
    pub(crate) coordinator: Option<String>,
    /// Who asks for those certificates where the manager has other credentials.
    pub(crate) own_user: OwnUser,
}

pub(crate) enum Verdict {
    Approve(Shape),
    Decline { reason: &'static str, why: String },
}

impl Policy {
    pub(crate) fn judge(&self, request: &Open) -> Verdict {
        let Open { requester, identity, shape } = request;
        let decline = |reason, cure: &str| {
            let (who, name, groups) = (&requester.name, &identity.common_name, &identity.organizations);
            // The cure goes first, because a long subject is cut off.
            Verdict::Decline { reason, why: format!("{cure}. {who:?} asked for {name:?} in {groups:?}") }
        };
        let Some(shape) = *shape else {
            return decline("UnknownShape", "no edge component sends this signer, usages and subject together");
        };
        if matches!(shape, Shape::YurtCoordinatorClient | Shape::PoolCoordinatorClient) && self.coordinator.is_none() {
            return decline("UnknownShape", "coordinators' certificates are switched off by --controllers");
        }
        if self.rule == Rule::Shape {
            return Verdict::Approve(shape);
        }
        if identity.has_other_names {
            return decline("UnsafeIdentity", "alternative names may only be DNS names and IP addresses");
        }
        let is_in = |group: &str| identity.organizations.iter().any(|found| found == group);
        if shape == Shape::HubClient && (identity.common_name == NODE_PREFIX || !is_in(YURTHUB) || !is_in(NODES)) {
            return decline("UnsafeIdentity", "a yurthub needs a node name, openyurt:yurthub and system:nodes");
        }
        match self.entitlement(shape, request) {
            (true, _) => Verdict::Approve(shape),
            (false, who) => decline("RequesterNotEntitled", &format!("only {who} may have this certificate")),
        }
    }

    /// Whether the requester may have the certificate, and who may.
    fn entitlement(&self, shape: Shape, Open { requester, identity, .. }: &Open) -> (bool, &'static str) {
        const LISTED: &str = "an account in --csr-trusted-service-accounts";
        let is_itself = requester.name == identity.common_name;
        let is_trusted = self.trusted.contains(&requester.name);
        match shape {
            Shape::HubClient => (is_itself || requester.is_bootstrapping, "that node or a bootstrap token"),
            Shape::Serving if TUNNEL_SERVERS.contains(&identity.common_name.as_str()) => {
                (is_itself || is_trusted, LISTED)
            }
            Shape::Serving => (is_itself, "that node"),
            Shape::TunnelProxyClient => (is_trusted, LISTED),
            Shape::TunnelAgentClient => {
                (is_trusted || requester.is_node, "a node or an account in --csr-trusted-service-accounts")
            }
            Shape::YurtCoordinatorClient | Shape::PoolCoordinatorClient => {
                let is_ours = self.coordinator.as_ref() == Some(&requester.name) || self.own_user.is(&requester.name);
                (is_ours, "the manager itself")
            }
        }
    }
}
