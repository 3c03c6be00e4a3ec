//! Pauses and pins.

use yurt_api::keys::ROLLOUT_POLICY;

use super::*;
use crate::fleet::{STARTUP, TICK};

#[test]
fn a_pause_lasts_across_revisions_and_a_lost_record_until_it_is_lifted() {
    for workload in WorkloadKind::ALL {
        let mut fleet = lab_and_shop(workload);
        refuses(&mut fleet, &json!({"action": "Resume"}), "not paused");
        let pause = fleet.act(&json!({"action": "Pause", "reason": "audit"}));
        fleet.release("app:2");
        fleet.lose_records();
        fleet.release("app:3");
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "Waiting/Paused");
        assert_message_names(&fleet, "audit");
        assert_eq!(fleet.phase_of(&pause), "InForce");
        applies(&mut fleet, &json!({"action": "Resume"}));
        assert_eq!(fleet.phase_of(&pause), "Ended");
        fleet.run_until(SimulatedFleet::is_complete);
    }
}

#[test]
fn a_resume_that_is_created_again_lifts_no_later_pause() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.act(&json!({"action": "Pause"}));
    fleet.wait(TICK);
    fleet.act_as("from-git", &json!({"action": "Resume"}));
    fleet.delete_action("from-git");
    let pause = fleet.act(&json!({"action": "Pause"}));
    fleet.wait(TICK);
    fleet.act_as("from-git", &json!({"action": "Resume"}));
    assert_eq!((fleet.phase_of("from-git"), fleet.phase_of(&pause)), ("Stale", "InForce"));
}

#[test]
fn a_resume_straight_after_a_pause_lifts_it() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    let pause = fleet.act(&json!({"action": "Pause"}));
    applies(&mut fleet, &json!({"action": "Resume"}));
    assert_eq!(fleet.phase_of(&pause), "Ended");
}

#[test]
fn a_pinned_site_holds_back_neither_a_wave_nor_ready_and_catches_up_when_unpinned() {
    for workload in WorkloadKind::ALL {
        let mut fleet = SimulatedFleet::running(workload, &["depot", "lab", "shop"]);
        let revision = fleet.rollout()["revision"].clone();
        let pin = fleet.act(&json!({"action": "Pin", "pool": "Shop"}));
        assert_eq!(fleet.rollout()["revision"], revision);
        for image in ["app:2", "app:3", "app:4"] {
            complete_release(&mut fleet, image);
        }
        assert_images(&fleet, "depot=app:4 lab=app:4 shop=app:1");
        assert_eq!((&fleet.rollout()["pinned"], &fleet.rollout()["updated"]), (&json!(1), &json!(2)));
        assert!(workload == WorkloadKind::DaemonSet || fleet.readiness() == "Ready", "{}", fleet.object());

        applies(&mut fleet, &json!({"action": "Unpin", "pool": "shop"}));
        assert_eq!(fleet.phase_of(&pin), "Ended");
        fleet.run(LONG);
        assert_images_and_state(&fleet, "depot=app:4 lab=app:4 shop=app:4", "Complete/Complete");
    }
}

#[test]
fn a_pin_to_a_good_revision_moves_the_site_at_once_and_ends_at_its_time() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = lab_and_shop(workload);
        let first = fleet.rollout()["revision"].clone();
        complete_release(&mut fleet, "app:2");
        fleet.set_window_open(false);
        let until = fleet.cluster.now() + std::time::Duration::from_secs(LONG);
        let pin = fleet.act(&json!({"action": "Pin", "pool": "shop", "revision": first, "until": until}));
        fleet.run(STARTUP);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Complete/Complete");
        fleet.run(LONG);
        assert_eq!(fleet.phase_of(&pin), "Ended");
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/OutsideWindow");
        fleet.set_window_open(true);
        fleet.run(STARTUP);
        assert_images(&fleet, "lab=app:2 shop=app:2");
    }
}

#[test]
fn a_pin_to_a_revision_that_was_never_good_moves_nothing() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::Deployments));
    release_broken(&mut fleet);
    let pin = fleet.act(&json!({"action": "Pin", "pool": "shop", "revision": fleet.rollout()["revision"]}));
    assert_nothing_moved(&fleet);
    assert!(fleet.message_of(&pin).contains("not known to be good"));
}

#[test]
fn a_site_that_was_pinned_during_an_undo_never_gets_the_undone_revision() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    let first = fleet.rollout()["revision"].clone();
    complete_release(&mut fleet, "app:2");
    let pin = fleet.act(&json!({"action": "Pin", "pool": "shop", "revision": first}));
    applies(&mut fleet, &json!({"action": "Undo"}));
    fleet.delete_action(&pin);
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Undone");
}

#[test]
fn a_pin_keeps_the_workload_of_a_pool_that_is_no_longer_chosen() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    let pin = fleet.act(&json!({"action": "Pin", "pool": "shop"}));
    fleet.relabel("shop", |pool| pool.selected = false);
    assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "Complete/Complete");
    assert_eq!(fleet.readiness(), "Ready");
    fleet.delete_action(&pin);
    assert_images(&fleet, "lab=app:1");
}

#[test]
fn a_pin_and_a_pause_outlast_the_policy() {
    for workload in WorkloadKind::ALL {
        let mut fleet = lab_and_shop(workload);
        fleet.act(&json!({"action": "Pin", "pool": "shop"}));
        fleet.act(&json!({"action": "Pause"}));
        fleet.release("app:2");
        fleet.annotate(ROLLOUT_POLICY, None);
        fleet.run(STARTUP);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "Waiting/Paused");
        refuses(&mut fleet, &json!({"action": "Abort"}), "no RolloutPolicy");
        applies(&mut fleet, &json!({"action": "Resume"}));
        fleet.run(STARTUP);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Complete/Complete");
        applies(&mut fleet, &json!({"action": "Unpin", "pool": "shop"}));
        fleet.run(STARTUP);
        assert_images(&fleet, "lab=app:2 shop=app:2");
        assert_eq!(fleet.records().len(), 0);
    }
}

#[test]
fn a_change_for_pinned_sites_alone_does_not_become_good() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    let good = fleet.rollout()["lastGoodRevision"].clone();
    fleet.relabel("shop", |pool| pool.next = true);
    fleet.act(&json!({"action": "Pin", "pool": "shop"}));
    fleet.edit(|spec| spec.next_image = Some("broken".into()));
    fleet.run(LONG);
    assert_eq!(fleet.rollout()["lastGoodRevision"], good);
}

#[test]
fn hundreds_of_pins_at_once_are_all_answered() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.cluster.hang_watches(true);
    let pins: Vec<_> =
        (0..150).map(|number| fleet.act(&json!({"action": "Pin", "pool": format!("p{number}")}))).collect();
    assert!(pins.iter().all(|pin| fleet.phase_of(pin).is_empty()));
    fleet.cluster.hang_watches(false);
    fleet.settle();
    assert!(pins.iter().all(|pin| fleet.phase_of(pin) == "InForce"));
}

#[test]
fn a_resume_that_is_created_again_after_the_record_is_lost_lifts_nothing() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    let resume = json!({"action": "Resume", "rollout": fleet.rollout_id()});
    fleet.act(&json!({"action": "Pause"}));
    fleet.act_as("resume", &resume);
    let pause = fleet.act(&json!({"action": "Pause"}));
    fleet.lose_records();
    fleet.delete_action("resume");
    fleet.act_as("resume", &resume);
    assert_eq!([fleet.phase_of("resume"), fleet.phase_of(&pause)], ["Stale", "InForce"]);
}

#[test]
fn of_two_pins_within_one_second_the_later_counts() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    let first = fleet.rollout()["revision"].take();
    complete_release(&mut fleet, "app:2");
    let second = fleet.rollout()["revision"].take();
    fleet.act_as("z", &json!({"action": "Pin", "pool": "shop", "revision": second}));
    fleet.act_as("a", &json!({"action": "Pin", "pool": "shop", "revision": first}));
    assert_images(&fleet, "lab=app:2 shop=app:1");
}
