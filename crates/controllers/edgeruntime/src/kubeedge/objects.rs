//! The install's objects as they are in the cluster now.

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{
    Kind, clusterconfiguration,
    kind::{
        self, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, DAEMON_SET, DEPLOYMENT, SECRET, SERVICE, SERVICE_ACCOUNT,
    },
};
use yurt_runtime::{FetchPending, View};

use super::{CLOUDCORE, NAMESPACE, SERVER_SECRET, own_settings};
use crate::{endpoint, live::LiveObject};

pub(super) const IPTABLES: &str = "iptables-manager";
pub(super) const EDGESERVICE: &str = "edgeservice";
pub(super) const BROKER: &str = "edge-eclipse-mosquitto";

/// The account that a workload runs as, and its rights.
pub(super) struct ComponentRbac<'a> {
    pub(super) account: LiveObject<'a>,
    pub(super) role: LiveObject<'a>,
    pub(super) binding: LiveObject<'a>,
    /// The binding and role that an adopted workload came with. They may hold rights that we cannot grant, so they
    /// stay as they are, and ours go beside them.
    pub(super) inherited: Option<[LiveObject<'a>; 2]>,
}

impl<'a> ComponentRbac<'a> {
    fn fetch(view: &View<'a>, name: &str, account: &str) -> Result<Self, FetchPending> {
        let fetch = |kind, name: &str| LiveObject::fetch(view, kind, NAMESPACE, name);
        let pair = |name: &str| [CLUSTER_ROLE_BINDING, CLUSTER_ROLE].map(|kind| fetch(kind, name));
        let (account, [binding, role], beside) =
            (fetch(SERVICE_ACCOUNT, account), pair(name), pair(&format!("{name}-managed")));
        let (account, binding, role) = (account?, binding?, role?);
        let [binding_beside, role_beside] = beside;
        let (binding_beside, role_beside) = (binding_beside?, role_beside?);
        Ok(if role_beside.exists() || (role.exists() && !role.is_ours()) {
            Self { account, role: role_beside, binding: binding_beside, inherited: Some([binding, role]) }
        } else {
            Self { account, role, binding, inherited: None }
        })
    }

    pub(super) fn live_objects(&self) -> [&LiveObject<'a>; 3] {
        [&self.binding, &self.role, &self.account]
    }
}

/// One program of the install: its workload, and the account and rights that it runs with.
pub(super) struct LiveComponent<'a> {
    /// Also names the container.
    pub(super) name: &'static str,
    pub(super) workload: LiveObject<'a>,
    /// `None` if it never calls the API server.
    pub(super) rbac: Option<ComponentRbac<'a>>,
}

impl<'a> LiveComponent<'a> {
    fn fetch(
        view: &View<'a>,
        name: &'static str,
        workload: (&'static Kind, &str),
        account: Option<&str>,
    ) -> Result<Self, FetchPending> {
        let rbac = account.map(|account| ComponentRbac::fetch(view, name, account));
        let workload = LiveObject::fetch(view, workload.0, NAMESPACE, workload.1)?;
        Ok(Self { name, workload, rbac: rbac.transpose()? })
    }

    pub(super) fn container(&self) -> &'a Value {
        &self.workload.object["spec"]["template"]["spec"]["containers"]
            [own_settings::container_index(self.workload.object, self.name)]
    }

    /// The workload comes first, and then its account, roles and bindings.
    pub(super) fn live_objects(&self) -> impl Iterator<Item = &LiveObject<'a>> {
        let rbac = self.rbac.iter().flat_map(|it| it.inherited.iter().flatten().chain(it.live_objects()));
        [&self.workload].into_iter().chain(rbac)
    }

    pub(super) fn is_available(&self) -> bool {
        self.status().is_available()
    }

    /// Whether it is available, and every pod is of the present template.
    pub(super) fn is_rolled_out(&self) -> bool {
        let status = self.status();
        status.is_available()
            && status.observed_generation >= self.workload.object["metadata"]["generation"].as_i64()
            && status.updated_replicas == status.replicas
            && status.updated_number_scheduled == status.desired_number_scheduled
            && status.number_available == status.desired_number_scheduled
    }

    fn status(&self) -> PodCounts {
        PodCounts::deserialize(&self.workload.object["status"]).unwrap_or_default()
    }
}

/// The status of a Deployment or of a DaemonSet. The other kind's fields are `None`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PodCounts {
    observed_generation: Option<i64>,
    replicas: Option<u32>,
    updated_replicas: Option<u32>,
    available_replicas: Option<u32>,
    desired_number_scheduled: Option<u32>,
    updated_number_scheduled: Option<u32>,
    number_available: Option<u32>,
}

impl PodCounts {
    fn is_available(&self) -> bool {
        self.available_replicas.or(self.number_available) > Some(0)
    }
}

pub(super) struct LiveObjects<'a> {
    pub(super) namespace: LiveObject<'a>,
    pub(super) cloudcore: LiveComponent<'a>,
    pub(super) iptables: LiveComponent<'a>,
    pub(super) edgeservice: LiveComponent<'a>,
    pub(super) broker: LiveComponent<'a>,
    pub(super) service: LiveObject<'a>,
    pub(super) edgeservice_service: LiveObject<'a>,
    pub(super) config: LiveObject<'a>,
    pub(super) tunnel_ports: LiveObject<'a>,
    pub(super) stream_secret: LiveObject<'a>,
    pub(super) server_secret: LiveObject<'a>,
    pub(super) kubesphere_config: LiveObject<'a>,
}

impl<'a> LiveObjects<'a> {
    /// Asks for everything before it gives up for want of an answer, so that the reads go out together.
    pub(super) fn fetch(view: &View<'a>) -> Result<Self, FetchPending> {
        let cloudcore = LiveComponent::fetch(view, CLOUDCORE, (DEPLOYMENT, CLOUDCORE), Some(CLOUDCORE));
        let iptables =
            LiveComponent::fetch(view, IPTABLES, (DAEMON_SET, "cloud-iptables-manager"), Some("iptables-manager-sa"));
        let edgeservice = LiveComponent::fetch(view, EDGESERVICE, (DEPLOYMENT, EDGESERVICE), Some("edgeservice-sa"));
        let broker = LiveComponent::fetch(view, BROKER, (DAEMON_SET, BROKER), None);
        let kubesphere_config =
            LiveObject::fetch(view, CONFIG_MAP, clusterconfiguration::NAMESPACE, endpoint::CONFIG_MAP_NAME);
        let [namespace, service, edgeservice_service, config, tunnel_ports, stream_secret, server_secret] = [
            (kind::NAMESPACE, NAMESPACE),
            (SERVICE, CLOUDCORE),
            (SERVICE, EDGESERVICE),
            (CONFIG_MAP, CLOUDCORE),
            (CONFIG_MAP, "tunnelport"),
            (SECRET, CLOUDCORE),
            (SECRET, SERVER_SECRET),
        ]
        .map(|(kind, name)| LiveObject::fetch(view, kind, NAMESPACE, name));
        Ok(Self {
            namespace: namespace?,
            cloudcore: cloudcore?,
            iptables: iptables?,
            edgeservice: edgeservice?,
            broker: broker?,
            service: service?,
            edgeservice_service: edgeservice_service?,
            config: config?,
            tunnel_ports: tunnel_ports?,
            stream_secret: stream_secret?,
            server_secret: server_secret?,
            kubesphere_config: kubesphere_config?,
        })
    }

    pub(super) fn components(&self) -> [&LiveComponent<'a>; 4] {
        [&self.broker, &self.edgeservice, &self.iptables, &self.cloudcore]
    }

    /// Every object of the install that a chart may have made.
    pub(super) fn installed(&self) -> Vec<&LiveObject<'a>> {
        let others = [&self.service, &self.edgeservice_service, &self.config, &self.stream_secret];
        self.components().into_iter().flat_map(LiveComponent::live_objects).chain(others).collect()
    }
}
