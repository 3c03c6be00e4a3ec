//! What is in the cluster now.

use serde_json::Value;
use yurt_api::{
    Kind, json,
    kind::{
        self, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, DAEMON_SET, DEPLOYMENT, SECRET, SERVICE, SERVICE_ACCOUNT,
    },
};
use yurt_runtime::{Pending, View};

use super::{CLOUDCORE, NAMESPACE, SERVER_SECRET};
use crate::{api, converge::named, endpoint, live::Slot};

pub(super) const IPTABLES: &str = "iptables-manager";
pub(super) const EDGESERVICE: &str = "edgeservice";

/// A workload and its identity.
pub(super) struct Family<'a> {
    /// Also names the container.
    pub(super) name: &'static str,
    pub(super) workload: Slot<'a>,
    pub(super) account: Slot<'a>,
    pub(super) role: Slot<'a>,
    pub(super) binding: Slot<'a>,
}

impl<'a> Family<'a> {
    fn fetch(
        view: &View<'a>,
        name: &'static str,
        workload: (&'static Kind, &str),
        account: &str,
    ) -> Result<Self, Pending> {
        let fetch = |kind, name: &str| Slot::fetch(view, kind, NAMESPACE, name);
        let (workload, account) = (fetch(workload.0, workload.1), fetch(SERVICE_ACCOUNT, account));
        let (mut role, mut binding) = (fetch(CLUSTER_ROLE, name), fetch(CLUSTER_ROLE_BINDING, name));
        // KubeEdge's own chart fills its role from others. That one stays as it is, and ours goes beside it.
        if name == CLOUDCORE {
            let beside = (fetch(CLUSTER_ROLE, "cloudcore-managed"), fetch(CLUSTER_ROLE_BINDING, "cloudcore-managed"));
            let is_aggregated = role.as_ref().is_ok_and(|role| role.object["aggregationRule"].is_object());
            if is_aggregated || beside.0.as_ref().is_ok_and(Slot::exists) {
                (role, binding) = beside;
            }
        }
        Ok(Self { name, workload: workload?, account: account?, role: role?, binding: binding? })
    }

    pub(super) fn pod(&self) -> &'a Value {
        &self.workload.object["spec"]["template"]["spec"]
    }

    pub(super) fn container(&self) -> &'a Value {
        named(json::items(&self.pod()["containers"]), self.name)
    }

    pub(super) fn identity(&self) -> [&Slot<'a>; 3] {
        [&self.binding, &self.role, &self.account]
    }
}

pub(super) struct Objects<'a> {
    pub(super) namespace: Slot<'a>,
    pub(super) cloudcore: Family<'a>,
    pub(super) iptables: Family<'a>,
    pub(super) edgeservice: Family<'a>,
    pub(super) service: Slot<'a>,
    pub(super) edgeservice_service: Slot<'a>,
    pub(super) config: Slot<'a>,
    pub(super) tunnel_ports: Slot<'a>,
    pub(super) stream_secret: Slot<'a>,
    pub(super) server_secret: Slot<'a>,
    pub(super) kubesphere_config: Slot<'a>,
}

impl<'a> Objects<'a> {
    /// Asks for everything before it gives up for want of an answer, so that the reads go out together.
    pub(super) fn fetch(view: &View<'a>) -> Result<Self, Pending> {
        let cloudcore = Family::fetch(view, CLOUDCORE, (DEPLOYMENT, CLOUDCORE), CLOUDCORE);
        let iptables = Family::fetch(view, IPTABLES, (DAEMON_SET, "cloud-iptables-manager"), "iptables-manager-sa");
        let edgeservice = Family::fetch(view, EDGESERVICE, (DEPLOYMENT, EDGESERVICE), "edgeservice-sa");
        let kubesphere_config = Slot::fetch(view, CONFIG_MAP, api::NAMESPACE, endpoint::CONFIG_MAP_NAME);
        let [namespace, service, edgeservice_service, config, tunnel_ports, stream_secret, server_secret] = [
            (kind::NAMESPACE, NAMESPACE),
            (SERVICE, CLOUDCORE),
            (SERVICE, EDGESERVICE),
            (CONFIG_MAP, CLOUDCORE),
            (CONFIG_MAP, "tunnelport"),
            (SECRET, CLOUDCORE),
            (SECRET, SERVER_SECRET),
        ]
        .map(|(kind, name)| Slot::fetch(view, kind, NAMESPACE, name));
        Ok(Self {
            namespace: namespace?,
            cloudcore: cloudcore?,
            iptables: iptables?,
            edgeservice: edgeservice?,
            service: service?,
            edgeservice_service: edgeservice_service?,
            config: config?,
            tunnel_ports: tunnel_ports?,
            stream_secret: stream_secret?,
            server_secret: server_secret?,
            kubesphere_config: kubesphere_config?,
        })
    }

    pub(super) fn is_available(&self) -> bool {
        self.cloudcore.workload.object["status"]["availableReplicas"].as_u64() > Some(0)
    }

    /// Whether every CloudCore pod is of the present template.
    pub(super) fn is_rolled_out(&self) -> bool {
        let deployment = self.cloudcore.workload.object;
        let status = &deployment["status"];
        status["observedGeneration"].as_u64() >= deployment["metadata"]["generation"].as_u64()
            && status["updatedReplicas"] == status["replicas"]
    }
}
