//! A release whose pods are never created, while the old ones stay ready.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, condition, name};

use super::canary::{A_WHILE, Canary, POLICY, is_observed};
use crate::workloads::workload;

#[test]
fn a_set_is_not_ready_while_a_quota_refuses_its_new_pods() {
    release_under_a_quota(&json!("careful"));
}

#[test]
fn a_set_without_a_policy_is_not_ready_while_a_quota_refuses_its_new_pods() {
    release_under_a_quota(&Value::Null);
}

fn release_under_a_quota(policy: &Value) {
    let cluster = Cluster::shared();
    let canary = Canary::new(&cluster, &workload("web:1"));
    let (sets, quotas) = (&canary.app.sets, canary.app.api("v1", "resourcequotas"));
    sets.patch("web", json!({"metadata": {"annotations": {POLICY: policy}}}));
    quotas.create(json!({"metadata": {"name": "full"}, "spec": {"hard": {"pods": "0"}}}));
    let probe = json!({"metadata": {"name": "probe"}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}});
    let is_refused = || canary.app.api("v1", "pods").dry_run().try_create(probe.clone()).is_err();
    yurt_testbed::wait_until("the quota to take effect", is_refused);

    let watch = sets.watch();
    canary.app.edit_workload(&workload("web:2"));
    let lab = canary.child(&canary.lab);
    canary.children.wait_for(name(&lab), |lab| condition(lab, "ReplicaFailure")["status"] == "True");
    canary.wait_running(&canary.lab, &["web:1"]);

    // Every version of the set is judged, because `kubectl wait` returns at the first that says True.
    let mut versions = vec![sets.wait_for("web", is_observed)];
    versions.extend(std::iter::from_fn(|| watch.next_within(A_WHILE)).map(|mut event| event["object"].take()));
    let generation = versions[0]["metadata"]["generation"].clone();
    for set in versions.iter().filter(|set| set["status"]["observedGeneration"] == generation) {
        assert_eq!(
            ["AppReady", "Ready"].map(|kind| &condition(set, kind)["status"]),
            ["False"; 2],
            "{}",
            set["status"]
        );
    }

    quotas.delete("full");
    canary.app.wait_ready();
    sets.wait_for("web", |set| condition(set, "Ready")["status"] == "True");
    canary.wait_running(&canary.shop, &["web:2"]);
}
