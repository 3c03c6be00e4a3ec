//! A site that a rollout has completed without, and what later releases and actions do to it.

use yurt_api::keys::ROLLOUT_POLICY;

use super::*;
use crate::fleet::{STARTUP, SiteWrite};

/// The canary, and then the stores `a` and `b`, of which one may fail.
fn two_stores() -> SimulatedFleet {
    two_stores_of(WorkloadKind::Deployments)
}

fn two_stores_of(workload: WorkloadKind) -> SimulatedFleet {
    let mut fleet = rolling_back(SimulatedFleet::running(workload, &["a", "b", "lab"]));
    set_stores_wave(&mut fleet, &json!({"pools": ["a", "b"], "maxFailedPools": 1}));
    fleet
}

/// The images that the pool has been given since the writes were last cleared.
fn images_given<'f>(fleet: &'f SimulatedFleet, pool: &str) -> Vec<&'f str> {
    let given = fleet.writes.iter().filter_map(|write| match write {
        SiteWrite::Update { site, content, .. } if site == pool => Some(content.image.as_str()),
        _ => None,
    });
    given.collect()
}

#[test]
fn an_undo_takes_no_site_forward_to_a_revision_that_it_never_ran() {
    for is_pinned in [false, true] {
        let mut fleet = two_stores();
        fleet.set_bad_hardware("b", true);
        let pin = is_pinned.then(|| fleet.act(&json!({"action": "Pin", "pool": "b"})));
        complete_release(&mut fleet, "app:2");
        complete_release(&mut fleet, "app:3");
        applies(&mut fleet, &json!({"action": "Undo"}));
        if let Some(pin) = pin {
            fleet.delete_action(&pin);
        }
        fleet.run(LONG);
        assert_images_and_state(&fleet, "a=app:2 b=app:1 lab=app:2", "RolledBack/Undone");
    }
}

#[test]
fn an_undo_reaches_a_pool_that_was_leaving_and_is_chosen_again() {
    let mut fleet = two_stores();
    complete_release(&mut fleet, "app:2");
    fleet.set_window_open(false);
    fleet.relabel("b", |pool| pool.selected = false);
    applies(&mut fleet, &json!({"action": "Undo"}));
    fleet.relabel("b", |pool| pool.selected = true);
    fleet.run(STARTUP);
    assert_images_and_state(&fleet, "a=app:1 b=app:1 lab=app:1", "RolledBack/Undone");
}

#[test]
fn a_site_that_was_pinned_to_a_newer_good_revision_does_not_fall_back_when_unpinned() {
    let mut fleet = two_stores();
    fleet.act(&json!({"action": "Pin", "pool": "b"}));
    complete_release(&mut fleet, "app:2");
    fleet.act(&json!({"action": "Pin", "pool": "b", "revision": fleet.rollout()["revision"]}));
    fleet.run(STARTUP);
    release_broken(&mut fleet);
    applies(&mut fleet, &json!({"action": "Unpin", "pool": "b"}));
    fleet.run(LONG);
    assert_images(&fleet, "a=app:2 b=app:2 lab=app:2");
}

#[test]
fn a_pin_keeps_no_outdated_last_good_through_a_time_without_a_policy() {
    for has_failed_before in [false, true] {
        let mut fleet = two_stores();
        if has_failed_before {
            release_broken(&mut fleet);
        }
        fleet.act(&json!({"action": "Pin", "pool": "b"}));
        fleet.annotate(ROLLOUT_POLICY, None);
        fleet.release("app:2");
        fleet.run(STARTUP);
        fleet.annotate(ROLLOUT_POLICY, Some(crate::fleet::POLICY_NAME));
        fleet.release("lab-only");
        fleet.run(LONG);
        assert_images(&fleet, "a=app:2 b=app:1 lab=app:2");
    }
}

#[test]
fn a_site_that_lacks_the_images_of_one_release_is_not_restarted_on_them_by_the_next() {
    for was_offline in [false, true] {
        let mut fleet = two_stores();
        fleet.edit_policy(&json!({"prePull": {"deadline": "1m"}}));
        fleet.set_slow_link("b", true);
        fleet.set_online("b", !was_offline);
        complete_release(&mut fleet, "app:2");
        fleet.release("app:3");
        fleet.set_online("b", true);
        fleet.run(LONG);
        assert_eq!(images_given(&fleet, "b"), [""; 0]);
        fleet.set_slow_link("b", false);
        fleet.run(LONG);
        assert_eq!(images_given(&fleet, "b"), ["app:3"]);
    }
}

#[test]
fn a_change_that_labels_cause_needs_proof_although_its_revision_is_good() {
    let mut fleet = two_stores();
    fleet.edit_policy(&json!({"waves": [{"name": "canary", "pools": ["lab"], "maxFailedPools": 1}]}));
    fleet.edit(|spec| spec.next_image = Some("broken".into()));
    for pool in ["lab", "a"] {
        fleet.relabel(pool, |pool| pool.next = true);
    }
    fleet.run(LONG);
    assert_eq!((images_given(&fleet, "a").len(), fleet.state().as_str()), (0, "RolledBack/Failed"));
}

#[test]
fn a_fix_for_some_sites_can_be_approved_while_the_others_stay_aborted() {
    let mut fleet = two_stores();
    set_stores_wave(&mut fleet, &json!({"pools": ["a", "b"], "approval": "Manual"}));
    fleet.relabel("b", |pool| pool.next = true);
    fleet.release("app:2");
    applies(&mut fleet, &json!({"action": "Abort"}));
    fleet.edit(|spec| spec.next_image = Some("app:3".into()));
    assert_message_names(&fleet, "needs approval");
    applies(&mut fleet, &json!({"action": "Approve", "wave": "stores"}));
    fleet.run(LONG);
    assert_images_and_state(&fleet, "a=app:1 b=app:3 lab=app:1", "RolledBack/Aborted");
}

#[test]
fn a_revert_after_an_abort_lets_no_pause_stop_the_way_back() {
    let mut fleet = lab_and_shop(WorkloadKind::StaticSet);
    fleet.release("app:2");
    fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
    fleet.set_online("lab", false);
    fleet.act(&json!({"action": "Pause"}));
    applies(&mut fleet, &json!({"action": "Abort"}));
    fleet.release("app:1");
    fleet.set_online("lab", true);
    fleet.run(STARTUP);
    assert_images(&fleet, "lab=app:1 shop=app:1");
}

#[test]
fn a_second_undo_takes_no_site_forward_to_a_revision_that_failed_there() {
    for workload in [WorkloadKind::Deployments, WorkloadKind::StaticSet] {
        let mut fleet = two_stores_of(workload);
        fleet.edit(|spec| spec.history_limit = 10);
        fleet.set_bad_hardware("b", true);
        complete_release(&mut fleet, "app:2");
        let second = fleet.rollout()["revision"].clone();
        complete_release(&mut fleet, "app:3");
        complete_release(&mut fleet, "app:4");
        applies(&mut fleet, &json!({"action": "Undo"}));
        applies(&mut fleet, &json!({"action": "Undo", "revision": second}));
        fleet.run(LONG);
        assert_images_and_state(&fleet, "a=app:2 b=app:1 lab=app:2", "RolledBack/Undone");
    }
}

#[test]
fn an_abort_sends_no_site_to_images_that_it_has_not_pulled() {
    let mut fleet =
        with_second_wave(SimulatedFleet::running(WorkloadKind::Deployments, &["a", "b", "lab"]), &["a", "b"]);
    fleet.edit_policy(&json!({"prePull": {}}));
    fleet.set_online("b", false);
    complete_release(&mut fleet, "app:2");
    fleet.release("app:3");
    fleet.set_online("b", true);
    fleet.run_until(|fleet| fleet.site_in("b").has("app:3"));
    applies(&mut fleet, &json!({"action": "Abort"}));
    assert_images(&fleet, "a=app:2 b=app:1 lab=app:2");
}

#[test]
fn a_new_release_does_not_set_back_a_site_that_is_just_catching_up() {
    let mut fleet = two_stores();
    fleet.edit(|spec| spec.tolerant_pool = Some("b".into()));
    fleet.run_until(SimulatedFleet::is_complete);
    fleet.set_online("b", false);
    complete_release(&mut fleet, "app:2");
    fleet.writes.clear();
    fleet.set_online("b", true);
    complete_release(&mut fleet, "app:3");
    assert_eq!(images_given(&fleet, "b"), ["app:2", "app:3"]);
}

#[test]
fn a_site_that_went_silent_while_catching_up_holds_no_change_of_another() {
    let mut fleet = two_stores();
    set_stores_wave(&mut fleet, &json!({"pools": ["a", "b"], "maxConcurrentPools": 1}));
    fleet.set_online("b", false);
    complete_release(&mut fleet, "app:2");
    fleet.set_online("b", true);
    fleet.set_online("b", false);
    fleet.edit(|spec| spec.tolerant_pool = Some("a".into()));
    fleet.writes.clear();
    fleet.run(LONG);
    assert_eq!(images_given(&fleet, "a"), ["app:2"]);
}

#[test]
fn the_urgency_of_a_release_that_was_called_back_takes_no_site_past_a_freeze() {
    let mut fleet = two_stores();
    fleet.set_online("b", false);
    complete_release(&mut fleet, "app:2");
    fleet.freeze_for(3 * LONG);
    fleet.release("app:3");
    applies(&mut fleet, &json!({"action": "Promote", "full": true}));
    applies(&mut fleet, &json!({"action": "Abort"}));
    fleet.set_online("b", true);
    fleet.run(LONG);
    assert_images(&fleet, "a=app:2 b=app:1 lab=app:2");
}

#[test]
fn a_pin_to_a_revision_takes_effect_when_a_leaving_pool_is_chosen_again() {
    let mut fleet = two_stores();
    let first = fleet.rollout()["revision"].clone();
    complete_release(&mut fleet, "app:2");
    fleet.set_window_open(false);
    fleet.relabel("b", |pool| pool.selected = false);
    fleet.act(&json!({"action": "Pin", "pool": "b", "revision": first}));
    fleet.relabel("b", |pool| pool.selected = true);
    assert_images(&fleet, "a=app:2 b=app:1 lab=app:2");
}

#[test]
fn a_tweak_does_not_release_an_image_that_failed_at_a_pool_that_is_gone() {
    let mut fleet = rolling_back(SimulatedFleet::running(WorkloadKind::Deployments, &["a", "b", "lab"]));
    fleet.edit_policy(&json!({"waves": [{"name": "canary", "pools": ["lab", "a"], "maxConcurrentPools": 1}]}));
    release_broken(&mut fleet);
    fleet.remove_pool("a");
    fleet.edit(|spec| spec.tolerant_pool = Some("lab".into()));
    fleet.run(LONG);
    assert_eq!(images_given(&fleet, "lab"), [""; 0]);
}

#[test]
fn no_deadline_runs_and_no_turn_to_pull_is_kept_while_a_typo_leaves_a_pool_unchosen() {
    let mut fleet = two_stores();
    fleet.edit_policy(&json!({"prePull": {"maxConcurrentPools": 1, "deadline": "2m"}}));
    fleet.release("app:2");
    fleet.run_until(|fleet| fleet.site_in("lab").has("app:2"));
    let selector = fleet.spec.selector;
    fleet.edit(|spec| spec.selector = "egde");
    fleet.run(LONG);
    fleet.edit(|spec| (spec.selector, spec.replicas) = (selector, Some(3)));
    assert_eq!((fleet.state().as_str(), fleet.pulling_nodes().len()), ("Progressing/Updating", 1));
    fleet.run_until(SimulatedFleet::is_complete);
}

#[test]
fn a_revert_to_the_last_good_revision_does_not_wait_for_a_site_that_missed_it() {
    for is_tweaked in [false, true] {
        let mut fleet = two_stores();
        if is_tweaked {
            fleet.edit(|spec| spec.tolerant_pool = Some("b".into()));
            fleet.run_until(SimulatedFleet::is_complete);
        } else {
            fleet.edit_policy(&json!({"prePull": {}}));
        }
        fleet.set_online("b", false);
        complete_release(&mut fleet, "app:2");
        release_broken(&mut fleet);
        fleet.release("app:2");
        assert_images_and_state(&fleet, "a=app:2 b=app:1 lab=app:2", "Complete/Complete");
        fleet.set_online("b", true);
        fleet.run(LONG);
        assert_images_and_state(&fleet, "a=app:2 b=app:2 lab=app:2", "Complete/Complete");
    }
}

#[test]
fn a_revert_beside_a_pinned_site_is_not_taken_for_a_change_of_its_labels() {
    let mut fleet = two_stores();
    fleet.act(&json!({"action": "Pin", "pool": "b"}));
    complete_release(&mut fleet, "app:2");
    release_broken(&mut fleet);
    complete_release(&mut fleet, "app:2");
    applies(&mut fleet, &json!({"action": "Undo"}));
}

#[test]
fn a_canary_does_not_soak_while_a_typo_leaves_it_unchosen() {
    let mut fleet = two_stores();
    fleet.release("app:2");
    fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
    let selector = fleet.spec.selector;
    fleet.edit(|spec| spec.selector = "egde");
    fleet.run(LONG);
    fleet.edit(|spec| spec.selector = selector);
    assert_images_and_state(&fleet, "a=app:1 b=app:1 lab=app:2", "Progressing/Soaking");
}

#[test]
fn a_site_that_its_pin_sent_to_a_revision_leaves_that_when_unpinned_after_an_undo() {
    let mut fleet = two_stores_of(WorkloadKind::StaticSet);
    fleet.set_online("b", false);
    complete_release(&mut fleet, "app:2");
    let pin = fleet.act(&json!({"action": "Pin", "pool": "b", "revision": fleet.rollout()["revision"]}));
    applies(&mut fleet, &json!({"action": "Undo"}));
    fleet.set_online("b", true);
    fleet.run(LONG);
    assert_images(&fleet, "a=app:1 b=app:2 lab=app:1");
    fleet.delete_action(&pin);
    fleet.run(LONG);
    assert_images_and_state(&fleet, "a=app:1 b=app:1 lab=app:1", "RolledBack/Undone");
}
