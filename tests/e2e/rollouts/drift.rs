//! What others do to a pool's Deployment: a hand edit is no evidence, and the rest is no hand edit.

use serde_json::{Value, json};
use yurt_kubelet::run;
use yurt_testbed::{Cluster, Manager, condition, items, name, wait_until};

use super::canary::{Canary, own_cluster};
use crate::workloads::{template, workload};

#[test]
fn undoing_a_broken_canary_by_hand_does_not_pass_its_wave() {
    repair_the_canary_by_hand(&["rollout", "undo"], &[]);
}

#[test]
fn setting_a_broken_canarys_image_by_hand_does_not_pass_its_wave() {
    repair_the_canary_by_hand(&["set", "image"], &["web=web:1"]);
}

fn repair_the_canary_by_hand(command: &[&str], arguments: &[&str]) {
    let cluster = Cluster::shared();
    let canary = Canary::new(&cluster, &workload("web:1"));
    let good = canary.wait_complete()["revision"].take();
    canary.app.edit_workload(&workload("web:broken"));
    canary.pods(&canary.lab).wait_for_list(|pods| pods.len() == 2);

    kubectl_on_lab(&cluster, &canary, command, arguments);
    canary.wait_rolled_out(&canary.lab);
    let waiting = wait_drifted(&canary);
    assert_eq!((&waiting["updated"], &waiting["lastGoodRevision"]), (&json!(0), &good));
    canary.assert_stays("Waiting", "NoEvidence", ["web:1", "web:1"]);
    assert_eq!(condition(&canary.app.sets.get("web"), "Ready")["status"], "False");

    canary.app.edit_workload(&workload("web:2"));
    assert_eq!(canary.wait_complete()["drifted"], 0);
    assert_eq!(canary.images(), ["web:2", "web:2"]);
}

#[test]
fn restarts_scaling_and_admission_are_not_drift_whether_or_not_the_manager_sees_them() {
    let policies =
        ["--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"];
    let (cluster, mut manager) = own_cluster().api_server_flags(&policies).start_with_manager(|manager| manager);
    inject_a_sidecar(&cluster);
    let canary = Canary::new(&cluster, &workload("web:1"));
    canary.edit_policy(&json!({"waves": [{"name": "canary", "pools": [canary.lab], "soak": "1h"}]}));
    canary.app.edit_workload(&workload("web:2"));
    canary.wait_for("Progressing", "Soaking");
    assert!(has_sidecar(&canary.child(&canary.lab)));

    let on_lab = |command: &[&str], arguments: &[&str]| {
        kubectl_on_lab(&cluster, &canary, command, arguments);
        canary.wait_rolled_out(&canary.lab);
    };
    let assert_soaks_on = || {
        for rollout in canary.rollouts_until_idle() {
            assert_eq!(rollout["drifted"], 0, "{rollout}");
        }
        canary.wait_for("Progressing", "Soaking");
        assert_eq!(canary.images(), ["web:2", "web:1"]);
    };
    on_lab(&["rollout", "restart"], &[]);
    on_lab(&["scale"], &["--replicas=2"]);
    assert_soaks_on();
    restart(&mut manager);
    assert_soaks_on();

    manager.stop();
    on_lab(&["scale"], &["--replicas=3"]);
    on_lab(&["rollout", "restart"], &[]);
    restart(&mut manager);
    assert_soaks_on();
    assert_eq!(canary.child(&canary.lab)["spec"]["replicas"], 3);

    manager.stop();
    on_lab(&["set", "image"], &["web=web:patched"]);
    restart(&mut manager);
    wait_drifted(&canary);
    canary.edit_policy(&json!({"waves": [{"name": "canary", "pools": [canary.lab]}]}));
    canary.assert_stays("Waiting", "NoEvidence", ["web:patched", "web:1"]);

    on_lab(&["set", "image"], &["web=web:2"]);
    assert_eq!(canary.wait_complete()["drifted"], 0);
    assert_eq!(canary.images(), ["web:2", "web:2"]);
}

fn kubectl_on_lab(cluster: &Cluster, canary: &Canary<'_>, command: &[&str], arguments: &[&str]) {
    let deployment = format!("deployment/{}", name(&canary.child(&canary.lab)));
    run(cluster.kubectl().args(["-n", &canary.app.namespace]).args(command).arg(deployment).args(arguments));
}

/// Waits until both the set and the policy count one pool as drifted, and the rollout waits for evidence.
#[track_caller]
fn wait_drifted(canary: &Canary<'_>) -> Value {
    let is_drifted = |it: &Value| it["drifted"] == 1 && it["state"] == "Waiting" && it["reason"] == "NoEvidence";
    canary.policies.wait_for("careful", |policy| is_drifted(&policy["status"]["workloads"][0]));
    canary.wait_until(is_drifted)
}

fn restart(manager: &mut Manager) {
    manager.restart();
    wait_until("the new process to plan", || manager.has_planned("yurt-app-set-controller"));
}

fn has_sidecar(deployment: &Value) -> bool {
    items(&deployment["spec"]["template"]["spec"]["containers"]).iter().any(|container| container["name"] == "proxy")
}

/// Makes the API server add a container to every Deployment, as a service mesh would.
fn inject_a_sidecar(cluster: &Cluster) {
    cluster.apply_yaml(include_str!("sidecar.yaml"));
    let deployments = cluster.api("apps/v1", "deployments").within("default").dry_run();
    let probe = json!({"kind": "Deployment", "metadata": {"name": "probe"}, "spec": template("web:1")["spec"]});
    // Until the policy has the Deployment's schema, it refuses the request.
    let is_injected = || deployments.try_create(probe.clone()).is_ok_and(|reply| has_sidecar(&reply.body));
    wait_until("the admission policy to take effect", is_injected);
}
