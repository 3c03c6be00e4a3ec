mod admission;
mod pools;
mod pre_pull;
mod rollouts;
mod stateful_sets;
mod takeover;
mod topology;
mod updates;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use yurt_api::{
    Kind, condition,
    json::{items, text},
    keys::WORKLOAD_POOL,
    kind::{DEPLOYMENT, STATEFUL_SET},
    nodepool::KIND as POOL,
    yurtappset::KIND as SET,
};
use yurt_simulator::{AppliedWrite, Simulator};

use crate::CONTROLLERS;

const WEB: &str = "shop/web";

fn template(image: &str) -> Value {
    json!({"spec": {
        "replicas": 1,
        "selector": {"matchLabels": {"app": "web"}},
        "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": image}]}},
    }})
}

/// Chooses pool `a` by name, and the stores by their label.
fn set(image: &str) -> Value {
    json!({
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": {
            "pools": ["a", "unknown"],
            "nodepoolSelector": {"matchLabels": {"tier": "store"}},
            "workload": {"workloadTemplate": {"deploymentTemplate": template(image)}},
        },
    })
}

fn pool(name: &str, tier: &str) -> Value {
    json!({"metadata": {"name": name, "labels": {"tier": tier}}, "status": {"readyNodeNum": 1}})
}

/// Pool `a`, the store `b`, and the pool `other` that nothing chooses.
fn cluster() -> Simulator {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    for (name, tier) in [("a", "lab"), ("b", "store"), ("other", "depot")] {
        cluster.put(POOL, pool(name, tier));
    }
    cluster
}

fn running(set: Value) -> Simulator {
    let mut cluster = cluster();
    cluster.put(SET, set);
    cluster.settle().unwrap();
    turn_ready(&mut cluster);
    cluster
}

/// Patches and settles, and checks that a restart then finds nothing to do.
fn edit(cluster: &mut Simulator, kind: &'static Kind, key: &str, patch: &Value) -> Vec<AppliedWrite> {
    cluster.patch(kind, key, patch).unwrap();
    let applied = cluster.settle().unwrap();
    cluster.restart();
    assert_eq!(describe(&cluster.settle().unwrap()), [""; 0]);
    applied
}

fn tweak(cluster: &mut Simulator, tweaks: &Value) -> Vec<AppliedWrite> {
    edit(cluster, SET, WEB, &json!({"spec": {"workload": {"workloadTweaks": tweaks}}}))
}

fn change_template(cluster: &mut Simulator, patch: &Value) -> Vec<AppliedWrite> {
    edit(cluster, SET, WEB, &json!({"spec": {"workload": {"workloadTemplate": {"deploymentTemplate": patch}}}}))
}

fn describe(applied: &[AppliedWrite]) -> Vec<String> {
    applied.iter().map(|write| write.change.to_string()).collect()
}

/// By pool.
fn workloads(cluster: &Simulator) -> BTreeMap<String, Value> {
    let all = cluster.list(DEPLOYMENT).into_iter().chain(cluster.list(STATEFUL_SET));
    let owned = all.filter(|workload| !items(&workload["metadata"]["ownerReferences"]).is_empty());
    owned.map(|workload| (text(&workload["metadata"]["labels"][WORKLOAD_POOL]).into(), workload.clone())).collect()
}

fn key_of(object: &Value) -> String {
    format!("shop/{}", text(&object["metadata"]["name"]))
}

fn image_of(workload: &Value) -> &str {
    text(&workload["spec"]["template"]["spec"]["containers"][0]["image"])
}

/// As `pool=image`.
fn images(cluster: &Simulator) -> String {
    let images = workloads(cluster).into_iter().map(|(pool, workload)| format!("{pool}={}", image_of(&workload)));
    images.collect::<Vec<_>>().join(" ")
}

/// Plays Kubernetes once: every workload rolls out, unless its image is `broken`.
fn turn_ready(cluster: &mut Simulator) {
    for workload in workloads(cluster).into_values() {
        let (count, generation) = (&workload["spec"]["replicas"], &workload["metadata"]["generation"]);
        let ready = if image_of(&workload) == "broken" { &json!(0) } else { count };
        let status = json!({"observedGeneration": generation, "replicas": count, "updatedReplicas": count, "readyReplicas": ready, "availableReplicas": ready});
        let kind = if workload["kind"] == "Deployment" { DEPLOYMENT } else { STATEFUL_SET };
        cluster.patch(kind, &key_of(&workload), &json!({"status": status})).unwrap();
    }
    cluster.settle().unwrap();
}

fn status(cluster: &Simulator) -> &Value {
    &cluster.get(SET, WEB).unwrap()["status"]
}

fn condition(cluster: &Simulator, name: &str) -> condition::Condition {
    let conditions: Vec<_> = serde_json::from_value(status(cluster)["conditions"].clone()).unwrap();
    condition::find(&conditions, name).cloned().unwrap_or_default()
}
