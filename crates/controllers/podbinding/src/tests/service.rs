use serde_json::{Value, json};
use yurt_api::{
    keys::{AUTONOMY_DURATION, OVERRIDDEN_PODS},
    kind::{ENDPOINT_SLICE, ENDPOINTS, POD},
};
use yurt_autonomy::UNLIMITED;

use super::fleet::{Fleet, annotation, pod_status};

/// The node `n`, silent. Only the webhooks have acted on that.
fn cut_off(key: &str, value: &str) -> Fleet {
    let mut fleet = Fleet::edge(key, value);
    fleet.mark_silent("n");
    fleet.sync_endpoints();
    fleet
}

fn record(fleet: &Fleet) -> &Value {
    &fleet.get(ENDPOINT_SLICE, "app/web").unwrap()["metadata"]["annotations"][OVERRIDDEN_PODS]
}

#[test]
fn the_pod_of_a_silent_autonomous_node_stays_in_service() {
    let mut fleet = cut_off(UNLIMITED[0], "true");
    assert_eq!(fleet.in_service(), ["n"]);
    fleet.assert_restart_writes_nothing();
    assert!(cut_off(UNLIMITED[0], "false").in_service().is_empty());
}

#[test]
fn a_pod_that_was_failing_when_its_node_fell_silent_stays_out() {
    let mut fleet = cut_off(UNLIMITED[0], "true");
    let crashing = json!([{"ready": false, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]);
    let mut status = pod_status(false, false);
    fleet.add_pod("starting", "n", &status);
    status["status"]["containerStatuses"] = crashing;
    fleet.add_pod("crashing", "n", &status);
    fleet.sync_endpoints();
    fleet.step();
    assert_eq!(fleet.in_service(), ["n"]);
}

#[test]
fn an_unready_pod_on_a_healthy_autonomous_node_gets_no_traffic() {
    for containers_ready in [false, true] {
        let mut fleet = Fleet::edge(UNLIMITED[0], "true");
        fleet.edit_pod("n", &pod_status(containers_ready, false));
        fleet.sync_endpoints();
        assert!(fleet.settle().unwrap().is_empty() && fleet.in_service().is_empty());
    }
}

#[test]
fn a_new_object_is_covered_too() {
    let mut fleet = cut_off(UNLIMITED[0], "true");
    fleet.delete(ENDPOINTS, "app/web");
    fleet.delete(ENDPOINT_SLICE, "app/web");
    fleet.sync_endpoints();
    assert_eq!(fleet.in_service(), ["n"]);
}

#[test]
fn only_an_entry_for_a_live_pod_is_overridden_and_no_field_is_added() {
    let mut fleet = cut_off(UNLIMITED[0], "true");
    let unready = json!({"ready": false});
    let mut slice = json!({"metadata": {"name": "other", "namespace": "app"}, "endpoints": [
        {"targetRef": {"kind": "Pod", "name": "n"}, "conditions": unready},
        {"targetRef": {"kind": "Pod", "name": "gone"}, "conditions": unready},
        {"targetRef": {"kind": "Node", "name": "n"}, "conditions": unready},
        {"conditions": unready},
    ]});
    fleet.submit("user", ENDPOINT_SLICE, slice.clone()).unwrap();
    slice["endpoints"][0]["conditions"]["ready"] = true.into();
    assert_eq!(fleet.get(ENDPOINT_SLICE, "app/other").unwrap()["endpoints"], slice["endpoints"]);

    let predecessor = json!({"kind": "Pod", "name": "n", "uid": "00000000-0000-0000-0000-000000000007"});
    for endpoint in [
        json!({"targetRef": predecessor, "conditions": unready}),
        json!({"targetRef": {"kind": "Pod", "name": "n"}, "conditions": {"ready": false, "terminating": true}}),
    ] {
        slice["endpoints"] = json!([endpoint]);
        assert!(fleet.submit("user", ENDPOINT_SLICE, slice.clone()).unwrap().patch.is_empty());
    }
}

#[test]
fn service_ends_with_the_duration_though_nobody_writes() {
    let mut fleet = cut_off(AUTONOMY_DURATION, "1m");
    fleet.run(59);
    assert_eq!(fleet.in_service(), ["n"]);
    fleet.run(1);
    assert!(fleet.in_service().is_empty());
    fleet.sync_endpoints();
    assert!(fleet.in_service().is_empty());
    fleet.assert_restart_writes_nothing();
}

#[test]
fn service_ends_when_autonomy_is_taken_away_and_resumes_when_it_is_given_back() {
    let mut fleet = cut_off(UNLIMITED[0], "true");
    for (value, pods) in [("false", 0), ("true", 1)] {
        fleet.edit_node("n", &annotation(UNLIMITED[0], value));
        fleet.step();
        assert_eq!(fleet.in_service().len(), pods);
    }
}

#[test]
fn a_write_that_the_webhook_missed_is_repaired() {
    let mut fleet = Fleet::edge(UNLIMITED[0], "true");
    fleet.webhooks_answer = false;
    fleet.mark_silent("n");
    fleet.sync_endpoints();
    assert!(fleet.in_service().is_empty());
    fleet.restart();
    fleet.step();
    assert_eq!(fleet.in_service(), ["n"]);
}

#[test]
fn a_returned_nodes_pod_stays_in_service_until_its_kubelet_reports_it() {
    for healthy in [true, false] {
        let mut fleet = cut_off(UNLIMITED[0], "true");
        fleet.link("n");
        fleet.sync_endpoints();
        assert!(fleet.step().is_empty());
        assert_eq!(fleet.in_service(), ["n"]);
        fleet.edit_pod("n", &pod_status(healthy, healthy));
        fleet.sync_endpoints();
        assert_eq!((fleet.in_service().len(), record(&fleet).is_null()), (healthy.into(), healthy));
    }
}

#[test]
fn a_withdrawal_that_crossed_the_pods_recovery_is_undone() {
    let mut fleet = cut_off(AUTONOMY_DURATION, "1s");
    fleet.run(2);
    assert!(fleet.in_service().is_empty());
    // The endpoint controllers saw the pod listed as ready and had nothing to write.
    fleet.link("n");
    fleet.edit_pod("n", &pod_status(true, true));
    fleet.step();
    assert_eq!(fleet.in_service(), ["n"]);
}

#[test]
fn a_service_that_publishes_unready_pods_is_not_fought() {
    let mut fleet = cut_off(AUTONOMY_DURATION, "1s");
    fleet.run(2);
    let mut slice = fleet.get(ENDPOINT_SLICE, "app/web").unwrap().clone();
    slice["endpoints"][0]["conditions"]["ready"] = true.into();
    fleet.submit("endpoint-controller", ENDPOINT_SLICE, slice.clone()).unwrap();
    assert!(fleet.run(10).is_empty());
    assert_eq!(fleet.get(ENDPOINT_SLICE, "app/web").unwrap()["endpoints"], slice["endpoints"]);
}

#[test]
fn the_record_has_a_limit_and_the_override_has_none() {
    let mut fleet = cut_off(UNLIMITED[0], "true");
    fleet.delete(POD, "app/n");
    (0..300).for_each(|index| fleet.add_pod(&format!("{index:0250}"), "n", &pod_status(true, false)));
    fleet.sync_endpoints();
    assert_eq!(fleet.in_service().len(), 300);
    assert!((60_000..=65_536).contains(&record(&fleet).as_str().unwrap().len()));
}

#[test]
fn a_cache_that_has_not_seen_the_node_fall_silent_loses_no_endpoint() {
    let mut fleet = Fleet::edge(UNLIMITED[0], "true");
    fleet.hang_watches(true);
    fleet.mark_silent("n");
    fleet.sync_endpoints();
    assert_eq!(fleet.in_service(), ["n"]);
}

#[test]
fn a_cache_that_has_not_seen_a_pod_fail_gives_it_no_traffic() {
    let mut fleet = cut_off(UNLIMITED[0], "true");
    fleet.link("n");
    fleet.edit_pod("n", &pod_status(true, true));
    fleet.step();
    // The endpoint controllers had nothing to write, so the record of the override is still there.
    assert_eq!(record(&fleet), "n");
    fleet.hang_watches(true);
    fleet.edit_pod("n", &pod_status(false, false));
    fleet.sync_endpoints();
    assert!(fleet.in_service().is_empty());
}
