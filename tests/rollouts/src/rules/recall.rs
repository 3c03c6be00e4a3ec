//! Abort, undo and retry, and what the history says of them.

use super::*;
use crate::fleet::{PoolSetup, STARTUP, TICK};

/// Each entry as `image:outcome`, with the actions that it had.
fn history(fleet: &SimulatedFleet) -> Vec<String> {
    let head: Value = serde_json::from_str(text(&fleet.records()[0]["data"]["rollout.json"])).unwrap();
    let entry = |entry: &Value| {
        let actions = items(&entry["actions"]).iter().map(|action| format!(" {}", text(&action["action"])));
        format!("{} {}{}", text(&entry["images"][0]), text(&entry["outcome"]), actions.collect::<String>())
    };
    items(&head["state"]["history"]).iter().map(entry).collect()
}

#[test]
fn abort_goes_back_past_a_pause_and_a_window_and_holds_until_a_retry() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = lab_and_shop(workload);
        fleet.release("app:2");
        fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
        fleet.set_paused(true);
        let pause = fleet.act(&json!({"action": "Pause"}));
        fleet.set_window_open(false);
        let aborted = fleet.rollout_id();
        applies(&mut fleet, &json!({"action": "Abort", "reason": "wrong prices"}));
        fleet.run(STARTUP);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Aborted");
        assert_message_names(&fleet, "operator (wrong prices)");
        assert!(fleet.rollout()["wave"].is_null(), "no wave has failed");

        fleet.set_paused(false);
        fleet.delete_action(&pause);
        fleet.set_window_open(true);
        fleet.lose_records();
        fleet.release("app:1");
        fleet.release("app:2");
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Aborted");

        applies(&mut fleet, &json!({"action": "Retry"}));
        let again = fleet.act(&json!({"action": "Abort", "rollout": aborted}));
        assert_eq!(fleet.phase_of(&again), "Stale");
        fleet.run_until(SimulatedFleet::is_complete);
        assert_images(&fleet, "lab=app:2 shop=app:2");
    }
}

#[test]
fn abort_takes_back_what_a_halt_left_in_place() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = lab_and_shop(workload);
        release_broken(&mut fleet);
        applies(&mut fleet, &json!({"action": "Abort"}));
        fleet.run(STARTUP);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Aborted");
    }
}

#[test]
fn a_tweak_does_not_release_an_aborted_image_even_at_the_site_that_it_changes() {
    for pool in ["lab", "shop"] {
        let mut fleet = lab_and_shop(WorkloadKind::Deployments);
        fleet.release("app:2");
        applies(&mut fleet, &json!({"action": "Abort"}));
        fleet.edit(|spec| spec.tolerant_pool = Some(pool.into()));
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Aborted");
    }
}

#[test]
fn a_daemon_set_says_that_it_cannot_go_back_and_what_to_do() {
    let mut fleet = lab_and_shop(WorkloadKind::DaemonSet);
    complete_release(&mut fleet, "app:2");
    refuses(&mut fleet, &json!({"action": "Undo"}), "kubectl rollout undo");
    fleet.release("app:3");
    fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
    assert!(applies(&mut fleet, &json!({"action": "Abort"})).contains("kubectl rollout undo"));
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:3 shop=app:2", "Halted/Aborted");
    complete_release(&mut fleet, "app:2");
    assert_images(&fleet, "lab=app:2 shop=app:2");
}

#[test]
fn undo_returns_to_the_previous_good_revision_until_a_new_spec() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = rolling_back(lab_and_shop(workload));
        refuses(&mut fleet, &json!({"action": "Undo"}), "no earlier revision");
        complete_release(&mut fleet, "app:2");
        complete_release(&mut fleet, "app:3");
        for replicas in [3, 4, 2] {
            fleet.edit(|spec| spec.replicas = Some(replicas));
            fleet.run(STARTUP);
        }
        refuses(&mut fleet, &json!({"action": "Abort"}), "rollout undo");
        fleet.set_paused(true);
        applies(&mut fleet, &json!({"action": "Undo"}));
        fleet.run(STARTUP);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "RolledBack/Undone");
        refuses(&mut fleet, &json!({"action": "Undo"}), "already been called back");

        fleet.set_paused(false);
        fleet.lose_records();
        fleet.add_pool("new", PoolSetup::default());
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:2 new=app:2 shop=app:2", "RolledBack/Undone");
        // A later failure must not roll back to the revision that was undone.
        release_broken(&mut fleet);
        assert_images(&fleet, "lab=app:2 new=app:2 shop=app:2");
        complete_release(&mut fleet, "app:4");
        applies(&mut fleet, &json!({"action": "Undo"}));
        fleet.run(STARTUP);
        assert_images(&fleet, "lab=app:2 new=app:2 shop=app:2");
    }
}

#[test]
fn reverting_the_spec_after_an_undo_restarts_nothing() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = lab_and_shop(workload);
        complete_release(&mut fleet, "app:2");
        applies(&mut fleet, &json!({"action": "Undo"}));
        fleet.run(STARTUP);
        fleet.writes.clear();
        fleet.release("app:1");
        fleet.run(TICK);
        assert_nothing_moved(&fleet);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "Complete/Complete");
    }
}

#[test]
fn undo_takes_only_a_revision_that_was_good() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::Deployments));
    let first = fleet.rollout()["revision"].clone();
    release_broken(&mut fleet);
    let broken = fleet.rollout()["revision"].clone();
    complete_release(&mut fleet, "app:2");
    refuses(&mut fleet, &json!({"action": "Undo", "revision": broken}), "not seen to be good");
    fleet.release("app:3");
    refuses(&mut fleet, &json!({"action": "Undo"}), "rollout abort");
    applies(&mut fleet, &json!({"action": "Undo", "revision": first}));
    fleet.run(STARTUP);
    assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Undone");
}

/// Two revisions with a tweak for `channel=next` have completed. Returns the name of the first.
fn with_two_tweaked_revisions(fleet: &mut SimulatedFleet) -> Value {
    let mut complete = |image: &str, next: &str| {
        fleet.edit(|spec| (spec.image, spec.next_image) = (image.into(), Some(next.into())));
        fleet.run_until(SimulatedFleet::is_complete);
        fleet.rollout()["revision"].clone()
    };
    let first = complete("app:2", "next:2");
    complete("app:3", "next:3");
    first
}

fn move_to_next_channel(fleet: &mut SimulatedFleet, pool: &str) {
    fleet.relabel(pool, |pool| pool.next = true);
    fleet.run_until(SimulatedFleet::is_complete);
}

#[test]
fn going_back_gives_a_relabelled_site_what_it_had_and_not_a_tweak_that_no_site_ran() {
    let (undo, pin) = (json!({"action": "Undo"}), json!({"action": "Pin", "pool": "shop"}));
    for (mut action, images) in [(undo, "lab=app:2 shop=app:2"), (pin, "lab=app:3 shop=app:2")] {
        let mut fleet = lab_and_shop(WorkloadKind::Deployments);
        action["revision"] = with_two_tweaked_revisions(&mut fleet);
        move_to_next_channel(&mut fleet, "shop");
        assert_images(&fleet, "lab=app:3 shop=next:3");
        fleet.act(&action);
        fleet.run(LONG);
        assert_images(&fleet, images);
    }
}

#[test]
fn going_back_gives_a_relabelled_site_its_new_tweak_if_another_site_ran_that() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    move_to_next_channel(&mut fleet, "lab");
    let revision = with_two_tweaked_revisions(&mut fleet);
    move_to_next_channel(&mut fleet, "shop");
    applies(&mut fleet, &json!({"action": "Undo", "revision": revision}));
    fleet.run(STARTUP);
    assert_images_and_state(&fleet, "lab=next:2 shop=next:2", "RolledBack/Undone");
}

#[test]
fn an_undo_after_one_pool_was_relabelled_sends_the_fleet_back_only_if_it_names_the_revision() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    let revision = with_two_tweaked_revisions(&mut fleet);
    move_to_next_channel(&mut fleet, "shop");
    fleet.edit(|spec| spec.replicas = Some(3));
    fleet.run(STARTUP);
    refuses(&mut fleet, &json!({"action": "Undo"}), "such as shop");
    fleet.lose_records();
    refuses(&mut fleet, &json!({"action": "Undo"}), &format!("give --to {}", text(&revision)));
    assert_images(&fleet, "lab=app:3 shop=next:3");

    complete_release(&mut fleet, "app:4");
    applies(&mut fleet, &json!({"action": "Undo"}));
    fleet.run(STARTUP);
    assert_images(&fleet, "lab=app:3 shop=next:3");
}

#[test]
fn a_retry_that_is_created_again_does_nothing() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::Deployments));
    refuses(&mut fleet, &json!({"action": "Retry"}), "nothing has failed");
    release_broken(&mut fleet);
    refuses(&mut fleet, &json!({"action": "Retry", "pool": "shop"}), "without --pool");
    let retry = json!({"action": "Retry", "rollout": fleet.rollout_id()});
    fleet.act_as("from-git", &retry);
    fleet.run(LONG);
    fleet.writes.clear();
    fleet.delete_action("from-git");
    fleet.act_as("from-git", &retry);
    assert_eq!(fleet.phase_of("from-git"), "Stale");
    assert_nothing_moved(&fleet);
}

#[test]
fn the_history_has_each_attempt_with_its_outcome_and_actions() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::Deployments));
    release_broken(&mut fleet);
    fleet.release("app:2");
    fleet.release("app:3");
    applies(&mut fleet, &json!({"action": "Abort"}));
    applies(&mut fleet, &json!({"action": "Retry"}));
    fleet.run_until(SimulatedFleet::is_complete);
    fleet.edit(|spec| spec.replicas = Some(3));
    complete_release(&mut fleet, "app:4");
    applies(&mut fleet, &json!({"action": "Undo"}));
    let expected = [
        "app:1 Complete",
        "broken RolledBack",
        "app:2 Superseded",
        "app:3 Aborted abort",
        "app:3 Complete retry",
        "app:4 Undone undo",
    ];
    assert_eq!(history(&fleet), expected);
}

#[test]
fn taking_a_tweak_away_does_not_release_an_aborted_image() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.edit(|spec| (spec.image, spec.tolerant_pool) = ("app:2".into(), Some("lab".into())));
    applies(&mut fleet, &json!({"action": "Abort"}));
    fleet.edit(|spec| spec.tolerant_pool = None);
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Aborted");
}

#[test]
fn a_retry_straight_after_an_undo_restarts_no_static_pod() {
    let mut fleet = lab_and_shop(WorkloadKind::StaticSet);
    complete_release(&mut fleet, "app:2");
    applies(&mut fleet, &json!({"action": "Undo"}));
    applies(&mut fleet, &json!({"action": "Retry"}));
    fleet.run(TICK);
    assert_images(&fleet, "lab=app:2 shop=app:2");
    fleet.writes.clear();
    fleet.run_until(SimulatedFleet::is_complete);
    assert_nothing_moved(&fleet);
}

#[test]
fn a_rollback_is_not_over_while_a_site_whose_spec_was_reverted_still_runs_the_change() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.relabel("shop", |pool| pool.next = true);
    fleet.edit(|spec| (spec.image, spec.next_image) = ("app:2".into(), Some("app:3".into())));
    fleet.run(STARTUP);
    applies(&mut fleet, &json!({"action": "Abort"}));
    fleet.release("app:1");
    assert_eq!(fleet.state(), "Halted/Aborted");
    fleet.run(STARTUP);
    assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Aborted");
}

#[test]
fn a_site_can_still_go_back_after_a_typo_in_the_selector_and_further_edits() {
    let mut fleet = with_second_wave(lab_and_shop(WorkloadKind::Deployments), &["shop"]);
    let pin = fleet.act(&json!({"action": "Pin", "pool": "shop"}));
    complete_release(&mut fleet, "app:2");
    complete_release(&mut fleet, "app:3");
    fleet.release("app:4");
    fleet.delete_action(&pin);
    fleet.run_until(|fleet| fleet.site_in("shop").has("app:4"));
    let selector = fleet.spec.selector;
    for image in ["app:5", "app:6", "app:7"] {
        fleet.edit(|spec| (spec.selector, spec.image) = ("egde", image.into()));
    }
    fleet.edit(|spec| (spec.selector, spec.image) = (selector, "app:4".into()));
    applies(&mut fleet, &json!({"action": "Abort"}));
    assert_images(&fleet, "lab=app:3 shop=app:1");
}

#[test]
fn a_second_abort_calls_back_a_change_that_began_beside_the_first() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.relabel("lab", |pool| pool.next = true);
    fleet.release("app:2");
    applies(&mut fleet, &json!({"action": "Abort"}));
    fleet.edit(|spec| spec.next_image = Some("app:3".into()));
    fleet.run(STARTUP);
    assert_images(&fleet, "lab=app:3 shop=app:1");
    applies(&mut fleet, &json!({"action": "Abort"}));
    assert_images(&fleet, "lab=app:1 shop=app:1");
}

#[test]
fn an_undo_never_goes_forward_to_a_revision_that_an_earlier_undo_passed_over() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.edit(|spec| spec.history_limit = 10);
    let first = fleet.rollout()["revision"].clone();
    complete_release(&mut fleet, "app:2");
    complete_release(&mut fleet, "app:3");
    applies(&mut fleet, &json!({"action": "Undo", "revision": first}));
    complete_release(&mut fleet, "app:1");
    refuses(&mut fleet, &json!({"action": "Undo"}), "no earlier revision");
}

#[test]
fn a_revision_that_has_been_pruned_is_no_longer_offered_as_good() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    let first = fleet.rollout()["revision"].clone();
    let is_offered =
        |fleet: &SimulatedFleet| text(&fleet.object()["status"]["rolloutCheckpoint"]).contains(text(&first));
    complete_release(&mut fleet, "app:2");
    assert!(is_offered(&fleet));
    complete_release(&mut fleet, "app:3");
    assert!(!is_offered(&fleet));
}

#[test]
fn a_change_that_fails_beside_an_abort_follows_the_policy_until_it_is_aborted_too() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.relabel("lab", |pool| pool.next = true);
    fleet.release("app:2");
    applies(&mut fleet, &json!({"action": "Abort"}));
    fleet.edit(|spec| spec.next_image = Some("broken".into()));
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=broken shop=app:1", "Halted/Failed");
    applies(&mut fleet, &json!({"action": "Abort"}));
    assert_images(&fleet, "lab=app:1 shop=app:1");
}

#[test]
fn an_abort_counts_once_among_those_remembered_however_much_the_sites_differ() {
    let mut fleet = SimulatedFleet::running(WorkloadKind::Deployments, &["a", "b", "lab"]);
    fleet.relabel("a", |pool| pool.next = true);
    let release = |fleet: &mut SimulatedFleet, number: u32| {
        let images = (format!("app:{number}"), Some(format!("next:{number}")));
        fleet.edit(|spec| ((spec.image, spec.next_image), spec.tolerant_pool) = (images, Some("b".into())));
    };
    for number in 2..18 {
        release(&mut fleet, number);
        applies(&mut fleet, &json!({"action": "Abort"}));
    }
    release(&mut fleet, 2);
    fleet.run(LONG);
    assert_images_and_state(&fleet, "a=app:1 b=app:1 lab=app:1", "RolledBack/Aborted");
}
