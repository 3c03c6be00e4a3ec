//! The testbed against real control planes, without a manager.

use std::time::Duration;

use serde_json::json;

use crate::{Cluster, condition, consistently, name, programs::VERSIONS};

#[test]
fn simulated_nodes_run_scheduled_pods_on_every_version() {
    for version in VERSIONS {
        let cluster = Cluster::private().version(version).controller_manager(&[]).scheduler().start();
        let (node, namespace) = (cluster.site("lab", 1).remove(0), cluster.namespace());
        let (pods, is_ready) = (cluster.pods(&namespace), |pod: &_| condition(pod, "Ready")["status"] == "True");
        let pod = |tag| json!({"metadata": {"name": tag}, "spec": {"containers": [{"name": "app", "image": format!("app:{tag}")}]}});
        pods.create(pod("good"));
        pods.create(pod("broken"));
        assert_eq!(pods.wait_for("good", is_ready)["status"]["hostIP"], node.address());
        assert!(!is_ready(&pods.wait_for("broken", |pod| pod["status"]["phase"] == "Running")));

        cluster.silence_pool("lab");
        pods.delete("good");
        consistently(Duration::from_millis(500), "the pod to linger", || pods.get("good"), |pod| name(pod) == "good");
        cluster.revive_pool("lab");
        pods.wait_gone("good");
    }
}

#[test]
fn a_request_that_the_manager_may_not_make_fails_the_test() {
    let cluster = Cluster::private().start();
    cluster.api("v1", "serviceaccounts").within("default").create(json!({"metadata": {"name": "yurt-manager"}}));
    let (manager, audit) = (cluster.with_token(&cluster.account_token("default", "yurt-manager")), cluster.audit());
    let stranger = cluster.with_token(&cluster.bootstrap_token(&[]));
    for client in [&stranger, &manager] {
        assert_eq!(client.nodes().try_delete("any").unwrap_err().code, 403);
        assert_eq!(client.nodes().dry_run().try_delete("any").unwrap_err().code, 403);
    }
    crate::eventually_eq("the count of requests", || audit.requests().len(), 2);
    assert_eq!(audit.writes().len(), 1);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(cluster))).is_err());
}
