use serde_json::{Value, json};
use yurt_api::{
    keys::{AUTONOMY_DURATION, OVERRIDDEN_PODS},
    kind::{ENDPOINT_SLICE, ENDPOINTS, POD},
};
use yurt_autonomy::UNLIMITED_ANNOTATIONS;

use super::cluster::{SiteCluster, annotation, pod_status};

/// The node `n`, silent. Only the webhooks have acted on that.
fn cut_off(key: &str, value: &str) -> SiteCluster {
    let mut cluster = SiteCluster::edge(key, value);
    cluster.mark_silent("n");
    cluster.sync_endpoints();
    cluster
}

fn record(cluster: &SiteCluster) -> &Value {
    &cluster.get(ENDPOINT_SLICE, "app/web").unwrap()["metadata"]["annotations"][OVERRIDDEN_PODS]
}

#[test]
fn the_pod_of_a_silent_autonomous_node_stays_in_service() {
    let mut cluster = cut_off(UNLIMITED_ANNOTATIONS[0], "true");
    assert_eq!(cluster.in_service(), ["n"]);
    cluster.assert_restart_writes_nothing();
    assert!(cut_off(UNLIMITED_ANNOTATIONS[0], "false").in_service().is_empty());
}

#[test]
fn a_pod_that_was_failing_when_its_node_fell_silent_stays_out() {
    let mut cluster = cut_off(UNLIMITED_ANNOTATIONS[0], "true");
    let crashing = json!([{"ready": false, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]);
    let mut status = pod_status(false, false);
    cluster.add_pod("starting", "n", &status);
    status["status"]["containerStatuses"] = crashing;
    cluster.add_pod("crashing", "n", &status);
    cluster.sync_endpoints();
    cluster.step();
    assert_eq!(cluster.in_service(), ["n"]);
}

#[test]
fn an_unready_pod_on_a_healthy_autonomous_node_gets_no_traffic() {
    for containers_ready in [false, true] {
        let mut cluster = SiteCluster::edge(UNLIMITED_ANNOTATIONS[0], "true");
        cluster.edit_pod("n", &pod_status(containers_ready, false));
        cluster.sync_endpoints();
        assert!(cluster.settle().unwrap().is_empty() && cluster.in_service().is_empty());
    }
}

#[test]
fn a_new_object_is_covered_too() {
    let mut cluster = cut_off(UNLIMITED_ANNOTATIONS[0], "true");
    cluster.delete(ENDPOINTS, "app/web");
    cluster.delete(ENDPOINT_SLICE, "app/web");
    cluster.sync_endpoints();
    assert_eq!(cluster.in_service(), ["n"]);
}

#[test]
fn only_an_entry_for_a_live_pod_is_overridden_and_no_field_is_added() {
    let mut cluster = cut_off(UNLIMITED_ANNOTATIONS[0], "true");
    let unready = json!({"ready": false});
    let mut slice = json!({"metadata": {"name": "other", "namespace": "app"}, "endpoints": [
        {"targetRef": {"kind": "Pod", "name": "n"}, "conditions": unready},
        {"targetRef": {"kind": "Pod", "name": "gone"}, "conditions": unready},
        {"targetRef": {"kind": "Node", "name": "n"}, "conditions": unready},
        {"conditions": unready},
    ]});
    cluster.submit("user", ENDPOINT_SLICE, slice.clone()).unwrap();
    slice["endpoints"][0]["conditions"]["ready"] = true.into();
    assert_eq!(cluster.get(ENDPOINT_SLICE, "app/other").unwrap()["endpoints"], slice["endpoints"]);

    let predecessor = json!({"kind": "Pod", "name": "n", "uid": "00000000-0000-0000-0000-000000000007"});
    for endpoint in [
        json!({"targetRef": predecessor, "conditions": unready}),
        json!({"targetRef": {"kind": "Pod", "name": "n"}, "conditions": {"ready": false, "terminating": true}}),
    ] {
        slice["endpoints"] = json!([endpoint]);
        assert!(cluster.submit("user", ENDPOINT_SLICE, slice.clone()).unwrap().patch.is_empty());
    }
}

#[test]
fn service_ends_with_the_duration_though_nobody_writes() {
    let mut cluster = cut_off(AUTONOMY_DURATION, "1m");
    cluster.run(59);
    assert_eq!(cluster.in_service(), ["n"]);
    cluster.run(1);
    assert!(cluster.in_service().is_empty());
    cluster.sync_endpoints();
    assert!(cluster.in_service().is_empty());
    cluster.assert_restart_writes_nothing();
}

#[test]
fn service_ends_when_autonomy_is_taken_away_and_resumes_when_it_is_given_back() {
    let mut cluster = cut_off(UNLIMITED_ANNOTATIONS[0], "true");
    for (value, pods) in [("false", 0), ("true", 1)] {
        cluster.edit_node("n", &annotation(UNLIMITED_ANNOTATIONS[0], value));
        cluster.step();
        assert_eq!(cluster.in_service().len(), pods);
    }
}

#[test]
fn a_write_that_the_webhook_missed_is_repaired() {
    let mut cluster = SiteCluster::edge(UNLIMITED_ANNOTATIONS[0], "true");
    cluster.webhooks_answer = false;
    cluster.mark_silent("n");
    cluster.sync_endpoints();
    assert!(cluster.in_service().is_empty());
    cluster.restart();
    cluster.step();
    assert_eq!(cluster.in_service(), ["n"]);
}

#[test]
fn a_returned_nodes_pod_stays_in_service_until_its_kubelet_reports_it() {
    for healthy in [true, false] {
        let mut cluster = cut_off(UNLIMITED_ANNOTATIONS[0], "true");
        cluster.link("n");
        cluster.sync_endpoints();
        assert!(cluster.step().is_empty());
        assert_eq!(cluster.in_service(), ["n"]);
        cluster.edit_pod("n", &pod_status(healthy, healthy));
        cluster.sync_endpoints();
        assert_eq!((cluster.in_service().len(), record(&cluster).is_null()), (healthy.into(), healthy));
    }
}

#[test]
fn a_withdrawal_that_crossed_the_pods_recovery_is_undone() {
    let mut cluster = cut_off(AUTONOMY_DURATION, "1s");
    cluster.run(2);
    assert!(cluster.in_service().is_empty());
    // The endpoint controllers saw the pod listed as ready and had nothing to write.
    cluster.link("n");
    cluster.edit_pod("n", &pod_status(true, true));
    cluster.step();
    assert_eq!(cluster.in_service(), ["n"]);
}

#[test]
fn a_service_that_publishes_unready_pods_is_not_fought() {
    let mut cluster = cut_off(AUTONOMY_DURATION, "1s");
    cluster.run(2);
    let mut slice = cluster.get(ENDPOINT_SLICE, "app/web").unwrap().clone();
    slice["endpoints"][0]["conditions"]["ready"] = true.into();
    cluster.submit("endpoint-controller", ENDPOINT_SLICE, slice.clone()).unwrap();
    assert!(cluster.run(10).is_empty());
    assert_eq!(cluster.get(ENDPOINT_SLICE, "app/web").unwrap()["endpoints"], slice["endpoints"]);
}

#[test]
fn the_record_has_a_limit_and_the_override_has_none() {
    let mut cluster = cut_off(UNLIMITED_ANNOTATIONS[0], "true");
    cluster.delete(POD, "app/n");
    (0..300).for_each(|index| cluster.add_pod(&format!("{index:0250}"), "n", &pod_status(true, false)));
    cluster.sync_endpoints();
    assert_eq!(cluster.in_service().len(), 300);
    assert!((60_000..=65_536).contains(&record(&cluster).as_str().unwrap().len()));
}

#[test]
fn a_cache_that_has_not_seen_the_node_fall_silent_loses_no_endpoint() {
    let mut cluster = SiteCluster::edge(UNLIMITED_ANNOTATIONS[0], "true");
    cluster.hang_watches(true);
    cluster.mark_silent("n");
    cluster.sync_endpoints();
    assert_eq!(cluster.in_service(), ["n"]);
}

#[test]
fn a_cache_that_has_not_seen_a_pod_fail_gives_it_no_traffic() {
    let mut cluster = cut_off(UNLIMITED_ANNOTATIONS[0], "true");
    cluster.link("n");
    cluster.edit_pod("n", &pod_status(true, true));
    cluster.step();
    // The endpoint controllers had nothing to write, so the record of the override is still there.
    assert_eq!(record(&cluster), "n");
    cluster.hang_watches(true);
    cluster.edit_pod("n", &pod_status(false, false));
    cluster.sync_endpoints();
    assert!(cluster.in_service().is_empty());
}
