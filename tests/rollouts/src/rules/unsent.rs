//! An update is in the record before it is written, and a long queue or a pause can come between the two.

use std::time::Duration;

use yurt_api::kind::{DEPLOYMENT, POD};
use yurt_runtime::client::ApiError;

use super::*;
use crate::fleet::TICK;

const KINDS: [WorkloadKind; 2] = [WorkloadKind::Deployments, WorkloadKind::DaemonSet];

/// The canary has passed, and the write to `shop` has been answered with `code` for this long. A lost race leaves no
/// trace, like a write that was never sent.
fn with_held_write(workload: WorkloadKind, image: &str, code: u16, seconds: u64) -> SimulatedFleet {
    let mut fleet = lab_and_shop(workload);
    fleet.release(image);
    fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
    fleet
        .cluster
        .refuse(move |change| [DEPLOYMENT, POD].contains(&change.subject.kind).then(|| ApiError::new(code, "no")));
    for _ in 0..(SOAK + seconds) / TICK {
        // Nothing settles while a write keeps failing.
        drop(fleet.cluster.advance(Duration::from_secs(TICK)));
    }
    fleet.cluster.refuse(|_| None);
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
