//! Static pods: the manifest on each node, its mirror pod, and the node-servant that a worker pod runs.

use std::collections::HashMap;

use serde_json::{Value, json};
use yurt_api::{
    json::text,
    kind::{CONFIG_MAP, POD},
};
use yurt_simulator::Simulator;

use super::{NAME, image_of, key, name_of, site_of};

#[derive(Default)]
pub(super) struct NodeServant {
    /// The mirror pod that each node had before its last swap.
    backups: HashMap<String, Value>,
}

pub(crate) fn is_worker(pod: &Value) -> bool {
    name_of(pod).starts_with("yss-upgrade-worker-")
}

/// The worker that has yet to finish on the node.
pub(crate) fn worker_on<'c>(cluster: &'c Simulator, node: &str) -> Option<&'c Value> {
    let is_finished = |pod: &Value| matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed");
    cluster.list(POD).into_iter().find(|pod| is_worker(pod) && site_of(pod) == node && !is_finished(pod))
}

pub(crate) fn mirror_pod<'c>(cluster: &'c Simulator, node: &str) -> Option<&'c Value> {
    cluster.get(POD, &key(&format!("{NAME}-{node}")))
}

/// `None` if its ConfigMap is gone, which keeps a worker from starting.
pub(crate) fn mounted_manifest(cluster: &Simulator, worker: &Value) -> Option<Value> {
    manifest_in(cluster, text(&worker["spec"]["volumes"][1]["configMap"]["name"]))
}

fn manifest_in(cluster: &Simulator, config_map: &str) -> Option<Value> {
    let data = cluster.get(CONFIG_MAP, &key(config_map))?["data"].as_object()?;
    Some(serde_saphyr::from_str(text(data.values().next()?)).unwrap())
}

/// Starts the set's manifest on a new node, as `yurtadm join` does, and returns it.
pub(crate) fn join(cluster: &mut Simulator, node: &str) -> Value {
    let manifest = manifest_in(cluster, &format!("yurt-static-set-{NAME}")).expect("a joining node finds a manifest");
    run_manifest(cluster, node, &manifest);
    manifest
}

/// Replaces the mirror pod with what a kubelet and the API server make of `manifest`.
fn run_manifest(cluster: &mut Simulator, node: &str, manifest: &Value) {
    let name = format!("{NAME}-{node}");
    let mut pod = manifest.clone();
    pod["metadata"]["name"] = json!(name);
    pod["metadata"].as_object_mut().unwrap().remove("uid");
    pod["metadata"]["annotations"]["kubernetes.io/config.source"] = json!("file");
    pod["metadata"]["annotations"]["kubernetes.io/config.mirror"] = json!("mirror");
    pod["spec"]["nodeName"] = json!(node);
    pod["spec"]["tolerations"] = json!([{"operator": "Exists", "effect": "NoExecute"}]);
    pod["status"] = json!({"phase": "Pending"});
    cluster.delete(POD, &key(&name));
    cluster.put(POD, pod);
}

impl NodeServant {
    /// A worker swaps the file in one step. In the next it succeeds, or puts the old file back and fails. It only waits
    /// for the pod to start, so it notices a `broken` image, but not a pod that starts and is never ready.
    pub(super) fn step(&mut self, cluster: &mut Simulator, node: &str) {
        let Some(mirror) = mirror_pod(cluster, node).filter(|pod| pod["metadata"]["ownerReferences"].is_null()) else {
            return;
        };
        let Some(worker) = worker_on(cluster, node) else { return };
        let worker_key = key(name_of(worker));
        let status = if worker["status"]["phase"] != "Running" {
            let Some(manifest) = mounted_manifest(cluster, worker) else { return };
            self.backups.insert(node.into(), mirror.clone());
            run_manifest(cluster, node, &manifest);
            json!({"phase": "Running"})
        } else if image_of(mirror).starts_with("broken") {
            run_manifest(cluster, node, &self.backups[node]);
            let end = json!({"exitCode": 1, "reason": "Error", "message": "the pod is not running"});
            json!({"phase": "Failed", "containerStatuses": [{"state": {"terminated": end}}]})
        } else {
            json!({"phase": "Succeeded"})
        };
        cluster.patch(POD, &worker_key, &json!({"status": status})).unwrap();
    }
}
