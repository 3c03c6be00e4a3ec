//! `podbinding` is switched off, in each way. The cluster fails the test if the manager is ever answered 403.

use std::process::Command;

use serde_json::Value;
use yurt_testbed::{Cluster, Manager, Resource, condition, items, manager_binary, wait_until};

use super::{HELD, ORIGINAL, seconds, site_with_a_silent_node};

#[test]
fn held_pods_get_their_tolerations_back_except_on_silent_nodes_and_beside_another_manager() {
    let cluster = Cluster::private().start();
    let setup = cluster.manager().flags(&["--leader-elect-resource-name=cloud-yurt-manager"]);
    let under = |controllers: &str| setup.clone().controllers(controllers);
    let (manager, pods) = (under("nodepool,podbinding").start(), cluster.pods("default"));
    let silent = site_with_a_silent_node(&cluster, "site", &pods);
    another_manager_leaves_the_holds_alone(&cluster, &pods);

    let plan = report(&cluster, "plan", "-podbinding,nodepool")["changes"].to_string();
    assert!(plan.contains("site-live") && plan.contains("SiteConnected") && !plan.contains("site-silent"), "{plan}");

    // A list that only leaves it out brings no right to patch pods.
    manager.stop();
    let manager = under("nodepool").start();
    cluster.pools().wait_for("site", |pool| condition(pool, "SiteConnected").is_null());
    let findings = held_pods(&cluster, "nodepool");
    assert!(findings.contains("Pod default/site-live") && findings.contains("Add -podbinding"), "{findings}");
    manager.wait_idle();
    assert!(!manager.has_planned("pod-unbinding"));

    manager.stop();
    let manager = under("-podbinding,nodepool").start();
    pods.wait_for("site-live", |pod| seconds(pod) == ORIGINAL);
    let findings = held_pods(&cluster, "-podbinding,nodepool");
    assert!(findings.contains("Node site-silent") && !findings.contains("site-live"), "{findings}");

    // The same list under roles that have the right.
    manager.stop();
    let manager = under("nodepool").spawn();
    wait_planned(&manager);
    assert_eq!(seconds(&pods.get("site-silent")), HELD);
    silent.revive();
    pods.wait_for("site-silent", |pod| seconds(pod) == ORIGINAL);
    assert_eq!(held_pods(&cluster, "nodepool"), "");
}

fn another_manager_leaves_the_holds_alone(cluster: &Cluster, pods: &Resource) {
    let leases = cluster.api("coordination.k8s.io/v1", "leases").within("kube-system");
    leases.wait_for("yurt-manager-podbinding", Value::is_object);
    let before = pods.list();
    let setup = cluster.manager().namespace("default").controllers("-podbinding");
    let other = setup.flags(&["--disable-independent-webhooks=*"]).spawn_with(&cluster.kubeconfig());
    let plans = |controller| other.metric("controller_runtime_reconcile_total", &[("controller", controller)]);
    wait_until("a plan for each node and the pool", || plans("pod-unbinding") >= 2.0 && plans("site-unbinding") >= 1.0);
    other.wait_idle();
    assert!(other.metric("yurt_manager_writes_total", &[]) < 1.0);
    assert_eq!(pods.list(), before);
}

fn wait_planned(manager: &Manager) {
    wait_until("a plan for the held pods", || manager.has_planned("pod-unbinding"));
    manager.wait_idle();
}

fn report(cluster: &Cluster, command: &str, controllers: &str) -> Value {
    let mut binary = Command::new(manager_binary());
    binary.env_clear().env("KUBECONFIG", cluster.kubeconfig());
    binary.args([command, "-o", "json", &format!("--controllers={controllers}")]);
    if command == "doctor" {
        // There is no Deployment to take it from.
        binary.arg("--leader-elect-resource-name=cloud-yurt-manager");
    }
    serde_json::from_slice(&binary.output().unwrap().stdout).unwrap()
}

fn held_pods(cluster: &Cluster, controllers: &str) -> String {
    let report = report(cluster, "doctor", controllers);
    assert!(items(&report["notChecked"]).iter().all(|entry| entry["check"] != "held-pods"), "{report}");
    items(&report["findings"]).iter().filter(|finding| finding["check"] == "held-pods").map(Value::to_string).collect()
}
