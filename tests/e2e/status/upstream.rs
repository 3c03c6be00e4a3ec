//! While OpenYurt's manager leads.

use serde_json::json;
use yurt_testbed::{Cluster, eventually};

use super::{User, add_node};

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn shows_a_fleet_that_upstream_keeps() {
    let cluster = Cluster::private().start();
    let upstream = cluster.manager().upstream().controllers("nodepool,yurtstaticset,yurtappset").start();
    upstream.wait_leading();
    let pool = json!({"apiVersion": "apps.openyurt.io/v1beta1", "kind": "NodePool", "metadata": {"name": "lab"}, "spec": {"type": "Edge"}});
    let pod =
        json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": "web:1"}]}});
    let deployment =
        json!({"metadata": pod["metadata"], "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": pod}});
    let workload = |version: &str, kind: &str, spec| {
        let metadata = json!({"namespace": "default", "name": "web"});
        json!({"apiVersion": format!("apps.openyurt.io/{version}"), "kind": kind, "metadata": metadata, "spec": spec})
    };
    let static_set = workload("v1alpha1", "YurtStaticSet", json!({"staticPodManifest": "web", "template": pod}));
    let spec = json!({"pools": ["lab"], "workload": {"workloadTemplate": {"deploymentTemplate": deployment}}});
    for object in [pool, static_set, workload("v1beta1", "YurtAppSet", spec)] {
        eventually("upstream to admit it", || cluster.try_create(object.clone()).map(drop), Result::is_ok).ok();
    }
    add_node(&cluster, "lab-0", "lab", "Unknown");

    let admin = User::admin(&cluster);
    let (pool, set) = ("lab offline 0/1 none 2025-01-01 08:00Z", "yurtappset/default/web");
    println!(
        "{}",
        admin.sees(&[], &["Leader: ", pool, set, "/1 pools", "yurtstaticset/default/web healthy 0/0 nodes"])
    );
    println!("{}", admin.sees(&["pool/lab"], &["NodePool lab is offline", "lab-0 offline"]));
    println!("{}", admin.sees(&["yas/web"], &["YurtAppSet default/web is ", "/1 pools"]));
}
