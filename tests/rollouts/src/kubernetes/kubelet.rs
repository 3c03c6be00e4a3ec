//! Which pods turn ready.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use yurt_api::kind::POD;
use yurt_simulator::Simulator;

use super::{holds, image_of, image_pulls::is_pull_pod, pool_of, site_of, static_pod};

#[derive(Default)]
pub(crate) struct Kubelets {
    /// The sites that do not report. Their pods keep their last status, as they do under node autonomy.
    pub(crate) offline: BTreeSet<String>,
    /// The sites at which no pod is ready, whatever its image.
    pub(crate) failing: BTreeSet<String>,
    /// The sites at which only these images are ready.
    pub(crate) bad_hardware: BTreeMap<String, Vec<String>>,
}

impl Kubelets {
    pub(crate) fn is_online(&self, site: &str) -> bool {
        !self.offline.contains(site) && !self.offline.contains(pool_of(site))
    }

    /// An image named `broken…` or `missing…` is never ready, and one named `lab-only…` only in the pools named
    /// `lab…`.
    pub(crate) fn can_run(&self, site: &str, image: &str) -> bool {
        let is_out_of_place = image.starts_with("lab-only") && !pool_of(site).starts_with("lab");
        let suits_hardware = self.bad_hardware.get(site).is_none_or(|images| images.iter().any(|it| it == image));
        !image.starts_with("broken")
            && !image.starts_with("missing")
            && !is_out_of_place
            && suits_hardware
            && !self.failing.contains(site)
    }

    pub(super) fn report_pods(&self, cluster: &mut Simulator) {
        let pods = cluster.list(POD).into_iter();
        let reachable =
            pods.filter(|pod| self.is_online(site_of(pod)) && !static_pod::is_worker(pod) && !is_pull_pod(pod));
        let reports: Vec<_> = reachable.filter_map(|pod| self.report(pod, cluster)).collect();
        for pod in reports {
            cluster.put(POD, pod);
        }
    }

    /// The pod with its new status, if that has changed.
    fn report(&self, pod: &Value, cluster: &Simulator) -> Option<Value> {
        let ready = self.can_run(site_of(pod), image_of(pod));
        if pod["status"]["phase"] == "Running" && holds(pod, "Ready") == ready {
            return None;
        }
        let (status, state) = if ready {
            ("True", json!({"running": {}}))
        } else {
            ("False", json!({"waiting": {"reason": "CrashLoopBackOff"}}))
        };
        let conditions = ["ContainersReady", "Ready"]
            .map(|name| json!({"type": name, "status": status, "lastTransitionTime": cluster.now()}));
        let containers = json!([{"name": "web", "ready": ready, "state": state}]);
        let mut pod = pod.clone();
        pod["status"] = json!({"phase": "Running", "conditions": conditions, "containerStatuses": containers});
        Some(pod)
    }
}
