//! The DaemonSet controller under `OnDelete`: it builds every missing pod from the present template.

use serde_json::{Value, json};
use yurt_api::{
    json::text,
    keys::TEMPLATE_GENERATION,
    kind::{CONTROLLER_REVISION, DAEMON_SET, POD},
};
use yurt_simulator::Simulator;

use super::{NAME, NAMESPACE, REVISION_HASH, controlled_by, count, hash_of, key, new_pod};

pub(crate) fn pod_key(node: &str) -> String {
    key(&format!("{NAME}-{node}"))
}

/// Stores the DaemonSet as the API server would, and records its template as the controller would.
pub(crate) fn store(cluster: &mut Simulator, mut set: Value) {
    let stored = cluster.get(DAEMON_SET, &key(NAME)).unwrap_or(&Value::Null);
    let is_edited = stored["spec"]["template"] != set["spec"]["template"];
    let generation = text(&stored["metadata"]["annotations"][TEMPLATE_GENERATION]).parse().unwrap_or(0);
    set["metadata"]["annotations"][TEMPLATE_GENERATION] = json!((generation + u32::from(is_edited)).to_string());
    cluster.put(DAEMON_SET, set);
    if is_edited {
        record_revision(cluster);
    }
    let generation = &cluster.get(DAEMON_SET, &key(NAME)).unwrap()["metadata"]["generation"];
    let observed = json!({"status": {"observedGeneration": generation}});
    cluster.patch(DAEMON_SET, &key(NAME), &observed).unwrap();
}

fn record_revision(cluster: &mut Simulator) {
    let set = cluster.get(DAEMON_SET, &key(NAME)).unwrap();
    let mut template = set["spec"]["template"].clone();
    let hash = hash_of(&template);
    template["$patch"] = json!("replace");
    let metadata = json!({
        "namespace": NAMESPACE,
        "name": format!("{NAME}-{hash}"),
        "labels": {REVISION_HASH: hash},
        "ownerReferences": controlled_by(set),
    });
    let newest = cluster.list(CONTROLLER_REVISION).iter().filter_map(|revision| count(&revision["revision"])).max();
    let (number, data) = (newest.unwrap_or(0) + 1, json!({"spec": {"template": template}}));
    cluster.put(CONTROLLER_REVISION, json!({"metadata": metadata, "revision": number, "data": data}));
}

pub(super) fn place_pod(cluster: &mut Simulator, node: &str) {
    let Some(set) = cluster.get(DAEMON_SET, &key(NAME)) else { return };
    if cluster.get(POD, &pod_key(node)).is_none() {
        let template = &set["spec"]["template"];
        let mut pod = new_pod(set, template, &format!("{NAME}-{node}"), node, &hash_of(template));
        pod["metadata"]["labels"]["pod-template-generation"] =
            set["metadata"]["annotations"][TEMPLATE_GENERATION].clone();
        cluster.put(POD, pod);
    }
}
