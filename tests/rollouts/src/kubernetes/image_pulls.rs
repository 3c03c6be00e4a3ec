//! What a kubelet and its container runtime make of a pod that only pulls images.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use yurt_api::{json::text, keys::PRE_PULL_OF, kind::POD};
use yurt_simulator::Simulator;

use super::{Kubelets, image_of, pool_of, site_of};

#[derive(Default)]
pub(crate) struct ImagePulls {
    /// The pools in which every pull times out.
    pub(crate) slow_links: BTreeSet<String>,
    /// Each node, with an image that has arrived there.
    pub(crate) pulled: BTreeSet<(String, String)>,
}

pub(crate) fn is_pull_pod(pod: &Value) -> bool {
    pod["metadata"]["labels"][PRE_PULL_OF].is_string()
}

/// Its one container has no command to start, so it fails once it has its image.
pub(crate) fn has_pulled(pod: &Value) -> bool {
    pod["status"]["phase"] == "Failed"
}

impl ImagePulls {
    /// A pull takes one step. An image named `missing…` is in no registry.
    pub(super) fn step(&mut self, cluster: &mut Simulator, kubelets: &Kubelets) {
        let pods = cluster.list(POD).into_iter().filter(|pod| is_pull_pod(pod) && !has_pulled(pod));
        for mut pod in pods.filter(|pod| kubelets.is_online(site_of(pod))).cloned().collect::<Vec<_>>() {
            let (node, image) = (site_of(&pod), image_of(&pod));
            let waiting = |cause: &str| {
                let message = format!("failed to pull and unpack image {image:?}: {cause}");
                ("Pending", "", json!({"waiting": {"reason": "ErrImagePull", "message": message}}))
            };
            let (phase, id, state) = if self.slow_links.contains(pool_of(node)) {
                waiting("i/o timeout")
            } else if image.starts_with("missing") {
                waiting("not found")
            } else {
                self.pulled.insert((node.into(), image.into()));
                ("Failed", "sha256:0", json!({"terminated": {"exitCode": 128, "reason": "StartError"}}))
            };
            let name = text(&pod["spec"]["containers"][0]["name"]);
            let containers = json!([{"name": name, "image": image, "imageID": id, "state": state}]);
            pod["status"] = json!({"phase": phase, "containerStatuses": containers});
            cluster.put(POD, pod);
        }
    }
}
