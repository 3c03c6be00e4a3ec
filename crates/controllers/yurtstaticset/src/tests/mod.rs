//! The controller over the simulator, with the tests playing the kubelets and node-servant.

mod actions;
mod admission;
mod own_files;
mod policy;
mod pre_pull;
mod takeover;
mod upgrades;

use serde_json::{Value, json};
use yurt_api::{
    Kind, json,
    keys::STATIC_POD_HASH,
    kind::{CONFIG_MAP, POD},
    yurtstaticset::KIND,
};
use yurt_node_upgrade::testing::{
    NAMESPACE, PerNodeWorkload, SimulatedNodes, condition, described, is_ready, key, name_of,
};
use yurt_pre_pull::is_pull_pod;
use yurt_runtime::WriteAction;
use yurt_simulator::{AppliedWrite, Simulator};

const SET: &str = "edge/hub";
const CURRENT: &str = "edge/yurt-static-set-hub";
const NONE: [&str; 0] = [];

fn empty(nodes: &[&str]) -> Simulator {
    let mut cluster = Simulator::with_flags(crate::CONTROLLERS, &["--node-servant-image=servant:1"]).unwrap();
    cluster.add_nodes(nodes);
    cluster
}

fn set(name: &str, image: &str, strategy: &Value) -> Value {
    let template = json!({"spec": {"containers": [{"name": "main", "image": image}]}});
    json!({
        "metadata": {"namespace": NAMESPACE, "name": name},
        "spec": {"staticPodManifest": "yurthub", "upgradeStrategy": strategy, "template": template},
    })
}

fn admit(cluster: &mut Simulator, set: Value) {
    assert_eq!(cluster.submit("admin", KIND, set).unwrap().refusal, None);
}

fn change(cluster: &mut Simulator, set: &str, spec: &Value) {
    admit(cluster, cluster.patched(KIND, set, &json!({"spec": spec})).unwrap());
}

fn with_image(image: &str) -> Value {
    json!({"template": {"spec": {"containers": [{"name": "main", "image": image}]}}})
}

/// The only manifest in a ConfigMap.
fn manifest(cluster: &Simulator, config_map: &str) -> Value {
    let data = cluster.get(CONFIG_MAP, config_map).unwrap()["data"].as_object().unwrap();
    assert_eq!(data.len(), 1);
    serde_saphyr::from_str(json::text(data.values().next().unwrap())).unwrap()
}

fn image_in(pod: &Value) -> String {
    json::text(&pod["spec"]["containers"][0]["image"]).to_owned()
}

fn hash_in(object: &Value) -> &str {
    json::text(&object["metadata"]["annotations"][STATIC_POD_HASH])
}

fn mirror<'c>(cluster: &'c Simulator, node: &str) -> &'c Value {
    cluster.get(POD, &key(&format!("hub-{node}"))).unwrap_or(&Value::Null)
}

/// Replaces the mirror pod with what a kubelet and the API server make of `manifest`.
fn run_manifest(cluster: &mut Simulator, node: &str, manifest: &Value, ready: bool) {
    let name = format!("{}-{node}", name_of(manifest));
    let mut pod = manifest.clone();
    let added = json!({
        "metadata": {"name": name, "annotations": {"kubernetes.io/config.source": "file", "kubernetes.io/config.mirror": "x"}},
        "spec": {"nodeName": node, "enableServiceLinks": true, "priority": 0, "tolerations": [{"operator": "Exists", "effect": "NoExecute"}]},
    });
    cluster.delete(POD, &key(&name));
    pod["metadata"]["name"] = json!(name);
    cluster.put(POD, pod);
    cluster.patch(POD, &key(&name), &added).unwrap();
    cluster.set_ready(&key(&name), ready);
}

/// Creates a set, and starts its manifest on `nodes` as yurtadm would.
fn join(cluster: &mut Simulator, set: Value, nodes: &[&str]) {
    let config_map = key(&format!("yurt-static-set-{}", name_of(&set)));
    admit(cluster, set);
    cluster.settle().unwrap();
    for node in nodes {
        run_manifest(cluster, node, &manifest(cluster, &config_map), true);
    }
    cluster.settle().unwrap();
}

fn workers(cluster: &Simulator) -> Vec<Value> {
    cluster.list(POD).into_iter().filter(|pod| name_of(pod).starts_with("yss-upgrade-worker-")).cloned().collect()
}

fn is_finished(worker: &Value) -> bool {
    matches!(json::text(&worker["status"]["phase"]), "Succeeded" | "Failed")
}

fn worker_on(cluster: &Simulator, node: &str) -> Option<Value> {
    workers(cluster).into_iter().find(|worker| worker["spec"]["nodeName"] == node && !is_finished(worker))
}

fn mounted(cluster: &Simulator, worker: &Value) -> Value {
    manifest(cluster, &key(json::text(&worker["spec"]["volumes"][1]["configMap"]["name"])))
}

/// Settles, and names the nodes that got a worker.
fn started(cluster: &mut Simulator) -> Vec<String> {
    let writes = cluster.settle().unwrap();
    writes.iter().filter_map(|write| Hub::disturbed(cluster, write)).map(|(node, _)| node).collect()
}

fn finish(cluster: &mut Simulator, node: &str) {
    Hub::step(cluster, node);
    Hub::step(cluster, node);
}

/// Lets every node that is online work until nothing more happens.
fn run_on(cluster: &mut Simulator) {
    let online: Vec<_> = cluster.node_names().into_iter().filter(|node| cluster.is_online(node)).collect();
    for _ in 0..10 {
        cluster.settle().unwrap();
        for node in &online {
            finish(cluster, node);
        }
    }
}

fn images(cluster: &Simulator) -> Vec<String> {
    cluster.node_names().iter().map(|node| image_in(mirror(cluster, node))).collect()
}

/// Total, ready and upgraded, and the reason of the condition.
fn status(cluster: &Simulator) -> String {
    let set = cluster.get(KIND, SET).unwrap();
    assert_eq!(set["status"]["observedGeneration"], set["metadata"]["generation"]);
    let [total, ready, upgraded] = ["totalNumber", "readyNumber", "upgradedNumber"].map(|field| &set["status"][field]);
    format!("{total} {ready} {upgraded} {}", json::text(&condition(set, "Upgraded")["reason"]))
}

fn status_message(cluster: &Simulator) -> &str {
    json::text(&condition(cluster.get(KIND, SET).unwrap(), "Upgraded")["message"])
}

struct Hub;

impl PerNodeWorkload for Hub {
    const KIND: &'static Kind = KIND;
    const KEY: &'static str = SET;

    fn install(nodes: &[&str], image: &str, budget: usize) -> Simulator {
        let mut cluster = empty(nodes);
        join(&mut cluster, set("hub", image, &json!({"maxUnavailable": budget})), nodes);
        cluster
    }

    fn edit(cluster: &mut Simulator, image: &str) {
        change(cluster, SET, &with_image(image));
    }

    /// A worker swaps the file in one step. In the next it succeeds, or puts the old file back and fails.
    fn step(cluster: &mut Simulator, node: &str) {
        let Some(worker) = worker_on(cluster, node) else { return };
        let works = |pod: &Value| !image_in(pod).starts_with("broken");
        let status = if worker["status"]["phase"] != "Running" {
            let mut backup = mirror(cluster, node).clone();
            backup["metadata"] =
                json!({"namespace": NAMESPACE, "name": "hub", "annotations": backup["metadata"]["annotations"]});
            run_manifest(cluster, node, &mounted(cluster, &worker), false);
            json!({"phase": "Running", "backup": backup})
        } else if works(mirror(cluster, node)) {
            cluster.set_ready(&key(&name_of(mirror(cluster, node))), true);
            json!({"phase": "Succeeded"})
        } else {
            let backup = &worker["status"]["backup"];
            run_manifest(cluster, node, backup, works(backup));
            let end =
                json!({"exitCode": 1, "reason": "Error", "message": "copied the manifest\nthe pod is not running\n"});
            json!({"phase": "Failed", "containerStatuses": [{"state": {"terminated": end}}]})
        };
        cluster.patch(POD, &key(&name_of(&worker)), &json!({"status": status})).unwrap();
    }

    fn serving(cluster: &Simulator, node: &str) -> Option<String> {
        Some(mirror(cluster, node)).filter(|pod| is_ready(pod) && worker_on(cluster, node).is_none()).map(image_in)
    }

    fn disturbed(cluster: &Simulator, write: &AppliedWrite) -> Option<(String, String)> {
        let WriteAction::Create(worker) = &write.change.action else { return None };
        let node = worker["spec"]["nodeName"].as_str().filter(|_| !is_pull_pod(&write.change.subject))?;
        assert_eq!(hash_in(&mounted(cluster, worker)), hash_in(worker));
        Some((node.to_owned(), image_in(&mounted(cluster, worker))))
    }
}
