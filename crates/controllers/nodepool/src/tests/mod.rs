mod admission;
mod attributes;
mod autonomy_values;
mod buckets;
mod convergence;
mod self_edits;

use serde_json::{Value, json};
use yurt_api::{condition::Readiness, keys, kind::NODE, nodepool};
use yurt_simulator::{AppliedWrite, Simulator};

fn cluster(flags: &[&str]) -> Simulator {
    Simulator::with_flags(crate::CONTROLLERS, flags).unwrap()
}

fn pool(name: &str, spec: &Value) -> Value {
    json!({"metadata": {"name": name}, "spec": spec})
}

fn node(name: &str, pool: &str) -> Value {
    json!({
        "metadata": {"name": name, "labels": {keys::NODE_POOL: pool}},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    })
}

fn relabel(cluster: &mut Simulator, node: &str, labels: &Value) {
    cluster.patch(NODE, node, &json!({"metadata": {"labels": labels}})).unwrap();
}

fn edit_pool(cluster: &mut Simulator, name: &str, spec: &Value) {
    cluster.patch(nodepool::KIND, name, &json!({"spec": spec})).unwrap();
}

fn writes(applied: &[AppliedWrite]) -> Vec<String> {
    applied.iter().map(|write| write.change.to_string()).collect()
}

fn readiness(cluster: &Simulator, pool: &str) -> Readiness {
    let status: nodepool::Status =
        serde_json::from_value(cluster.get(nodepool::KIND, pool).unwrap()["status"].clone()).unwrap();
    Readiness::of(&status.conditions).unwrap()
}
