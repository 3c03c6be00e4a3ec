//! The node lifecycle controller, with Kubernetes' own switched off. `versions` runs [`loss`] on every Kubernetes.

pub(crate) mod loss;
mod outage;

use std::time::Duration;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Node, NodeSetup, Resource, condition, eventually_eq, items, text};

/// Ten heartbeats, so that a loaded machine loses no node by accident.
const GRACE: Duration = Duration::from_secs(10);
/// kube-controller-manager reads these the same way.
pub(crate) const QUICK: [&str; 2] = ["--node-monitor-grace-period=10s", "--node-eviction-rate=10"];

const UNREACHABLE: [&str; 2] = ["unreachable:NoExecute", "unreachable:NoSchedule"];

pub(crate) fn start(node: NodeSetup<'_>) -> Node {
    node.heartbeat(GRACE / 10).start()
}

/// Sorted, as `key:effect` without the key's prefix.
fn taints(node: &Value) -> Vec<String> {
    let name =
        |taint: &Value| format!("{}:{}", text(&taint["key"]).rsplit('/').next().unwrap(), text(&taint["effect"]));
    let mut names: Vec<_> = items(&node["spec"]["taints"]).iter().map(name).collect();
    names.sort();
    names
}

#[track_caller]
fn wait_for_taints(node: &Node, expected: &[&str]) {
    eventually_eq(&format!("the taints of {}", node.name()), || taints(&node.get()), expected);
}

fn is_ready(object: &Value) -> bool {
    condition(object, "Ready")["status"] == "True"
}

fn is_evicted(pod: &Value) -> bool {
    !pod["metadata"]["deletionTimestamp"].is_null()
}

/// Starts a pod, named after its node, that tolerates an outage for one second.
fn start_pod(pods: &Resource, node: &Node) -> Value {
    let tolerations = ["not-ready", "unreachable"].map(|outage| {
        let key = format!("node.kubernetes.io/{outage}");
        json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1})
    });
    let containers = json!([{"name": "web", "image": "web:1"}]);
    pods.create(json!({
        "kind": "Pod",
        "metadata": {"name": node.name(), "labels": {"app": "web"}},
        "spec": {"nodeName": node.name(), "tolerations": tolerations, "containers": containers},
    }));
    pods.wait_for(node.name(), is_ready)
}

/// Waits for an Event about `object`, and returns the component that recorded it.
#[track_caller]
fn wait_for_event(cluster: &Cluster, object: &Value, reason: &str) -> String {
    let selector = format!("reason={reason},involvedObject.uid={}", text(&object["metadata"]["uid"]));
    let events =
        cluster.api("v1", "events").param("fieldSelector", &selector).wait_for_list(|events| !events.is_empty());
    text(&events[0]["source"]["component"]).to_owned()
}
