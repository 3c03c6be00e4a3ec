//! StatefulSets, whose pods Kubernetes does not always replace.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, condition, name};

use super::canary::Canary;
use crate::workloads::template;

fn stateful(image: &str, replicas: u8, strategy: &Value) -> Value {
    let mut template = template(image);
    let spec = &mut template["spec"];
    (spec["serviceName"], spec["replicas"], spec["updateStrategy"]) = (json!("web"), json!(replicas), strategy.clone());
    json!({"workloadTemplate": {"statefulSetTemplate": template}})
}

fn rolling(image: &str) -> Value {
    stateful(image, 1, &json!({"type": "RollingUpdate"}))
}

fn delete_pod(canary: &Canary<'_>, pool: &str) {
    canary.app.api("v1", "pods").delete(&canary.pods(pool).names()[0]);
}

/// Releases an image that never turns ready, and returns the name of lab's pod once it has it.
fn break_the_canary(canary: &Canary<'_>) -> String {
    canary.app.edit_workload(&rolling("web:broken"));
    let is_stuck = |pod: &Value| pod["status"]["containerStatuses"][0]["image"] == "web:broken";
    name(&canary.pods(&canary.lab).wait_for_list(|pods| pods.iter().any(is_stuck))[0]).to_owned()
}

#[test]
fn with_on_delete_a_wave_waits_until_its_pods_are_replaced() {
    let cluster = Cluster::shared();
    let on_delete = |image| stateful(image, 1, &json!({"type": "OnDelete"}));
    let canary = Canary::new(&cluster, &on_delete("web:1"));
    let good = canary.wait_complete()["revision"].take();

    canary.app.edit_workload(&on_delete("web:broken"));
    let waiting = canary.wait_for("Waiting", "NoEvidence");
    assert!(waiting["message"].to_string().contains("OnDelete"), "{waiting}");
    assert_eq!(waiting["lastGoodRevision"], good);
    canary.assert_stays("Waiting", "NoEvidence", ["web:broken", "web:1"]);

    canary.app.edit_workload(&on_delete("web:2"));
    for pool in [&canary.lab, &canary.shop] {
        canary.wait_observed(pool, "web:2");
        assert_eq!(canary.wait_for("Waiting", "NoEvidence")["lastGoodRevision"], good);
        canary.wait_running(pool, &["web:1"]);
        delete_pod(&canary, pool);
        canary.wait_running(pool, &["web:2"]);
    }
    let complete = canary.wait_complete();
    assert_eq!(complete["lastGoodRevision"], complete["revision"]);
}

#[test]
fn with_a_partition_a_wave_waits_until_every_pod_runs_the_revision() {
    let cluster = Cluster::shared();
    let from = |partition: u8, image| {
        stateful(image, 2, &json!({"type": "RollingUpdate", "rollingUpdate": {"partition": partition}}))
    };
    let canary = Canary::new(&cluster, &from(1, "web:1"));
    let good = canary.wait_complete()["revision"].take();

    canary.app.edit_workload(&from(1, "web:2"));
    canary.wait_running(&canary.lab, &["web:1", "web:2"]);
    canary.wait_observed(&canary.lab, "web:2");
    let waiting = canary.wait_for("Waiting", "NoEvidence");
    assert!(waiting["message"].to_string().contains("partition"), "{waiting}");
    assert_eq!(waiting["lastGoodRevision"], good);
    canary.assert_stays("Waiting", "NoEvidence", ["web:2", "web:1"]);

    canary.app.edit_workload(&from(0, "web:2"));
    canary.wait_complete();
    canary.wait_running(&canary.shop, &["web:2", "web:2"]);
}

#[test]
fn a_rollback_deletes_the_stuck_pod_and_is_reported_once_the_site_is_ready() {
    let cluster = Cluster::shared();
    let canary = Canary::new(&cluster, &rolling("web:1"));
    let (stuck, pods) = (break_the_canary(&canary), cluster.pods(&canary.app.namespace));
    // The finalizer keeps the site from recovering until the test has seen the state in between.
    pods.patch(&stuck, json!({"metadata": {"finalizers": ["example.com/held"]}}));

    canary.edit_policy(&json!({"progressDeadline": "1s", "onFailure": "Rollback"}));
    pods.wait_for(&stuck, |pod| pod["metadata"]["deletionTimestamp"].is_string());
    canary.wait_for("Halted", "RollingBack");
    canary.assert_stays("Halted", "RollingBack", ["web:1", "web:1"]);

    pods.patch(&stuck, json!({"metadata": {"finalizers": null}}));
    canary.wait_until(|rollout| rollout["state"] == "RolledBack");
    assert_eq!(condition(&pods.get(&stuck), "Ready")["status"], "True");
    canary.wait_running(&canary.lab, &["web:1"]);
    assert_eq!(condition(&canary.app.sets.get("web"), "Stalled")["status"], "True");
}

#[test]
fn a_fix_replaces_the_stuck_pod_of_a_halted_canary() {
    let cluster = Cluster::shared();
    let canary = Canary::new(&cluster, &rolling("web:1"));
    break_the_canary(&canary);
    canary.edit_policy(&json!({"progressDeadline": "1s"}));
    canary.wait_for("Halted", "Failed");

    canary.edit_policy(&json!({"progressDeadline": "10m"}));
    canary.app.edit_workload(&rolling("web:2"));
    canary.wait_complete();
    canary.wait_running(&canary.lab, &["web:2"]);
    canary.wait_running(&canary.shop, &["web:2"]);
}
