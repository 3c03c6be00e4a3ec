//! Sites that fail alone, by their deadline or by a check.

use super::*;
use crate::fleet::{DesiredSpec, PoolSetup, Reading, STARTUP, TICK};

const STORES: [&str; 3] = ["a", "b", "c"];

/// The canary, and then three stores, of which this many may fail.
fn chain(workload: WorkloadKind, max_failed: &str) -> SimulatedFleet {
    let mut fleet = SimulatedFleet::running(workload, &["a", "b", "c", "lab"]);
    set_stores_wave(&mut fleet, &json!({"pools": STORES, "maxFailedPools": max_failed}));
    fleet
}

/// Takes a reading in each tick.
fn run_judged(fleet: &mut SimulatedFleet, seconds: u64, judge: impl Fn(&str) -> Reading) {
    for _ in 0..seconds / TICK {
        fleet.run(TICK);
        fleet.take_readings(&judge);
    }
}

#[test]
fn a_site_that_fails_within_the_limit_goes_back_alone_and_can_be_retried_alone() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = rolling_back(chain(workload, "34%"));
        fleet.set_bad_hardware("b", true);
        complete_release(&mut fleet, "app:2");
        fleet.run(LONG);
        assert_images_and_state(&fleet, "a=app:2 b=app:1 c=app:2 lab=app:2", "Complete/Complete");
        assert_eq!((&fleet.rollout()["failedPools"], fleet.readiness().as_str()), (&json!(["b"]), "Ready"));

        applies(&mut fleet, &json!({"action": "Retry", "pool": "b"}));
        fleet.run(LONG);
        assert_images_and_state(&fleet, "a=app:2 b=app:1 c=app:2 lab=app:2", "Complete/Complete");

        fleet.set_bad_hardware("b", false);
        refuses(&mut fleet, &json!({"action": "Retry", "pool": "a"}), "has not failed");
        applies(&mut fleet, &json!({"action": "Retry", "pool": "b"}));
        fleet.run(LONG);
        assert_images_and_state(&fleet, "a=app:2 b=app:2 c=app:2 lab=app:2", "Complete/Complete");
        assert_eq!(fleet.rollout()["failed"], 0);
    }
}

#[test]
fn one_failure_more_than_the_limit_stops_the_change() {
    for (max_failed, bad) in [("1", &["a", "b"][..]), ("33%", &["a"]), ("100%", &STORES)] {
        let mut fleet = rolling_back(chain(WorkloadKind::Deployments, max_failed));
        for pool in bad {
            fleet.set_bad_hardware(pool, true);
        }
        fleet.release("app:2");
        fleet.run(LONG);
        assert_images_and_state(&fleet, "a=app:1 b=app:1 c=app:1 lab=app:1", "RolledBack/Failed");
    }
}

#[test]
fn under_halt_a_tolerated_site_stays_and_counts_as_updated_once_it_recovers() {
    for workload in WorkloadKind::ALL {
        let mut fleet = chain(workload, "1");
        fleet.set_bad_hardware("b", true);
        complete_release(&mut fleet, "app:2");
        assert_images(&fleet, "a=app:2 b=app:2 c=app:2 lab=app:2");
        assert_message_names(&fleet, "b (failed)");
        fleet.set_bad_hardware("b", false);
        fleet.run(LONG);
        assert_eq!((fleet.state().as_str(), &fleet.rollout()["updated"]), ("Complete/Complete", &json!(4)));
    }
}

#[test]
fn a_failed_node_stops_the_rest_of_its_pool() {
    let mut fleet =
        SimulatedFleet::new(WorkloadKind::DaemonSet, DesiredSpec { max_unavailable: "2", ..DesiredSpec::of("app:1") });
    let pools = [("a", PoolSetup { nodes: 4, ..PoolSetup::default() }), ("b", PoolSetup::default())];
    fleet.install(pools.into_iter().chain([("lab", PoolSetup::default())]));
    fleet.run(STARTUP);
    set_stores_wave(&mut fleet, &json!({"pools": ["a", "b"], "maxFailedPools": 1}));
    fleet.set_bad_hardware("a", true);
    fleet.release("app:2");
    fleet.run(LONG);
    fleet.edit(|spec| spec.max_unavailable = "100%");
    fleet.run_until(SimulatedFleet::is_complete);
    assert_eq!(fleet.sites().iter().filter(|site| site.pool() == "a" && site.has("app:2")).count(), 2);
}

#[test]
fn a_wave_has_its_own_deadline() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    set_stores_wave(&mut fleet, &json!({"pools": ["shop"], "progressDeadline": "20m"}));
    fleet.set_bad_hardware("shop", true);
    fleet.release("app:2");
    fleet.run(1200);
    assert_eq!(fleet.state(), "Progressing/Updating");
    fleet.run(LONG);
    assert_eq!(fleet.state(), "Halted/Failed");
}

#[test]
fn a_site_that_was_unready_is_tried_and_does_not_fail_the_revision() {
    for workload in WorkloadKind::ALL {
        let mut fleet = chain(workload, "0");
        fleet.set_failing("b", true);
        fleet.run(STARTUP);
        complete_release(&mut fleet, "app:2");
        assert_images(&fleet, "a=app:2 b=app:2 c=app:2 lab=app:2");
        assert_eq!(fleet.rollout()["failedPools"], json!(["b"]));
    }
}

#[test]
fn a_canary_that_was_unready_proves_nothing_until_a_person_says_so() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.set_failing("lab", true);
    fleet.run(STARTUP);
    fleet.release("app:2");
    fleet.set_failing("lab", false);
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/NoEvidence");
    applies(&mut fleet, &json!({"action": "Promote", "wave": "canary"}));
    fleet.run_until(SimulatedFleet::is_complete);
}

#[test]
fn a_canary_that_was_only_scaling_up_still_proves_a_release() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.edit(|spec| spec.replicas = Some(3));
    complete_release(&mut fleet, "app:2");
    assert_images(&fleet, "lab=app:2 shop=app:2");
}

#[test]
fn a_check_stops_a_release_that_is_ready_after_more_failed_readings_than_its_limit() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = rolling_back(lab_and_shop(workload));
        fleet.set_check(&json!({"failureLimit": "2"}));
        fleet.release("app:2");
        assert!(fleet.pools_under_check().is_empty());
        fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
        run_judged(&mut fleet, 2 * TICK, |_| Reading::Failed);
        fleet.restart_manager();
        fleet.run(LONG);
        assert_images(&fleet, "lab=app:2 shop=app:1");
        run_judged(&mut fleet, TICK, |_| Reading::Failed);
        fleet.run(STARTUP);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Failed");
        assert_message_names(&fleet, "check errors");
        assert!(fleet.pools_under_check().is_empty());
    }
}

#[test]
fn no_data_neither_passes_nor_rolls_back_and_promote_ends_the_wait() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::Deployments));
    fleet.set_check(&json!({}));
    fleet.release("app:2");
    run_judged(&mut fleet, LONG, |_| Reading::NoData);
    assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/NoData");
    applies(&mut fleet, &json!({"action": "Promote", "wave": "canary"}));
    run_judged(&mut fleet, LONG, |_| Reading::Passed);
    assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Complete/Complete");
    assert!(fleet.pools_under_check().is_empty());
}

#[test]
fn a_pool_that_waits_to_be_removed_is_no_longer_under_check() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.set_check(&json!({}));
    fleet.release("app:2");
    fleet.run_until(|fleet| fleet.pools_under_check().contains("lab"));
    fleet.set_paused(true);
    fleet.relabel("lab", |pool| pool.selected = false);
    assert!(fleet.workload_in("lab").is_some() && fleet.pools_under_check().is_empty());
}

#[test]
fn an_early_pass_does_not_vouch_for_a_release_that_then_has_no_data() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.set_check(&json!({}));
    fleet.release("app:2");
    fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
    run_judged(&mut fleet, TICK, |_| Reading::Passed);
    run_judged(&mut fleet, LONG, |_| Reading::NoData);
    assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/NoData");
    run_judged(&mut fleet, TICK, |_| Reading::Passed);
    assert_images(&fleet, "lab=app:2 shop=app:2");
}

#[test]
fn a_reading_of_the_earlier_release_does_not_pass_the_next() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.set_check(&json!({}));
    fleet.release("app:2");
    fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
    run_judged(&mut fleet, TICK, |_| Reading::Passed);
    fleet.release("app:3");
    fleet.run(LONG);
    assert_images(&fleet, "lab=app:3 shop=app:1");
}

#[test]
fn a_check_of_one_pool_is_tolerated_and_one_of_the_whole_wave_is_not() {
    for (label, images, state) in [
        ("pool", "a=app:2 b=app:1 c=app:2 lab=app:2", "Complete/Complete"),
        ("", "a=app:1 b=app:1 c=app:1 lab=app:1", "RolledBack/Failed"),
    ] {
        let mut fleet = rolling_back(chain(WorkloadKind::Deployments, "1"));
        fleet.set_check(&json!({"poolLabel": label}));
        fleet.release("app:2");
        run_judged(&mut fleet, LONG, |pool| if pool == "b" { Reading::Failed } else { Reading::Passed });
        assert_images_and_state(&fleet, images, state);
    }
}

#[test]
fn a_site_that_stays_unready_fails_neither_a_retry_nor_the_next_release() {
    for on_failure in ["Halt", "Rollback"] {
        let mut fleet = chain(WorkloadKind::Deployments, "0");
        fleet.edit_policy(&json!({"onFailure": on_failure}));
        fleet.set_failing("b", true);
        fleet.run(STARTUP);
        complete_release(&mut fleet, "app:2");
        applies(&mut fleet, &json!({"action": "Retry", "pool": "b"}));
        fleet.run(LONG);
        assert_eq!(fleet.state(), "Complete/Complete", "{on_failure}: {}", fleet.rollout());
        complete_release(&mut fleet, "app:3");
        assert_eq!(fleet.rollout()["failedPools"], json!(["b"]));

        fleet.set_failing("b", false);
        fleet.run(LONG);
        fleet.set_bad_hardware("b", true);
        fleet.release("app:4");
        fleet.run(LONG);
        assert_eq!(fleet.rollout()["reason"], "Failed", "{on_failure}: a site that has recovered counts again");
    }
}

#[test]
fn a_canary_that_was_only_scaling_up_still_fails_a_release_by_a_check() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::Deployments));
    fleet.set_check(&json!({}));
    fleet.edit(|spec| spec.replicas = Some(3));
    fleet.release("app:2");
    run_judged(&mut fleet, LONG, |_| Reading::Failed);
    assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Failed");
}

#[test]
fn one_reading_fails_every_content_that_it_judges() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::Deployments));
    fleet.edit_policy(&json!({"waves": [{"name": "all", "pools": ["lab", "shop"], "soak": format!("{SOAK}s")}]}));
    fleet.set_check(&json!({"poolLabel": ""}));
    fleet.relabel("shop", |pool| pool.next = true);
    fleet.edit(|spec| (spec.image, spec.next_image) = ("app:2".into(), Some("next:2".into())));
    fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
    run_judged(&mut fleet, SOAK, |_| Reading::Failed);
    fleet.release("app:3");
    fleet.run(STARTUP);
    assert_images(&fleet, "lab=app:3 shop=app:1");
    fleet.edit(|spec| spec.next_image = None);
    fleet.edit(|spec| spec.next_image = Some("next:2".into()));
    fleet.run(STARTUP);
    assert_images(&fleet, "lab=app:3 shop=app:1");
}

#[test]
fn a_retry_of_one_site_does_not_release_a_change_that_is_held_everywhere() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::Deployments));
    release_broken(&mut fleet);
    refuses(&mut fleet, &json!({"action": "Retry", "pool": "lab"}), "without --pool");
    assert_nothing_moved(&fleet);
}
