//! Quotas that refuse a release's pods while the old ones stay ready, or the record of its progress.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, condition, items, name, text};

use super::canary::{Canary, POLICY, is_observed};
use crate::workloads::{Shop, template, workload};

#[test]
fn a_set_is_not_ready_while_a_quota_refuses_its_new_pods() {
    release_under_a_quota(&json!("careful"));
}

#[test]
fn a_set_without_a_policy_is_not_ready_while_a_quota_refuses_its_new_pods() {
    release_under_a_quota(&Value::Null);
}

#[test]
fn a_policy_names_the_quota_that_refuses_its_workloads_records() {
    let cluster = Cluster::shared();
    let (shop, pool) = (Shop::new(&cluster), cluster.pool("a"));
    let (quotas, policies) =
        (shop.api("v1", "resourcequotas"), shop.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies"));
    quotas.create(json!({"metadata": {"name": "no-maps"}, "spec": {"hard": {"configmaps": "0"}}}));
    quotas.wait_for("no-maps", |quota| quota["status"]["used"].is_object());
    policies.create(json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": {}}));
    let annotations = json!({POLICY: "careful", "apps.openyurt.io/update-strategy": "AdvancedRollingUpdate"});
    let mut daemon_set = json!({"kind": "DaemonSet", "metadata": {"name": "logs", "annotations": annotations}});
    let spec = &template("logs:1")["spec"];
    daemon_set["spec"] =
        json!({"selector": spec["selector"], "template": spec["template"], "updateStrategy": {"type": "OnDelete"}});
    daemon_set["spec"]["template"]["spec"]["nodeSelector"] = json!({"apps.openyurt.io/nodepool": pool});
    shop.api("apps/v1", "daemonsets").create(daemon_set);
    let mut set = Shop::set(&json!({"pools": [pool], "workload": workload("web:1")}));
    set["metadata"]["annotations"] = json!({POLICY: "careful"});
    shop.sets.create(set);

    let refused = |policy: &Value| {
        let messages = items(&policy["status"]["workloads"]).iter().map(|workload| text(&workload["message"]));
        messages.filter(|message| message.contains("exceeded quota: no-maps")).count()
    };
    let policy = policies.wait_for("careful", |policy| refused(policy) == 2);
    assert!(text(&condition(&policy, "Healthy")["message"]).contains("no-maps"), "{policy}");
    shop.sets.wait_for("web", |set| condition(set, "Stalled")["reason"] == "RecordRefused");

    quotas.delete("no-maps");
    policies.wait_for("careful", |policy| refused(policy) == 0 && policy["status"]["totalWorkloads"] == 2);
    shop.api("apps/v1", "deployments").wait_for_list(|made| made.len() == 1);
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

    // Every version of the set is judged, because `kubectl wait` returns at the first that says True.
    let versions = sets.versions_during("web", || {
        canary.app.edit_workload(&workload("web:2"));
        let lab = canary.child(&canary.lab);
        canary.children.wait_for(name(&lab), |lab| condition(lab, "ReplicaFailure")["status"] == "True");
        canary.wait_running(&canary.lab, &["web:1"]);
        sets.wait_for("web", is_observed);
        canary.app.wait_idle();
    });
    let generation = versions.last().unwrap()["metadata"]["generation"].clone();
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
