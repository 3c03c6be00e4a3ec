use std::time::Duration;

use yurt_api::kind::NODE;
use yurt_node_upgrade::testing::simulate;
use yurt_runtime::client::ApiError;

use super::*;

const TEN: [&str; 10] = ["n0", "n1", "n2", "n3", "n4", "n5", "n6", "n7", "n8", "n9"];
const NONE: [&str; 0] = [];

#[test]
fn a_node_between_pods_keeps_its_share_of_the_budget_through_edits_and_restarts() {
    let mut cluster = Agent::install(&TEN, "v1", 2);
    Agent::edit(&mut cluster, "v2");
    assert_eq!(deletions(&mut cluster), ["n0", "n1"]);
    assert_eq!(cluster.told("SuccessfulDelete"), ["Deleted pod: agent-n0", "Deleted pod: agent-n1"]);
    cluster.restart();
    assert_eq!(deletions(&mut cluster), NONE);

    Agent::step(&mut cluster, "n0");
    Agent::edit(&mut cluster, "v3");
    assert_eq!(deletions(&mut cluster), ["n0"], "only the pod that never became available");
    assert_eq!(cluster.waits().next().unwrap().1, "the budget of 2 is used by n0, n1");
    run_on(&mut cluster);
    assert_eq!(images(&cluster), ["v3"; 10]);
    cluster.assert_at_rest();
}

#[test]
fn an_offline_node_blocks_nothing_and_catches_up_when_it_returns() {
    let mut cluster = Agent::install(&TEN[..3], "v1", 1);
    cluster.set_online("n0", false);
    cluster.set_ready(&pod_key("n0"), false);
    Agent::edit(&mut cluster, "v2");
    run_on(&mut cluster);
    assert_eq!(images(&cluster), ["v1", "v2", "v2"]);
    cluster.set_online("n0", true);
    assert_eq!(deletions(&mut cluster), ["n0"]);
}

#[test]
fn a_revision_that_cannot_be_read_stops_no_other_daemon_set() {
    let mut cluster = Agent::install(&TEN[..3], "v1", 1);
    let data = (0..130).fold(json!(0), |inner, _| json!([inner]));
    let metadata = json!({"namespace": "default", "name": "deep"});
    cluster.put(yurt_api::kind::CONTROLLER_REVISION, json!({"metadata": metadata, "revision": 1, "data": data}));
    Agent::edit(&mut cluster, "v2");
    assert_eq!(deletions(&mut cluster), ["n0"]);
}

#[test]
fn a_returning_site_does_not_lose_all_its_pods_at_once() {
    let mut cluster = Agent::install(&TEN[..3], "v1", 1);
    for node in &TEN[..3] {
        cluster.set_online(node, false);
        cluster.set_ready(&pod_key(node), false);
        cluster.set_condition(POD, &pod_key(node), json!({"type": "ContainersReady", "status": "True"}));
    }
    Agent::edit(&mut cluster, "v2");
    cluster.advance(Duration::from_mins(1)).unwrap();
    TEN[..3].iter().for_each(|node| cluster.set_online(node, true));
    assert_eq!(deletions(&mut cluster), ["n0"]);
}

#[test]
fn an_unavailable_outdated_pod_goes_at_once_and_uses_budget() {
    let mut cluster = Agent::install(&TEN[..4], "v1", 1);
    cluster.set_ready(&pod_key("n2"), false);
    cluster.set_ready(&pod_key("n3"), false);
    Agent::edit(&mut cluster, "v2");
    assert_eq!(deletions(&mut cluster), ["n2", "n3"]);
}

#[test]
fn a_new_pod_must_stay_ready_for_min_ready_seconds() {
    let mut cluster = Agent::install(&TEN[..2], "v1", 1);
    cluster.advance(Duration::from_mins(1)).unwrap();
    cluster.patch(DAEMON_SET, SET, &json!({"spec": {"minReadySeconds": 30}})).unwrap();
    Agent::edit(&mut cluster, "v2");
    run_on(&mut cluster);
    assert!(cluster.advance(Duration::from_secs(29)).unwrap().is_empty());
    assert_eq!(described(&cluster.advance(Duration::from_secs(1)).unwrap()), ["delete Pod edge/agent-n1"]);
}

#[test]
fn annotations_are_read_as_users_type_them() {
    for (strategy, budget, deleted) in [
        ("advancedrollingupdate", json!(null), 1),
        (" AdvancedRollingUpdate\r\n", json!("0%"), 1),
        ("AUTO", json!(" 25% "), 3),
        ("Auto", json!("4"), 4),
    ] {
        let mut cluster = unseen(&TEN, "v1", &json!({UPDATE_STRATEGY: strategy}));
        cluster.annotate(DAEMON_SET, SET, MAX_UNAVAILABLE, budget);
        cluster.settle().unwrap();
        Agent::edit(&mut cluster, "v2");
        cluster.restart();
        assert_eq!(deletions(&mut cluster).len(), deleted, "{strategy:?}");
    }
}

#[test]
fn a_mistake_in_the_settings_is_named_and_deletes_nothing() {
    for (patch, reason, cure) in [
        (
            json!({"metadata": {"annotations": {MAX_UNAVAILABLE: "-1"}}}),
            "InvalidMaxUnavailable",
            "a percentage such as 10%",
        ),
        (json!({"metadata": {"annotations": {UPDATE_STRATEGY: "Rolling"}}}), "InvalidUpdateStrategy", "or OTA"),
        (json!({"spec": {"updateStrategy": {"type": "RollingUpdate"}}}), "InvalidUpdateStrategy", "OnDelete"),
    ] {
        let mut cluster = Agent::install(&TEN[..2], "v1", 1);
        cluster.patch(DAEMON_SET, SET, &patch).unwrap();
        Agent::edit(&mut cluster, "v2");
        assert_eq!(deletions(&mut cluster), NONE);
        assert!(cluster.told(reason)[0].contains(cure), "{:?}", cluster.events());
    }
}

#[test]
fn nothing_is_deleted_until_kubernetes_has_seen_the_template() {
    let mut cluster = Agent::install(&TEN[..2], "v1", 2);
    store_image(&mut cluster, "v2");
    assert_eq!(deletions(&mut cluster), NONE);
    let observe = |generation: &Value| json!({"status": {"observedGeneration": generation}});
    cluster.patch(DAEMON_SET, SET, &observe(&json!(1))).unwrap();
    record_revision(&mut cluster);
    assert_eq!(deletions(&mut cluster), NONE);
    let patch = observe(&cluster.get(DAEMON_SET, SET).unwrap()["metadata"]["generation"]);
    cluster.patch(DAEMON_SET, SET, &patch).unwrap();
    assert_eq!(deletions(&mut cluster), ["n0", "n1"]);
}

#[test]
fn a_revert_spares_the_pods_that_never_left_the_template() {
    let mut cluster = Agent::install(&TEN[..3], "v1", 1);
    Agent::edit(&mut cluster, "broken");
    run_on(&mut cluster);
    Agent::edit(&mut cluster, "v1");
    assert_eq!(deletions(&mut cluster), ["n0"]);
    Agent::step(&mut cluster, "n0");
    Agent::step(&mut cluster, "n0");
    assert_eq!(deletions(&mut cluster), NONE);
}

#[test]
fn a_pod_stays_if_its_node_is_gone_or_would_get_no_other() {
    let mut cluster = Agent::install(&TEN[..3], "v1", 1);
    cluster.delete(NODE, "n0");
    cluster.patch(NODE, "n1", &json!({"spec": {"taints": [{"key": "sealed", "effect": "NoSchedule"}]}})).unwrap();
    Agent::edit(&mut cluster, "v2");
    assert_eq!(deletions(&mut cluster), ["n2"]);
}

#[test]
fn a_refused_deletion_is_reported() {
    let mut cluster = Agent::install(&TEN[..2], "v1", 1);
    cluster.refuse(|_| Some(ApiError::new(403, "a policy forbids it")));
    Agent::edit(&mut cluster, "v2");
    cluster.settle_despite_failures().unwrap();
    assert_eq!(cluster.told("FailedDelete"), ["cannot delete Pod edge/agent-n0: a policy forbids it"]);
}

#[test]
fn pods_that_upstream_left_outdated_under_auto_wait_for_an_edit_or_an_opt_in() {
    for release in [
        |cluster: &mut Simulator| Agent::edit(cluster, "v3"),
        |cluster: &mut Simulator| cluster.annotate(DAEMON_SET, SET, UPDATE_STRATEGY, json!("AdvancedRollingUpdate")),
    ] {
        let mut cluster = unseen(&TEN[..2], "v1", &json!({UPDATE_STRATEGY: "Auto"}));
        Agent::edit(&mut cluster, "v2");
        cluster.restart();
        assert_eq!(deletions(&mut cluster), NONE);
        assert_eq!(cluster.told("UpgradeNotStarted").len(), 1);
        cluster.assert_at_rest();
        release(&mut cluster);
        assert_eq!(deletions(&mut cluster), ["n0"]);
    }
}

#[test]
fn asking_for_auto_now_starts_an_upgrade_that_was_due() {
    let mut cluster = unseen(&TEN[..2], "v1", &json!({}));
    Agent::edit(&mut cluster, "v2");
    cluster.restart();
    assert_eq!(deletions(&mut cluster), NONE);
    cluster.annotate(DAEMON_SET, SET, UPDATE_STRATEGY, json!("Auto"));
    assert_eq!(deletions(&mut cluster), ["n0"]);
}

#[test]
fn random_outages_edits_and_restarts_never_break_the_budget() {
    let moves: usize = (0..20).map(|seed| simulate::<Agent>(seed, false)).sum();
    assert!(moves > 20 * 20, "only {moves} pods were replaced");
}
