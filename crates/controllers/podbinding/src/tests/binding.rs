use serde_json::{Value, json};
use yurt_api::{
    keys::{self, AUTONOMY_DURATION},
    kind::NODE,
};
use yurt_autonomy::UNLIMITED;
use yurt_kubernetes::cached::pod::Outage;
use yurt_runtime::client::ApiError;

use super::fleet::{Fleet, HELD, ORIGINAL, annotation, tolerations};

/// A pod as an earlier manager left it.
fn left_with(seconds: [Option<i64>; 2], saved: Option<&str>) -> Value {
    let annotations: Value = Outage::BOTH.into_iter().map(|outage| (outage.annotation(), saved)).collect();
    json!({"metadata": {"annotations": annotations}, "spec": {"tolerations": tolerations(seconds)}})
}

#[test]
fn either_switch_lifts_both_limits_and_saves_the_originals() {
    for (key, value) in [(UNLIMITED[0], "true"), (UNLIMITED[1], "true"), (UNLIMITED[0], " True\r\n")] {
        let mut fleet = Fleet::edge(key, "false");
        assert_eq!(fleet.seconds("n"), ORIGINAL);
        fleet.edit_node("n", &annotation(key, value));
        assert_eq!(fleet.settle().unwrap().len(), 1);
        assert_eq!((fleet.seconds("n"), fleet.saved("n")), (HELD, [Some("300"); 2]));
        fleet.assert_restart_writes_nothing();
    }
}

#[test]
fn a_duration_sets_the_seconds_rounded_up() {
    for (duration, seconds) in
        [("10m", Some(600)), ("500ms", Some(1)), (" 1h ", Some(3600)), ("0", None), ("-1s", None)]
    {
        assert_eq!(Fleet::edge(AUTONOMY_DURATION, duration).seconds("n"), [seconds; 2], "{duration}");
    }
}

#[test]
fn a_switch_overrides_the_duration_and_the_first_original_survives() {
    let mut fleet = Fleet::edge(AUTONOMY_DURATION, "10m");
    fleet.edit_node("n", &annotation(UNLIMITED[0], "true"));
    fleet.step();
    assert_eq!((fleet.seconds("n"), fleet.saved("n")), (HELD, [Some("300"); 2]));
}

#[test]
fn the_end_of_autonomy_restores_the_seconds_and_leaves_later_edits_alone() {
    let unlabelled = json!({"metadata": {"labels": {keys::EDGE_WORKER: null}}});
    for (duration, end) in
        [("10m", annotation(AUTONOMY_DURATION, Value::Null)), ("10m", unlabelled.clone()), ("5m", unlabelled)]
    {
        let mut fleet = Fleet::edge(AUTONOMY_DURATION, duration);
        fleet.edit_node("n", &end);
        fleet.step();
        assert_eq!((fleet.seconds("n"), fleet.saved("n")), (ORIGINAL, [None; 2]));
        fleet.edit_pod("n", &json!({"spec": {"tolerations": tolerations([Some(5); 2])}}));
        assert!(fleet.step().is_empty());
    }
}

#[test]
fn a_bad_duration_is_reported_and_protects_neither_pods_nor_endpoints() {
    for duration in ["1d", "600", "-x", "1e999h"] {
        let mut fleet = Fleet::edge(AUTONOMY_DURATION, duration);
        fleet.mark_silent("n");
        fleet.sync_endpoints();
        assert!(fleet.step().is_empty() && fleet.in_service().is_empty());
        assert_eq!((fleet.seconds("n"), fleet.event_reasons()), (ORIGINAL, vec!["InvalidAutonomy"]));
    }
}

#[test]
fn daemon_pods_mirror_pods_and_pods_of_cloud_nodes_are_not_written() {
    let mut fleet = Fleet::edge(UNLIMITED[0], "true");
    fleet.add_pod("daemon", "n", &json!({"metadata": {"ownerReferences": [{"kind": "DaemonSet"}]}}));
    fleet.add_pod("mirror", "n", &annotation("kubernetes.io/config.mirror", "hash"));
    fleet.add_pod("unscheduled", "", &json!({}));
    fleet.add_node("cloud", &json!({keys::EDGE_WORKER: "false"}));
    fleet.edit_node("cloud", &annotation(UNLIMITED[0], "true"));
    assert!(fleet.step().is_empty());
}

#[test]
fn a_takeover_writes_no_pod() {
    let cases = [
        ("0", left_with(HELD, Some("300"))),
        ("10m", left_with([Some(600); 2], Some("300"))),
        ("5m", left_with(ORIGINAL, Some("300"))),
        // Upstream restores the seconds and keeps the annotations.
        ("", left_with(ORIGINAL, Some("300"))),
        // Its old releases saved no original.
        ("10m", left_with(HELD, None)),
        ("", left_with(HELD, None)),
    ];
    for (duration, pod) in cases {
        let mut fleet = Fleet::edge(AUTONOMY_DURATION, duration);
        fleet.add_pod("bound", "n", &pod);
        fleet.assert_restart_writes_nothing();
    }
}

#[test]
fn an_unlimited_toleration_does_not_keep_the_other_from_being_extended() {
    let mut fleet = Fleet::edge(AUTONOMY_DURATION, "10m");
    fleet.add_pod("half", "n", &left_with([None, Some(30)], None));
    fleet.step();
    assert_eq!((fleet.seconds("half"), fleet.saved("half")), ([None, Some(600)], [None, Some("30")]));
}

#[test]
fn an_unreadable_original_is_reported_and_shortens_nothing() {
    let mut fleet = Fleet::edge(AUTONOMY_DURATION, "");
    fleet.add_pod("odd", "n", &left_with(HELD, Some("5m")));
    assert!(fleet.step().is_empty());
    assert_eq!(fleet.event_reasons(), ["InvalidOriginalToleration"; 2]);
}

#[test]
fn a_nodes_own_autonomy_adds_no_toleration() {
    let mut fleet = Fleet::edge(UNLIMITED[0], "true");
    fleet.add_pod("bare", "n", &json!({"spec": {"tolerations": null}}));
    assert!(fleet.step().is_empty());
}

#[test]
fn a_pod_seen_before_its_node_is_bound_when_the_node_appears() {
    let mut fleet = Fleet::new();
    fleet.add_pod("early", "late", &json!({}));
    assert!(fleet.step().is_empty());
    let (labels, annotations) = (json!({keys::EDGE_WORKER: "true"}), json!({UNLIMITED[0]: "true"}));
    fleet.put(NODE, json!({"metadata": {"name": "late", "labels": labels, "annotations": annotations}}));
    fleet.step();
    assert_eq!(fleet.seconds("early"), HELD);
}

#[test]
fn a_pod_that_cannot_be_written_fails_alone() {
    let mut fleet = Fleet::edge(UNLIMITED[0], "true");
    fleet.refuse(|change| (change.subject.key.name() == "a").then(|| ApiError::new(422, "no")));
    fleet.add_pod("a", "n", &json!({}));
    fleet.add_pod("b", "n", &json!({}));
    fleet.settle_despite_failures().unwrap();
    assert_eq!((fleet.seconds("a"), fleet.seconds("b")), (ORIGINAL, HELD));
}
