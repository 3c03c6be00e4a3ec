//! The manager with an administrator's kubeconfig, as the README runs it.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, condition};

use super::{CONTROLLERS, EDGE, add_plain_node, running_job, set_pool, succeed, wait_for_state};

#[test]
fn a_manager_outside_the_cluster_recognises_its_own_requests() {
    recognises_its_own_requests(&Cluster::private().start());
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn it_does_so_too_where_kubernetes_has_no_review_that_names_a_user() {
    recognises_its_own_requests(&Cluster::private().version("1.22.4").start());
}

fn recognises_its_own_requests(cluster: &Cluster) {
    let setup = cluster.manager().controllers(&format!("{CONTROLLERS},csrapprover,yurtcoordinatorcert"));
    setup.install();
    let manager = setup.spawn_with(&cluster.kubeconfig());
    manager.wait_ready();
    cluster.api("v1", "configmaps").within("kube-system").wait_for("yurt-manager-node-conversion", Value::is_object);

    let pool = cluster.pool("site");
    add_plain_node(cluster, "till");
    set_pool(cluster, "till", Some(&pool));
    succeed(cluster, &running_job(cluster, "till", "convert"));
    wait_for_state(cluster, "till", "Converted edge");
    let by_hand = cluster.nodes().try_patch("till", json!({"metadata": {"labels": {EDGE: null}}})).unwrap_err();
    assert!(by_hand.message.contains("only the node and node conversion set this"), "{by_hand}");
    set_pool(cluster, "till", None);
    succeed(cluster, &running_job(cluster, "till", "revert"));
    wait_for_state(cluster, "till", "Reverted");

    for server in ["apiserver", "etcd"] {
        let metadata = json!({"namespace": "kube-system", "name": format!("yurt-coordinator-{server}")});
        let spec = json!({"ports": [{"port": 443}]});
        cluster.create(json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}));
    }
    let requests = cluster.api("certificates.k8s.io/v1", "certificatesigningrequests");
    requests.wait_for_list(|all| !all.is_empty() && all.iter().all(|it| condition(it, "Approved").is_object()));
}
