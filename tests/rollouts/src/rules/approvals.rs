//! Approvals, promotions and freezes.

use super::*;
use crate::fleet::{DesiredSpec, PoolSetup, STARTUP, TICK};

/// The canary, and then `shop` after an approval.
fn with_approval(workload: WorkloadKind) -> SimulatedFleet {
    let mut fleet = lab_and_shop(workload);
    set_stores_wave(&mut fleet, &json!({"pools": ["shop"], "approval": " manual"}));
    fleet
}

fn freeze(fleet: &mut SimulatedFleet) {
    fleet.edit_policy(&json!({"freezes": [{"from": "1970-01-01", "to": "2999-01-01", "reason": "peak season"}]}));
}

#[test]
fn a_wave_waits_for_its_approval_without_a_deadline_and_the_next_release_asks_again() {
    for workload in WorkloadKind::ALL {
        let mut fleet = with_approval(workload);
        fleet.release("app:2");
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/AwaitingApproval");
        let old_id = fleet.rollout_id();
        applies(&mut fleet, &json!({"action": "Approve", "wave": "Stores"}));
        fleet.run_until(SimulatedFleet::is_complete);

        fleet.release("app:3");
        let stale = fleet.act(&json!({"action": "Approve", "wave": "stores", "rollout": old_id}));
        fleet.run(LONG);
        assert_eq!(fleet.phase_of(&stale), "Stale");
        assert_images_and_state(&fleet, "lab=app:3 shop=app:2", "Waiting/AwaitingApproval");
    }
}

#[test]
fn a_spec_that_comes_back_has_a_new_id() {
    let mut fleet = with_approval(WorkloadKind::Deployments);
    let mut ids = std::collections::BTreeSet::from([fleet.rollout_id()]);
    for image in ["app:2", "app:1", "app:2"] {
        fleet.release(image);
        assert!(ids.insert(fleet.rollout_id()), "{image}");
        fleet.lose_records();
        // The history that says which actions were applied is lost too.
        assert!(ids.insert(fleet.rollout_id()), "{image}");
    }
    let id = fleet.rollout_id();
    fleet.edit(|spec| spec.replicas = Some(3));
    assert_eq!(fleet.rollout_id(), id);
}

#[test]
fn an_approval_that_cannot_be_meant_is_refused_with_the_cause() {
    let mut fleet = with_approval(WorkloadKind::Deployments);
    refuses(&mut fleet, &json!({"action": "Approve", "wave": "stores"}), "no rollout is under way");
    fleet.release("app:2");
    refuses(&mut fleet, &json!({"action": "Approve", "wave": "stroes"}), "did you mean stores?");
    refuses(&mut fleet, &json!({"action": "Approve", "wave": "canary"}), "needs no approval");
    refuses(&mut fleet, &json!({"action": "Approve", "removals": true}), "no pool is due");
    refuses(&mut fleet, &json!({"action": "Approve", "wave": "stores", "author": ""}), "no author");
}

#[test]
fn an_approval_of_removals_covers_only_the_pools_that_were_due() {
    let mut fleet = SimulatedFleet::running(WorkloadKind::Deployments, &["a", "b", "c", "d", "lab"]);
    fleet.set_window_open(false);
    for pool in ["a", "b"] {
        fleet.relabel(pool, |pool| pool.selected = false);
    }
    assert_eq!(fleet.state(), "Blocked/TooManyRemovals");
    let seen = fleet.rollout_id();
    applies(&mut fleet, &json!({"action": "Approve", "removals": true}));
    for pool in ["c", "d"] {
        fleet.relabel(pool, |pool| pool.selected = false);
    }
    let late = fleet.act(&json!({"action": "Approve", "removals": true, "rollout": seen}));
    assert_eq!(fleet.phase_of(&late), "Stale");
    fleet.set_window_open(true);
    assert_images_and_state(&fleet, "c=app:1 d=app:1 lab=app:1", "Blocked/TooManyRemovals");
}

#[test]
fn promote_ends_a_soak_but_passes_no_approval() {
    for workload in WorkloadKind::ALL {
        let mut fleet = with_approval(workload);
        fleet.release("app:2");
        fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
        refuses(&mut fleet, &json!({"action": "Promote", "wave": "stores"}), "not the current wave");
        applies(&mut fleet, &json!({"action": "Promote", "wave": "canary"}));
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/AwaitingApproval");
        refuses(&mut fleet, &json!({"action": "Promote", "wave": "stores"}), "rollout approve");
    }
}

#[test]
fn after_an_offline_canary_is_promoted_one_pool_goes_first() {
    let mut fleet = SimulatedFleet::running(WorkloadKind::Deployments, &["a", "b", "lab"]);
    fleet.set_online("lab", false);
    fleet.release("broken");
    assert_eq!(fleet.state(), "Waiting/WaveOffline");
    applies(&mut fleet, &json!({"action": "Promote", "wave": "canary"}));
    fleet.run(LONG);
    assert_images_and_state(&fleet, "a=broken b=app:1 lab=app:1", "Halted/Failed");
}

#[test]
fn no_promotion_makes_a_revision_good_that_no_site_has_run() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    let good = fleet.rollout()["lastGoodRevision"].clone();
    fleet.set_online("lab", false);
    fleet.set_online("shop", false);
    fleet.release("app:2");
    applies(&mut fleet, &json!({"action": "Promote", "full": true}));
    fleet.run(LONG);
    assert_eq!((fleet.state().as_str(), &fleet.rollout()["lastGoodRevision"]), ("Waiting/WaveOffline", &good));
}

#[test]
fn a_full_promotion_passes_every_gate_for_one_rollout_and_a_failure_still_stops_it() {
    for workload in WorkloadKind::ALL {
        let mut fleet = with_approval(workload);
        fleet.set_window_open(false);
        freeze(&mut fleet);
        fleet.release("app:2");
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "Waiting/Frozen");
        assert_message_names(&fleet, "peak season");
        applies(&mut fleet, &json!({"action": "Promote", "full": true}));
        fleet.run_until(|fleet| fleet.site_in("lab").available_image() == Some("app:2"));
        fleet.run(STARTUP);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Complete/Complete");

        fleet.release("broken");
        fleet.run(TICK);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Waiting/Frozen");
        applies(&mut fleet, &json!({"action": "Promote", "full": true}));
        fleet.run(LONG);
        assert!(fleet.site_in("shop").has("app:2") && fleet.state() == "Halted/Failed", "{}", fleet.rollout());
    }
}

#[test]
fn a_site_that_is_unpinned_after_an_urgent_fix_keeps_to_a_freeze() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    let pin = fleet.act(&json!({"action": "Pin", "pool": "shop"}));
    freeze(&mut fleet);
    fleet.release("app:2");
    applies(&mut fleet, &json!({"action": "Promote", "full": true}));
    fleet.run_until(SimulatedFleet::is_complete);
    fleet.delete_action(&pin);
    assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/Frozen");
}

#[test]
fn a_first_install_asks_for_no_approval() {
    for workload in WorkloadKind::ALL {
        let mut fleet = SimulatedFleet::new(workload, DesiredSpec::of("app:1"));
        set_stores_wave(&mut fleet, &json!({"pools": ["shop"], "approval": "Manual"}));
        fleet.install(["lab", "shop"].map(|pool| (pool, PoolSetup::default())));
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "Complete/Complete");
        assert!(fleet.cluster.events().iter().all(|event| !event.message.contains("approval")), "{workload:?}");
    }
}

#[test]
fn a_freeze_ends_by_itself_and_holds_no_rollback() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::Deployments));
    let now = fleet.cluster.now();
    let at = |seconds: u64| now + std::time::Duration::from_secs(seconds);
    fleet.edit_policy(&json!({"freezes": [{"from": now, "to": at(100)}, {"from": at(120), "to": "2999-01-01"}]}));
    fleet.release("broken");
    fleet.wait(99);
    assert_images(&fleet, "lab=app:1 shop=app:1");
    fleet.wait(1);
    assert_images(&fleet, "lab=broken shop=app:1");
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Failed");
}

#[test]
fn sites_that_are_all_new_inherit_no_passed_wave_and_no_approval() {
    let mut fleet = with_approval(WorkloadKind::Deployments);
    fleet.release("app:2");
    fleet.run_until(|fleet| fleet.state() == "Waiting/AwaitingApproval");
    applies(&mut fleet, &json!({"action": "Approve", "wave": "stores"}));
    let selector = fleet.spec.selector;
    fleet.edit(|spec| spec.selector = "egde");
    applies(&mut fleet, &json!({"action": "Approve", "removals": true}));
    fleet.edit(|spec| (spec.selector, spec.image) = (selector, "app:3".into()));
    fleet.run(LONG);
    assert!(fleet.site_in("lab").has("app:3") && fleet.site_in("shop").has("app:1"), "{}", fleet.images());
    assert_eq!(fleet.state(), "Waiting/AwaitingApproval");
}

#[test]
fn a_wave_that_is_blocked_cannot_be_promoted_ahead_of_its_soak() {
    let mut fleet = with_second_wave(lab_and_shop(WorkloadKind::Deployments), &["shpo"]);
    fleet.release("app:2");
    refuses(&mut fleet, &json!({"action": "Promote", "wave": "canary"}), "matches no pool");
}
