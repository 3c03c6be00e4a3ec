//! Both controllers over the simulator, with the tests playing kube-controller-manager and the kubelets.

mod actions;
mod ota;
mod policy;
mod pre_pull;
mod preheat;
mod rolling;

use serde_json::{Value, json};
use yurt_api::{
    Kind, json,
    keys::{MAX_UNAVAILABLE, UPDATE_STRATEGY},
    kind::{CONTROLLER_REVISION, DAEMON_SET, POD},
};
use yurt_node_upgrade::testing::{NAMESPACE, PerNodeWorkload, SimulatedNodes, described, is_ready, key};
use yurt_pre_pull::is_pull_pod;
use yurt_runtime::WriteAction;
use yurt_simulator::{AppliedWrite, Simulator};

const SET: &str = "edge/agent";
const GENERATION: &str = "deprecated.daemonset.template.generation";

fn pod_key(node: &str) -> String {
    key(&format!("agent-{node}"))
}

fn pod<'c>(cluster: &'c Simulator, node: &str) -> &'c Value {
    cluster.get(POD, &pod_key(node)).unwrap_or(&Value::Null)
}

fn image_in(holder: &Value) -> String {
    json::text(&holder["spec"]["containers"][0]["image"]).to_owned()
}

fn owned_by_set(cluster: &Simulator) -> Value {
    let uid = &cluster.get(DAEMON_SET, SET).unwrap()["metadata"]["uid"];
    json!([{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": uid, "controller": true}])
}

/// A DaemonSet with a ready pod on each node, which our controllers have not looked at yet.
fn unseen(nodes: &[&str], image: &str, annotations: &Value) -> Simulator {
    let mut cluster = Simulator::with_flags(crate::CONTROLLERS, &[]).unwrap();
    cluster.add_nodes(nodes);
    let metadata = json!({"namespace": NAMESPACE, "name": "agent", "annotations": annotations});
    cluster.put(DAEMON_SET, json!({"metadata": metadata, "spec": {"updateStrategy": {"type": "OnDelete"}}}));
    Agent::edit(&mut cluster, image);
    for node in nodes.iter().chain(nodes) {
        Agent::step(&mut cluster, node);
    }
    cluster
}

/// Edits the template as the API server would, without kube-controller-manager noticing.
fn store_image(cluster: &mut Simulator, image: &str) {
    let before = json::text(&cluster.get(DAEMON_SET, SET).unwrap()["metadata"]["annotations"][GENERATION]);
    let generation = (before.parse().unwrap_or(0) + 1).to_string();
    let template = json!({"spec": {"containers": [{"name": "main", "image": image}]}});
    let patch = json!({"metadata": {"annotations": {GENERATION: generation}}, "spec": {"template": template}});
    cluster.patch(DAEMON_SET, SET, &patch).unwrap();
}

/// Records the present template. Its image serves as its hash.
fn record_revision(cluster: &mut Simulator) {
    let mut template = cluster.get(DAEMON_SET, SET).unwrap()["spec"]["template"].clone();
    let hash = image_in(&template);
    template["$patch"] = json!("replace");
    template["metadata"] = json!({"creationTimestamp": null});
    let metadata = json!({
        "namespace": NAMESPACE,
        "name": format!("agent-{hash}"),
        "labels": {"controller-revision-hash": hash},
        "ownerReferences": owned_by_set(cluster),
    });
    let number = cluster.list(CONTROLLER_REVISION).len();
    let revision = json!({"metadata": metadata, "revision": number, "data": {"spec": {"template": template}}});
    cluster.put(CONTROLLER_REVISION, revision);
}

/// Settles, and names the nodes whose pods were deleted.
fn deletions(cluster: &mut Simulator) -> Vec<String> {
    let writes = cluster.settle().unwrap();
    writes.iter().filter_map(|write| Agent::disturbed(cluster, write)).map(|(node, _)| node).collect()
}

/// Lets every node that is online work until nothing more happens.
fn run_on(cluster: &mut Simulator) {
    for _ in 0..30 {
        cluster.settle().unwrap();
        for node in cluster.node_names().iter().filter(|node| cluster.is_online(node)).cloned().collect::<Vec<_>>() {
            Agent::step(cluster, &node);
        }
    }
}

fn images(cluster: &Simulator) -> Vec<String> {
    cluster.node_names().iter().map(|node| image_in(pod(cluster, node))).collect()
}

struct Agent;

impl PerNodeWorkload for Agent {
    const KIND: &'static Kind = DAEMON_SET;
    const KEY: &'static str = SET;

    fn install(nodes: &[&str], image: &str, budget: usize) -> Simulator {
        let mut cluster = unseen(
            nodes,
            image,
            &json!({UPDATE_STRATEGY: "AdvancedRollingUpdate", MAX_UNAVAILABLE: budget.to_string()}),
        );
        assert_eq!(described(&cluster.settle().unwrap()), [""; 0]);
        cluster
    }

    fn edit(cluster: &mut Simulator, image: &str) {
        store_image(cluster, image);
        record_revision(cluster);
    }

    fn step(cluster: &mut Simulator, node: &str) {
        if !pod(cluster, node).is_null() {
            let works = !image_in(pod(cluster, node)).starts_with("broken");
            return cluster.set_ready(&pod_key(node), works);
        }
        let set = cluster.get(DAEMON_SET, SET).unwrap();
        let mut pod = set["spec"]["template"].clone();
        pod["metadata"] = json!({
            "namespace": NAMESPACE,
            "name": format!("agent-{node}"),
            "labels": {
                "controller-revision-hash": image_in(&pod),
                "pod-template-generation": set["metadata"]["annotations"][GENERATION],
            },
            "ownerReferences": owned_by_set(cluster),
        });
        pod["spec"]["nodeName"] = json!(node);
        pod["status"] = json!({"phase": "Pending"});
        cluster.put(POD, pod);
    }

    fn serving(cluster: &Simulator, node: &str) -> Option<String> {
        Some(pod(cluster, node)).filter(|pod| is_ready(pod)).map(image_in)
    }

    fn disturbed(cluster: &Simulator, write: &AppliedWrite) -> Option<(String, String)> {
        let node = write.before.as_ref()?["spec"]["nodeName"]
            .as_str()
            .filter(|_| write.change.action == WriteAction::Delete && !is_pull_pod(&write.change.subject))?;
        Some((node.to_owned(), image_in(&cluster.get(DAEMON_SET, SET)?["spec"]["template"])))
    }

    /// Kubernetes recreated it early from a broken template, and it uses budget until its wave comes.
    fn rescue(cluster: &mut Simulator, node: &str) {
        if image_in(pod(cluster, node)).starts_with("broken") {
            cluster.delete(POD, &pod_key(node));
        }
    }
}
