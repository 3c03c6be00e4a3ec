use yurt_api::{
    Record,
    keys::{self, AUTONOMY_DURATION, POOL_AUTONOMY, RELEASED},
    nodepool::NodePool,
};

use super::*;

/// The node `edge` of the pool `site` has these annotations and the pod `web`, and has just been found silent.
fn after_losing(annotations: &Value, pool_annotations: &Value) -> LifecycleCluster {
    let mut cluster = LifecycleCluster::new(&[], &["live", "edge"]);
    cluster.put(NodePool::KIND, json!({"metadata": {"name": "site", "annotations": pool_annotations}, "spec": {}}));
    let connected =
        json!({"status": {"conditions": [{"type": yurt_autonomy::reasons::SITE_CONNECTED, "status": "True"}]}});
    cluster.patch(NodePool::KIND, "site", &connected).unwrap();
    let labels = json!({keys::EDGE_WORKER: "true", keys::NODE_POOL: "site"});
    cluster.edit("edge", &json!({"metadata": {"labels": labels, "annotations": annotations}}));
    cluster.start_pod("web", "edge", None);
    cluster.silence(&["edge"]);
    cluster.run(40);
    cluster
}

#[test]
fn an_autonomous_node_is_tainted_and_its_pods_stay_ready() {
    let mut cluster = after_losing(&json!({yurt_autonomy::UNLIMITED_ANNOTATIONS[0]: "true"}), &json!({}));
    cluster.run(600);
    assert_eq!(cluster.taints("edge"), UNREACHABLE);
    assert!(cluster.pod_is_ready("web"));
    cluster.report("edge", "True");
    cluster.run(0);
    assert_eq!(cluster.taints("edge"), NO_TAINTS);
    assert!(cluster.pod_is_ready("web"));
}

#[test]
fn pods_leave_service_when_autonomy_is_taken_from_a_lost_node() {
    let mut cluster = after_losing(&json!({yurt_autonomy::UNLIMITED_ANNOTATIONS[1]: "true"}), &json!({}));
    assert!(cluster.pod_is_ready("web"));
    cluster.edit("edge", &json!({"metadata": {"annotations": null}}));
    cluster.run(0);
    assert!(!cluster.pod_is_ready("web"));
}

#[test]
fn pods_leave_service_when_autonomy_runs_out() {
    let mut cluster = after_losing(&json!({AUTONOMY_DURATION: "2m"}), &json!({}));
    cluster.run(119);
    assert!(cluster.pod_is_ready("web"));
    cluster.run(1);
    assert!(!cluster.pod_is_ready("web"));
}

#[test]
fn a_sites_pods_stay_ready_until_it_releases_the_node_or_stops_being_a_tended_site() {
    let endings: [fn(&mut LifecycleCluster); 3] = [
        |cluster| cluster.patch(NodePool::KIND, "site", &json!({"status": null})).unwrap(),
        |cluster| {
            let lost_at = condition(cluster.node("edge"), "Ready")["lastTransitionTime"].clone();
            cluster.edit("edge", &json!({"metadata": {"annotations": {RELEASED: lost_at}}}));
        },
        |cluster| cluster.patch(NodePool::KIND, "site", &json!({"metadata": {"annotations": null}})).unwrap(),
    ];
    for end in endings {
        let mut cluster = after_losing(&json!({}), &json!({POOL_AUTONOMY: yurt_autonomy::SITE}));
        cluster.run(120);
        assert!(cluster.pod_is_ready("web"));
        end(&mut cluster);
        cluster.run(0);
        assert!(!cluster.pod_is_ready("web"));
    }
}

#[test]
fn a_pod_that_appears_on_a_lost_node_is_not_ready() {
    let mut cluster = after_losing(&json!({}), &json!({}));
    cluster.start_pod("late", "edge", None);
    cluster.run(0);
    assert!(!cluster.pod_is_ready("late"));
}

#[test]
fn a_kubelet_that_is_heard_from_has_the_last_word_on_its_pods() {
    let mut cluster = after_losing(&json!({}), &json!({}));
    cluster.renew("edge", &json!({}));
    cluster.start_pod("web", "edge", None);
    cluster.run(5);
    assert_eq!((cluster.ready("edge"), cluster.pod_is_ready("web")), ("Unknown", true));
    cluster.report("edge", "False");
    cluster.restart();
    cluster.run(120);
    assert!(cluster.pod_is_ready("web"));
}
