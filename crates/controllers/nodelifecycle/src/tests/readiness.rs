use yurt_api::{
    Record,
    keys::{self, AUTONOMY_DURATION, POOL_AUTONOMY, RELEASED},
    nodepool::NodePool,
};

use super::*;

/// The node `edge` of the pool `site` has these annotations and the pod `web`, and has just been found silent.
fn after_losing(annotations: &Value, pool_annotations: &Value) -> Fleet {
    let mut fleet = Fleet::new(&[], &["live", "edge"]);
    fleet.put(NodePool::KIND, json!({"metadata": {"name": "site", "annotations": pool_annotations}, "spec": {}}));
    let connected =
        json!({"status": {"conditions": [{"type": yurt_autonomy::reasons::SITE_CONNECTED, "status": "True"}]}});
    fleet.patch(NodePool::KIND, "site", &connected).unwrap();
    let labels = json!({keys::EDGE_WORKER: "true", keys::NODE_POOL: "site"});
    fleet.edit("edge", &json!({"metadata": {"labels": labels, "annotations": annotations}}));
    fleet.start_pod("web", "edge", None);
    fleet.silence(&["edge"]);
    fleet.run(40);
    fleet
}

#[test]
fn an_autonomous_node_is_tainted_and_its_pods_stay_ready() {
    let mut fleet = after_losing(&json!({yurt_autonomy::UNLIMITED[0]: "true"}), &json!({}));
    fleet.run(600);
    assert_eq!(fleet.taints("edge"), UNREACHABLE);
    assert!(fleet.pod_is_ready("web"));
    fleet.report("edge", "True");
    fleet.run(0);
    assert_eq!(fleet.taints("edge"), NO_TAINTS);
    assert!(fleet.pod_is_ready("web"));
}

#[test]
fn pods_leave_service_when_autonomy_is_taken_from_a_lost_node() {
    let mut fleet = after_losing(&json!({yurt_autonomy::UNLIMITED[1]: "true"}), &json!({}));
    assert!(fleet.pod_is_ready("web"));
    fleet.edit("edge", &json!({"metadata": {"annotations": null}}));
    fleet.run(0);
    assert!(!fleet.pod_is_ready("web"));
}

#[test]
fn pods_leave_service_when_autonomy_runs_out() {
    let mut fleet = after_losing(&json!({AUTONOMY_DURATION: "2m"}), &json!({}));
    fleet.run(119);
    assert!(fleet.pod_is_ready("web"));
    fleet.run(1);
    assert!(!fleet.pod_is_ready("web"));
}

#[test]
fn a_sites_pods_stay_ready_until_it_releases_the_node_or_stops_being_a_tended_site() {
    let endings: [fn(&mut Fleet); 3] = [
        |fleet| fleet.patch(NodePool::KIND, "site", &json!({"status": null})).unwrap(),
        |fleet| {
            let lost_at = condition(fleet.node("edge"), "Ready")["lastTransitionTime"].clone();
            fleet.edit("edge", &json!({"metadata": {"annotations": {RELEASED: lost_at}}}));
        },
        |fleet| fleet.patch(NodePool::KIND, "site", &json!({"metadata": {"annotations": null}})).unwrap(),
    ];
    for end in endings {
        let mut fleet = after_losing(&json!({}), &json!({POOL_AUTONOMY: yurt_autonomy::SITE}));
        fleet.run(120);
        assert!(fleet.pod_is_ready("web"));
        end(&mut fleet);
        fleet.run(0);
        assert!(!fleet.pod_is_ready("web"));
    }
}

#[test]
fn a_pod_that_appears_on_a_lost_node_is_not_ready() {
    let mut fleet = after_losing(&json!({}), &json!({}));
    fleet.start_pod("late", "edge", None);
    fleet.run(0);
    assert!(!fleet.pod_is_ready("late"));
}

#[test]
fn a_kubelet_that_is_heard_from_has_the_last_word_on_its_pods() {
    let mut fleet = after_losing(&json!({}), &json!({}));
    fleet.renew("edge", &json!({}));
    fleet.start_pod("web", "edge", None);
    fleet.run(5);
    assert_eq!((fleet.ready("edge"), fleet.pod_is_ready("web")), ("Unknown", true));
    fleet.report("edge", "False");
    fleet.restart();
    fleet.run(120);
    assert!(fleet.pod_is_ready("web"));
}
