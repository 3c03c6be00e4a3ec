use serde_json::{Value, json};
use yurt_api::{
    keys::{self, AUTONOMY_DURATION},
    kind::NODE,
};
use yurt_autonomy::UNLIMITED_ANNOTATIONS;
use yurt_kubernetes::cached::pod::Outage;
use yurt_runtime::client::ApiError;

use super::cluster::{HELD, ORIGINAL, SiteCluster, annotation, tolerations};

/// A pod as an earlier manager left it.
fn left_with(seconds: [Option<i64>; 2], saved: Option<&str>) -> Value {
    let annotations: Value = Outage::BOTH.into_iter().map(|outage| (outage.annotation(), saved)).collect();
    json!({"metadata": {"annotations": annotations}, "spec": {"tolerations": tolerations(seconds)}})
}

#[test]
fn either_switch_lifts_both_limits_and_saves_the_originals() {
    for (key, value) in [
        (UNLIMITED_ANNOTATIONS[0], "true"),
        (UNLIMITED_ANNOTATIONS[1], "true"),
        (UNLIMITED_ANNOTATIONS[0], " True\r\n"),
    ] {
        let mut cluster = SiteCluster::edge(key, "false");
        assert_eq!(cluster.seconds("n"), ORIGINAL);
        cluster.edit_node("n", &annotation(key, value));
        assert_eq!(cluster.settle().unwrap().len(), 1);
        assert_eq!((cluster.seconds("n"), cluster.saved("n")), (HELD, [Some("300"); 2]));
        cluster.assert_restart_writes_nothing();
    }
}

#[test]
fn a_duration_sets_the_seconds_rounded_up() {
    for (duration, seconds) in
        [("10m", Some(600)), ("500ms", Some(1)), (" 1h ", Some(3600)), ("0", None), ("-1s", None)]
    {
        assert_eq!(SiteCluster::edge(AUTONOMY_DURATION, duration).seconds("n"), [seconds; 2], "{duration}");
    }
}

#[test]
fn a_switch_overrides_the_duration_and_the_first_original_survives() {
    let mut cluster = SiteCluster::edge(AUTONOMY_DURATION, "10m");
    cluster.edit_node("n", &annotation(UNLIMITED_ANNOTATIONS[0], "true"));
    cluster.step();
    assert_eq!((cluster.seconds("n"), cluster.saved("n")), (HELD, [Some("300"); 2]));
}

#[test]
fn the_end_of_autonomy_restores_the_seconds_and_leaves_later_edits_alone() {
    let unlabelled = json!({"metadata": {"labels": {keys::EDGE_WORKER: null}}});
    for (duration, end) in
        [("10m", annotation(AUTONOMY_DURATION, Value::Null)), ("10m", unlabelled.clone()), ("5m", unlabelled)]
    {
        let mut cluster = SiteCluster::edge(AUTONOMY_DURATION, duration);
        cluster.edit_node("n", &end);
        cluster.step();
        assert_eq!((cluster.seconds("n"), cluster.saved("n")), (ORIGINAL, [None; 2]));
        cluster.edit_pod("n", &json!({"spec": {"tolerations": tolerations([Some(5); 2])}}));
        assert!(cluster.step().is_empty());
    }
}

#[test]
fn a_bad_duration_is_reported_and_protects_neither_pods_nor_endpoints() {
    for duration in ["1d", "600", "-x", "1e999h"] {
        let mut cluster = SiteCluster::edge(AUTONOMY_DURATION, duration);
        cluster.mark_silent("n");
        cluster.sync_endpoints();
        assert!(cluster.step().is_empty() && cluster.in_service().is_empty());
        assert_eq!((cluster.seconds("n"), cluster.event_reasons()), (ORIGINAL, vec!["InvalidAutonomy"]));
    }
}

#[test]
fn daemon_pods_mirror_pods_and_pods_of_cloud_nodes_are_not_written() {
    let mut cluster = SiteCluster::edge(UNLIMITED_ANNOTATIONS[0], "true");
    cluster.add_pod("daemon", "n", &json!({"metadata": {"ownerReferences": [{"kind": "DaemonSet"}]}}));
    cluster.add_pod("mirror", "n", &annotation("kubernetes.io/config.mirror", "hash"));
    cluster.add_pod("unscheduled", "", &json!({}));
    cluster.add_node("cloud", &json!({keys::EDGE_WORKER: "false"}));
    cluster.edit_node("cloud", &annotation(UNLIMITED_ANNOTATIONS[0], "true"));
    assert!(cluster.step().is_empty());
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
        let mut cluster = SiteCluster::edge(AUTONOMY_DURATION, duration);
        cluster.add_pod("bound", "n", &pod);
        cluster.assert_restart_writes_nothing();
    }
}

#[test]
fn an_unlimited_toleration_does_not_keep_the_other_from_being_extended() {
    let mut cluster = SiteCluster::edge(AUTONOMY_DURATION, "10m");
    cluster.add_pod("half", "n", &left_with([None, Some(30)], None));
    cluster.step();
    assert_eq!((cluster.seconds("half"), cluster.saved("half")), ([None, Some(600)], [None, Some("30")]));
}

#[test]
fn an_unreadable_original_is_reported_and_shortens_nothing() {
    let mut cluster = SiteCluster::edge(AUTONOMY_DURATION, "");
    cluster.add_pod("odd", "n", &left_with(HELD, Some("5m")));
    assert!(cluster.step().is_empty());
    assert_eq!(cluster.event_reasons(), ["InvalidOriginalToleration"; 2]);
}

#[test]
fn a_nodes_own_autonomy_adds_no_toleration() {
    let mut cluster = SiteCluster::edge(UNLIMITED_ANNOTATIONS[0], "true");
    cluster.add_pod("bare", "n", &json!({"spec": {"tolerations": null}}));
    assert!(cluster.step().is_empty());
}

#[test]
fn a_pod_seen_before_its_node_is_bound_when_the_node_appears() {
    let mut cluster = SiteCluster::new();
    cluster.add_pod("early", "late", &json!({}));
    assert!(cluster.step().is_empty());
    let (labels, annotations) = (json!({keys::EDGE_WORKER: "true"}), json!({UNLIMITED_ANNOTATIONS[0]: "true"}));
    cluster.put(NODE, json!({"metadata": {"name": "late", "labels": labels, "annotations": annotations}}));
    cluster.step();
    assert_eq!(cluster.seconds("early"), HELD);
}

#[test]
fn a_pod_that_cannot_be_written_fails_alone() {
    let mut cluster = SiteCluster::edge(UNLIMITED_ANNOTATIONS[0], "true");
    cluster.refuse(|change| (change.subject.key.name() == "a").then(|| ApiError::new(422, "no")));
    cluster.add_pod("a", "n", &json!({}));
    cluster.add_pod("b", "n", &json!({}));
    cluster.settle_despite_failures().unwrap();
    assert_eq!((cluster.seconds("a"), cluster.seconds("b")), (ORIGINAL, HELD));
}
