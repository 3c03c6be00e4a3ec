use std::time::Duration;

use yurt_api::keys;
use yurt_node_upgrade::testing::simulate;

use super::*;

/// In the order of [`images`].
const NODES: [&str; 5] = ["a-0", "a-1", "b-0", "lab-0", "loose"];
const DEADLINE: Duration = Duration::from_mins(10);

fn under_policy(budget: usize) -> Simulator {
    let mut cluster = Agent::install(&NODES, "v1", budget);
    let waves = json!([{"name": "canary", "pools": ["lab"]}]);
    cluster.follow_policy(DAEMON_SET, SET, json!({"waves": waves, "onFailure": "Rollback"}));
    cluster
}

#[test]
fn a_bad_image_stops_at_the_canary_and_rollback_acts_as_halt() {
    let mut cluster = under_policy(5);
    cluster.set_ready(&pod_key("a-0"), false);
    Agent::edit(&mut cluster, "broken");
    assert_eq!(deletions(&mut cluster), ["lab-0"], "an unavailable pod waits for its wave too");
    cluster.delete(POD, &pod_key("b-0"));
    run_on(&mut cluster);
    cluster.advance(DEADLINE).unwrap();
    assert_eq!(images(&cluster), ["v1", "v1", "broken", "broken", "v1"]);
    let status = cluster.rollout_status();
    assert_eq!((&status["state"], &status["recreatedEarly"]), (&json!("Halted"), &json!(1)));
    assert!(json::text(&status["message"]).contains("Rollback acts as Halt"), "{status}");
    cluster.assert_at_rest();

    Agent::edit(&mut cluster, "v2");
    run_on(&mut cluster);
    assert_eq!(images(&cluster), ["v2"; 5]);
}

#[test]
fn nodes_in_no_pool_go_last_and_an_offline_site_catches_up() {
    let mut cluster = under_policy(5);
    cluster.set_online("b-0", false);
    Agent::edit(&mut cluster, "v2");
    for wave in [&["lab-0"][..], &["a-0", "a-1"], &["loose"], &[]] {
        assert_eq!(deletions(&mut cluster), wave);
        wave.iter().chain(wave).for_each(|node| Agent::step(&mut cluster, node));
    }
    assert_eq!(cluster.rollout_status()["offline"], 1);
    cluster.set_online("b-0", true);
    assert_eq!(deletions(&mut cluster), ["b-0"]);
}

#[test]
fn a_revision_that_silences_its_nodes_stops_after_one_budget() {
    let mut cluster = Agent::install(&NODES, "v1", 2);
    cluster.follow_policy(DAEMON_SET, SET, json!({}));
    Agent::edit(&mut cluster, "v2");
    for node in deletions(&mut cluster) {
        Agent::step(&mut cluster, &node);
        cluster.set_online(&node, false);
    }
    cluster.restart();
    cluster.advance(2 * DEADLINE).unwrap();
    run_on(&mut cluster);
    assert_eq!(images(&cluster), ["v2", "v2", "v1", "v1", "v1"]);
    assert!(json::text(&cluster.rollout_status()["message"]).contains("went silent"));
}

#[test]
fn a_missing_policy_holds_the_upgrade_and_ota_conflicts_with_one() {
    let mut cluster = under_policy(5);
    cluster.annotate(DAEMON_SET, SET, keys::ROLLOUT_POLICY, json!("other"));
    Agent::edit(&mut cluster, "v2");
    for (strategy, reason) in
        [(json!("AdvancedRollingUpdate"), "PolicyMissing"), (json!("OTA"), "Conflict"), (json!(null), "Conflict")]
    {
        cluster.annotate(DAEMON_SET, SET, UPDATE_STRATEGY, strategy);
        assert_eq!(deletions(&mut cluster), [""; 0]);
        assert_eq!(cluster.rollout_status()["reason"], reason);
    }
}

#[test]
fn random_outages_edits_and_restarts_never_break_the_budget_or_the_waves() {
    let moves: usize = (0..30).map(|seed| simulate::<Agent>(seed, true)).sum();
    assert!(moves > 30 * 15, "only {moves} pods were replaced");
}
