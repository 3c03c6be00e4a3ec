use serde_json::{Value, json};
use yurt_api::rolloutpolicy::RolloutState;

use super::{SiteHealth, TestFleet, TestSite};
use crate::WorkloadLayout;

fn canary_then_stores(on_failure: &str) -> Value {
    json!({"onFailure": on_failure, "waves": [
        {"name": "canary", "pools": ["lab"], "soak": "5m"},
        {"name": "stores", "pools": ["s1", "s2", "s3"], "maxConcurrentPools": "34%"},
    ]})
}

fn five_sites(on_failure: &str) -> TestFleet {
    TestFleet::new(canary_then_stores(on_failure), &["lab", "s1", "s2", "s3", "depot"])
}

/// Takes `revision` through the canary, and returns the first moves of the next wave.
fn past_canary(fleet: &mut TestFleet, revision: &str) -> String {
    assert_eq!(fleet.edit(revision), format!("lab={revision}"));
    assert_eq!(fleet.heal(), "");
    fleet.after_minutes(5)
}

#[test]
fn waves_go_in_order_within_their_budget_after_the_soak() {
    let mut fleet = five_sites("Halt");
    assert_eq!(fleet.edit("b"), "lab=b");
    assert_eq!((fleet.heal(), fleet.after_minutes(4)), (String::new(), String::new()));
    assert_eq!((fleet.status.reason.as_str(), fleet.status.updated, fleet.status.waiting), ("Soaking", 1, 4));
    assert_eq!(fleet.after_minutes(1), "s1=b s2=b");
    assert_eq!([fleet.step(), fleet.heal(), fleet.heal(), fleet.heal()], ["", "s3=b", "depot=b", ""]);
    assert_eq!((fleet.status.state, fleet.status.last_good_revision.as_str()), (RolloutState::Complete, "b"));
}

#[test]
fn a_failure_sticks_until_a_new_revision_or_a_retry() {
    let mut fleet = five_sites("Halt");
    fleet.edit("b");
    assert_eq!(fleet.after_minutes(10), "");
    assert_eq!((fleet.status.state, fleet.status.failed), (RolloutState::Halted, 1));
    assert_eq!([fleet.heal(), fleet.after_minutes(60)], ["", ""]);
    fleet.attempt = "2";
    assert_eq!([fleet.step(), fleet.after_minutes(5)], ["", "s1=b s2=b"], "the canary soaks again first");
    fleet.after_minutes(10);
    assert_eq!((fleet.status.state, fleet.edit("c")), (RolloutState::Halted, "lab=c".into()));
}

#[test]
fn a_change_of_replicas_does_not_clear_a_failure() {
    let mut fleet = five_sites("Rollback");
    fleet.edit("b");
    assert_eq!([fleet.after_minutes(10), fleet.edit("b+1")], ["lab=a", ""]);
    assert_eq!((fleet.status.state, fleet.status.reason.as_str()), (RolloutState::Halted, "RollingBack"));
    fleet.heal();
    assert_eq!(fleet.status.state, RolloutState::RolledBack);
}

#[test]
fn rollback_returns_every_updated_pool_even_a_silent_one() {
    let mut fleet = five_sites("Rollback");
    past_canary(&mut fleet, "b");
    fleet.set_online("s1", false);
    assert_eq!([fleet.after_minutes(10), fleet.heal(), fleet.after_minutes(60)], ["lab=a s1=a s2=a", "", ""]);
}

#[test]
fn an_offline_pool_uses_no_budget_and_catches_up() {
    let mut fleet = five_sites("Halt");
    fleet.set_online("s1", false);
    assert_eq!([past_canary(&mut fleet, "b"), fleet.heal(), fleet.heal()], ["s2=b s3=b", "depot=b", ""]);
    assert_eq!((fleet.status.state, fleet.status.offline), (RolloutState::Complete, 1));
    assert_eq!(fleet.edit("c"), "lab=c");
    assert_eq!(fleet.set_online("s1", true), "s1=b", "its wave is cleared for b, and not yet for c");
}

#[test]
fn a_pool_does_not_catch_up_with_a_revision_that_was_given_up() {
    let mut fleet = five_sites("Halt");
    fleet.set_online("s1", false);
    past_canary(&mut fleet, "b");
    assert_eq!([fleet.heal(), fleet.edit("c"), fleet.set_online("s1", true)], ["depot=b", "lab=c", ""]);
}

#[test]
fn a_wave_that_is_wholly_offline_holds_the_rollout() {
    let mut fleet = five_sites("Halt");
    fleet.set_online("lab", false);
    assert_eq!([fleet.edit("b"), fleet.after_minutes(600)], ["", ""]);
    assert_eq!((fleet.status.state, fleet.status.reason.as_str()), (RolloutState::Waiting, "WaveOffline"));
    assert_eq!(fleet.set_online("lab", true), "lab=b");
}

#[test]
fn silence_after_the_update_began_keeps_the_budget_and_fails() {
    let mut fleet = five_sites("Halt");
    past_canary(&mut fleet, "b");
    assert_eq!([fleet.set_online("s1", false), fleet.set_online("s2", false), fleet.heal()], ["", "", ""]);
    assert_eq!(fleet.after_minutes(10), "");
    assert!(fleet.status.message.starts_with("pool s1 failed: it went silent"), "{}", fleet.status.message);
}

#[test]
fn a_pool_that_flaps_through_its_soak_fails_in_the_end() {
    let mut fleet = five_sites("Halt");
    fleet.edit("b");
    fleet.heal();
    for _ in 0..3 {
        let moves = [fleet.after_minutes(4), fleet.set_online("lab", false), fleet.after_minutes(4)];
        assert_eq!(moves.concat() + &fleet.set_online("lab", true), "");
    }
    assert_eq!(fleet.status.state, RolloutState::Halted);
}

#[test]
fn a_new_pool_gets_last_good_and_a_first_install_is_not_held() {
    let mut fleet = five_sites("Halt");
    fleet.edit("b");
    fleet
        .members
        .insert("new".into(), TestSite { pool: "new".into(), online: false, runs: None, health: SiteHealth::NotReady });
    assert_eq!(fleet.step(), "new=a");

    fleet.record = None;
    fleet.policy = None;
    fleet.members.values_mut().for_each(|member| member.runs = None);
    assert_eq!(fleet.step(), "depot=b lab=b new=b s1=b s2=b s3=b");
    assert_eq!((fleet.edit("c"), fleet.status.state), (String::new(), RolloutState::Blocked));
}

#[test]
fn a_pause_starts_nothing() {
    let mut fleet = TestFleet::new(json!({"paused": true}), &["lab"]);
    assert_eq!((fleet.edit("b"), fleet.status.reason.as_str()), (String::new(), "Paused"));
    fleet.policy = Some(super::policy(json!({})));
    assert_eq!(fleet.step(), "lab=b");
}

#[test]
fn nodes_go_pool_by_pool_and_those_in_no_pool_go_last() {
    let spec = json!({"waves": [{"name": "all", "pools": ["p", "q"], "maxConcurrentPools": 1}]});
    let mut fleet = TestFleet::new(spec, &["/free", "p/1", "p/2", "p/dark", "q/1", "r/1"]);
    fleet.at_once = 1;
    fleet.set_online("p/dark", false);
    let moves = [fleet.edit("b"), fleet.heal(), fleet.step(), fleet.heal(), fleet.heal(), fleet.heal(), fleet.heal()];
    assert_eq!(moves, ["p/1=b", "p/2=b", "", "q/1=b", "r/1=b", "/free=b", ""]);
    assert_eq!((fleet.status.state, fleet.set_online("p/dark", true)), (RolloutState::Complete, "p/dark=b".into()));
}

#[test]
fn with_one_template_rollback_halts_and_early_pods_are_counted() {
    let mut fleet = TestFleet::new(canary_then_stores("Rollback"), &["lab/1", "s1/1", "s1/2"]);
    fleet.layout = WorkloadLayout::DaemonPods;
    fleet.edit("b");
    fleet.carry_out("s1/2", "b");
    fleet.member("lab/1").health = SiteHealth::Failed("its worker exited");
    assert_eq!(
        (fleet.step(), fleet.status.state, fleet.status.recreated_early),
        (String::new(), RolloutState::Halted, Some(1))
    );
    assert!(fleet.status.message.starts_with("node lab/1 failed: its worker exited. Rollback acts as Halt"));
}
