//! One binary on each supported Kubernetes: certificates, a pool, a YurtAppSet, node loss, autonomy and topology.
//! And each served version of our kinds, under every way to write them.

mod apply;
mod conditions;
mod fuzz;
mod kinds;
mod size;
mod writes;

use serde_json::json;
use yurt_testbed::{Cluster, Manager, programs::VERSIONS, text};

use crate::{
    certificates,
    lifecycle::{self, QUICK, loss},
    network,
};

const OURS: &str = "node-life-cycle-controller";

#[test]
#[ignore = "needs YURT_CONDA"]
fn kubernetes_1_18() {
    runs_a_fleet(18);
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn kubernetes_1_21() {
    runs_a_fleet(21);
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn kubernetes_1_22() {
    runs_a_fleet(22);
}

#[test]
fn kubernetes_1_34() {
    runs_a_fleet(34);
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn autonomy_holds_beside_the_lifecycle_controller_of_kubernetes_1_18() {
    let (cluster, _manager) = boot(18, &QUICK, "-nodelifecycle,*");
    assert_eq!(loss::only_autonomy_keeps_pods(&cluster), "node-controller");
}

fn boot(minor: u32, controller_manager: &[&str], controllers: &str) -> (Cluster, Manager) {
    let version = VERSIONS.into_iter().find(|version| version.starts_with(&format!("1.{minor}."))).unwrap();
    let setup = Cluster::private().version(version).controller_manager(controller_manager).scheduler();
    let (cluster, manager) = setup.start_with_manager(|manager| manager.controllers(controllers).flags(&QUICK));
    assert_eq!(cluster.minor(), minor);
    (cluster, manager)
}

/// A manager that serves its webhooks and never leads, so that the test makes every write.
fn standby() -> (Cluster, Manager) {
    let cluster = Cluster::private().start();
    cluster.create(json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"namespace": "kube-system", "name": "yurt-manager"},
        "spec": {"holderIdentity": "another", "leaseDurationSeconds": 86_400},
    }));
    let manager = cluster.manager().controllers("nodepool,yurtappset,gatewaypickup,platformadmin").start();
    (cluster, manager)
}

fn runs_a_fleet(minor: u32) {
    let (cluster, manager) = boot(minor, &["--controllers=*,-nodelifecycle"], "*");
    certificates::a_bootstrap_token_gets_a_node_its_certificates(&cluster);
    deploys_to_a_pool(&cluster);
    conditions::another_program_applies_its_own(&cluster);
    conditions::a_list_that_is_no_map_stays_writable(&cluster);
    assert_eq!(loss::only_autonomy_keeps_pods(&cluster), OURS);
    network::topology::a_topology_change_resends_every_target(&cluster);

    let evictions = manager.metric("yurt_manager_events_total", &[("reason", "TaintManagerEviction")]);
    assert_eq!(evictions > 0.0, minor < 29, "only where Kubernetes has no controller for it does the manager evict");
    let metrics = manager.metrics();
    let waiting: Vec<_> = metrics.lines().filter(|line| line.starts_with("yurt_manager_controller_waiting")).collect();
    assert!(waiting.is_empty(), "some controllers cannot work on this version: {waiting:#?}");
}

fn deploys_to_a_pool(cluster: &Cluster) {
    let (namespace, pool) = (cluster.namespace(), cluster.pool("store"));
    let node = lifecycle::start(cluster.node("store").pool(&pool));
    cluster.pools().patch(&pool, json!({"spec": {"labels": {"tier": "store"}}}));
    cluster.nodes().wait_for(node.name(), |node| node["metadata"]["labels"]["tier"] == "store");
    cluster.pools().wait_for(&pool, |pool| pool["status"]["readyNodeNum"] == 1);

    let labels = json!({"app": "till"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "till", "image": "till:1"}]}});
    let deployment = json!({"spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": pod}});
    let sets = cluster.api("apps.openyurt.io/v1beta1", "yurtappsets").within(&namespace);
    sets.create(json!({
        "kind": "YurtAppSet",
        "metadata": {"name": "till"},
        "spec": {"pools": [pool], "workload": {"workloadTemplate": {"deploymentTemplate": deployment}}},
    }));
    sets.wait_for("till", |set| set["status"]["readyWorkloads"] == 1);
    let pods = cluster.pods(&namespace).list();
    assert_eq!(pods.iter().map(|pod| text(&pod["spec"]["nodeName"])).collect::<Vec<_>>(), [node.name()]);
}
