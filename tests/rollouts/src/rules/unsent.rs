//! An update is in the record before it is written, and a long queue or a pause can come between the two.

use std::time::Duration;

use yurt_api::{
    kind::{DEPLOYMENT, POD},
    rolloutaction,
};
use yurt_runtime::client::ApiError;

use super::*;
use crate::{
    fleet::TICK,
    kubernetes::{NAME, NAMESPACE},
};

const KINDS: [WorkloadKind; 2] = [WorkloadKind::Deployments, WorkloadKind::DaemonSet];

fn hold_writes(fleet: &mut SimulatedFleet, code: u16, seconds: u64) {
    let error = move || ApiError::new(code, "no");
    fleet.cluster.refuse(move |change| [DEPLOYMENT, POD].contains(&change.subject.kind).then(error));
    for _ in 0..seconds / TICK {
        // Nothing settles while a write keeps failing.
        drop(fleet.cluster.advance(Duration::from_secs(TICK)));
    }
    fleet.cluster.refuse(|_| None);
}

/// The canary has passed, and the write to `shop` has been answered with `code` for this long. A lost race leaves no
/// trace, like a write that was never sent.
fn with_held_write(workload: WorkloadKind, image: &str, code: u16, seconds: u64) -> SimulatedFleet {
    let mut fleet = lab_and_shop(workload);
    fleet.release(image);
    fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
    hold_writes(&mut fleet, code, SOAK + seconds);
    assert_images(&fleet, &format!("lab={image} shop=app:1"));
    fleet
}

#[test]
fn a_deadline_starts_when_the_site_is_written() {
    for workload in KINDS {
        let mut fleet = with_held_write(workload, "lab-only", 409, LONG);
        fleet.restart_manager();
        fleet.run(DEADLINE - TICK);
        assert_images_and_state(&fleet, "lab=lab-only shop=lab-only", "Progressing/Updating");
        fleet.run(3 * TICK);
        assert_eq!(fleet.state(), "Halted/Failed", "{workload:?}");
    }
}

#[test]
fn a_paused_site_that_was_not_written_fails_nothing_and_waits_for_its_window_again() {
    for (workload, code) in KINDS.into_iter().flat_map(|workload| [(workload, 409), (workload, 500)]) {
        let mut fleet = with_held_write(workload, "app:2", code, TICK);
        fleet.act(&json!({"action": "Pause"}));
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/Paused");

        fleet.set_window_open(false);
        applies(&mut fleet, &json!({"action": "Resume"}));
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/OutsideWindow");
        fleet.set_window_open(true);
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Complete/Complete");
    }
}

#[test]
fn a_site_that_goes_offline_before_its_write_is_skipped() {
    for workload in KINDS {
        let mut fleet = with_held_write(workload, "app:2", 409, TICK);
        fleet.set_online("shop", false);
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/WaveOffline");
    }
}

#[test]
fn an_abort_counts_and_writes_only_the_sites_that_were_written() {
    let mut fleet = with_held_write(WorkloadKind::Deployments, "app:2", 409, TICK);
    fleet.writes.clear();
    let effect = applies(&mut fleet, &json!({"action": "Abort"}));
    assert!(effect.ends_with(": 1 pool") && fleet.writes.len() == 1, "{effect}: {:?}", fleet.writes);
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Aborted");
}

#[test]
fn an_abort_says_that_it_is_under_way_until_its_sites_are_written() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.release("app:2");
    let workload = json!({"kind": "YurtAppSet", "name": NAME});
    let spec = json!({"workload": workload, "action": "Abort", "rollout": fleet.rollout_id(), "author": "operator"});
    fleet.cluster.put(rolloutaction::KIND, json!({"metadata": {"namespace": NAMESPACE, "name": "stop"}, "spec": spec}));
    hold_writes(&mut fleet, 409, SOAK);
    assert!(
        fleet.phase_of("stop").is_empty() && fleet.message_of("stop").contains("still writing"),
        "{}",
        fleet.action("stop")
    );

    fleet.restart_manager();
    assert_eq!(fleet.phase_of("stop"), "Applied");
    assert_images(&fleet, "lab=app:1 shop=app:1");
}

#[test]
fn a_site_that_was_not_written_in_its_window_waits_for_the_next() {
    for (workload, is_frozen) in KINDS.into_iter().flat_map(|workload| [(workload, false), (workload, true)]) {
        let mut fleet = with_held_write(workload, "app:2", 409, TICK);
        if is_frozen {
            fleet.freeze_for(2 * LONG);
        } else {
            fleet.set_window_open(false);
        }
        fleet.run(LONG);
        let state = if is_frozen { "Waiting/Frozen" } else { "Waiting/OutsideWindow" };
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", state);
        fleet.set_window_open(true);
        fleet.run(2 * LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Complete/Complete");
    }
}
