//! Conditions as a list map.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, condition, items, unique};

use super::writes::apply_status;

fn pool(name: &str, status: &Value) -> Value {
    json!({"apiVersion": "apps.openyurt.io/v1beta2", "kind": "NodePool", "metadata": {"name": name}, "status": status})
}

pub(super) fn another_program_applies_its_own(cluster: &Cluster) {
    let name = cluster.pool("shared");
    cluster.pools().wait_for(&name, |pool| condition(pool, "Ready")["status"] == "True");
    let own = json!({"conditions": [{"type": "Inspected", "status": "True"}]});
    let applied = apply_status(cluster, "inspector", &pool(&name, &own)).unwrap().body;
    assert_eq!(["Ready", "Inspected"].map(|name| &condition(&applied, name)["status"]), ["True", "True"]);
}

/// Upstream's CRDs accept a repeated type, and none.
pub(super) fn a_list_that_is_no_map_stays_writable(cluster: &Cluster) {
    let stale = json!({"type": "Ready", "status": "False"});
    let name = unique("stored");
    let mut stored = pool(&name, &json!({"conditions": [stale, stale, {"status": "True"}]}));
    stored["spec"] = json!({"type": "Edge", "leaderElectionStrategy": "random"});
    stored["metadata"]["uid"] = "7c1d3c1e-0000-4000-8000-000000000002".into();
    stored["metadata"]["generation"] = 1.into();
    cluster.store(&stored);
    cluster.pools().patch(&name, json!({"spec": {"labels": {"zone": "a"}}}));
    let settled = cluster.pools().wait_for(&name, |pool| pool["status"]["observedGeneration"] == 2);
    let ready = items(&settled["status"]["conditions"]).iter().filter(|condition| condition["type"] == "Ready");
    assert_eq!(ready.map(|condition| &condition["status"]).collect::<Vec<_>>(), ["True"]);
}
