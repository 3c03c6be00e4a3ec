//! The API server drops `managedFields` at any write that it cannot convert to the versions which they name.

use std::net::TcpListener;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Service, free_port, items, wait_until};

use super::{join, wait_for_members};

const OLD_VERSION: &str = "apps.openyurt.io/v1beta1";

fn send_conversions_to(cluster: &Cluster, base: &str) {
    let webhook = json!({"clientConfig": {"url": format!("{base}/convert")}});
    let definitions = cluster.api("apiextensions.k8s.io/v1", "customresourcedefinitions");
    definitions.patch("nodepools.apps.openyurt.io", json!({"spec": {"conversion": {"webhook": webhook}}}));
}

fn has_old_entry(pool: &Value) -> bool {
    items(&pool["metadata"]["managedFields"]).iter().any(|entry| entry["apiVersion"] == OLD_VERSION)
}

#[test]
fn a_write_that_needs_a_conversion_waits_for_the_webhook_and_no_other_does() {
    let (cluster, service) = (Cluster::private().start(), Service::start());
    let mut manager = cluster.manager().controllers("nodepool,nodebucket").behind(&service).start();
    let old_pools = cluster.api(OLD_VERSION, "nodepools");
    let pool = |name| json!({"kind": "NodePool", "metadata": {"name": name}, "spec": {"type": "Edge"}});
    old_pools.create(pool("old"));
    cluster.pools().create(pool("new"));
    cluster.pools().create(pool("bare"));
    cluster.pools().patch("bare", json!({"metadata": {"managedFields": [{}]}}));
    join(&cluster, "old-1", "old");
    assert!(has_old_entry(&wait_for_members(&cluster, "old", &["old-1"])));
    let is_held = || {
        let pool = cluster.pools().get("old");
        has_old_entry(&pool) && pool["status"]["nodes"] == json!(["old-1"])
    };

    send_conversions_to(&cluster, &format!("https://localhost:{}", free_port()));
    wait_until("conversions to fail", || old_pools.try_get("old").is_err());
    for (node, pool) in [("old-2", "old"), ("new-1", "new"), ("bare-1", "bare")] {
        join(&cluster, node, pool);
    }
    manager.wait_for_log("waits until the API server can convert it to apps.openyurt.io/v1beta1");
    wait_for_members(&cluster, "new", &["new-1"]);
    wait_for_members(&cluster, "bare", &["bare-1"]);
    let buckets = cluster.api("apps.openyurt.io/v1alpha1", "nodebuckets");
    buckets.wait_for_list(|all| all.iter().any(|bucket| bucket["nodes"].to_string().contains("old-2")));
    assert!(is_held());

    // A new process, and a webhook that takes calls and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    send_conversions_to(&cluster, &format!("https://{}", silent.local_addr().unwrap()));
    manager.restart();
    manager.wait_for_log("a dry run took over");
    join(&cluster, "new-2", "new");
    wait_for_members(&cluster, "new", &["new-1", "new-2"]);
    assert!(is_held());

    drop(silent);
    send_conversions_to(&cluster, &service.url());
    assert!(has_old_entry(&wait_for_members(&cluster, "old", &["old-1", "old-2"])));
}
