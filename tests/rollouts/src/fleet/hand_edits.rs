//! What kubectl or an autoscaler does to one pool's workload, behind the manager's back.

use serde_json::{Value, json};
use yurt_api::kind::{DEPLOYMENT, POD, STATEFUL_SET};

use super::SimulatedFleet;
use crate::kubernetes::{daemon_set, key, name_of, stateful_set};

impl SimulatedFleet {
    /// Does nothing if the pool has no workload.
    pub(crate) fn edit_workload(&mut self, pool: &str, edit: impl FnOnce(&mut Value)) {
        let Some(mut workload) = self.workload_in(pool).cloned() else { return };
        edit(&mut workload["spec"]);
        self.cluster.put(if workload["kind"] == DEPLOYMENT.name { DEPLOYMENT } else { STATEFUL_SET }, workload);
        self.settle();
    }

    pub(crate) fn kubectl_set_image(&mut self, pool: &str, image: &str) {
        self.edit_workload(pool, |spec| spec["template"]["spec"]["containers"][0]["image"] = json!(image));
    }

    /// For Deployments.
    pub(crate) fn kubectl_rollout_undo(&mut self, pool: &str) {
        let previous = self.workload_in(pool).and_then(|it| self.kubernetes.deployments.previous_template(it));
        if let Some(template) = previous.cloned() {
            self.edit_workload(pool, |spec| spec["template"] = template);
        }
    }

    pub(crate) fn kubectl_rollout_restart(&mut self, pool: &str) {
        let now = json!(self.cluster.now());
        self.edit_workload(pool, |spec| {
            spec["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"] = now;
        });
    }

    /// For StatefulSets and DaemonSets.
    pub(crate) fn kubectl_delete_pods(&mut self, site: &str) {
        let pods = match self.workload_in(site) {
            Some(set) => stateful_set::pods(&self.cluster, set).into_iter().map(|pod| key(name_of(pod))).collect(),
            None => vec![daemon_set::pod_key(site)],
        };
        for pod in pods {
            self.cluster.delete(POD, &pod);
        }
        self.settle();
    }
}
