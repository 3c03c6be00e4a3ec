//! Rule 4: a failed or withdrawn change goes nowhere, and going back is immediate.

use super::*;
use crate::fleet::{PoolSetup, STARTUP, SiteWrite, TICK};
use yurt_api::keys::ROLLOUT_POLICY;

#[test]
fn a_withdrawn_change_reaches_neither_a_new_pool_nor_one_that_returns() {
    for workload in CAN_ROLL_BACK {
        let fleet = SimulatedFleet::running(workload, &["dark", "depot", "lab", "shop"]);
        let mut fleet = with_second_wave(fleet, &["dark", "new", "shop"]);
        fleet.set_online("dark", false);
        complete_release(&mut fleet, "app:2");
        fleet.release("app:3");
        fleet.run_until(|fleet| fleet.site_in("depot").has("app:3"));

        fleet.release("app:2");
        fleet.writes.clear();
        fleet.add_pool("new", PoolSetup::default());
        fleet.set_online("dark", true);
        fleet.run(LONG);
        assert_images_and_state(&fleet, "dark=app:2 depot=app:2 lab=app:2 new=app:2 shop=app:2", "Complete/Complete");
        for write in &fleet.writes {
            if let SiteWrite::Create { content, .. } | SiteWrite::Update { content, .. } = write {
                assert_eq!(content.image, "app:2", "{workload:?}: {write:?}");
            }
        }
    }
}

#[test]
fn a_return_to_last_good_during_a_soak_waits_for_no_window() {
    for workload in WorkloadKind::ALL {
        let mut fleet = lab_and_shop(workload);
        fleet.release("app:2");
        fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
        fleet.set_window_open(false);
        fleet.release("app:1");
        fleet.run(TICK);
        assert_images(&fleet, "lab=app:1 shop=app:1");
    }
}

#[test]
fn a_return_to_last_good_after_a_halt_is_held_only_by_a_pause() {
    for workload in WorkloadKind::ALL {
        let mut fleet = lab_and_shop(workload);
        fleet.release("lab-only");
        fleet.run(LONG);
        fleet.set_window_open(false);
        fleet.set_paused(true);
        fleet.release("app:1");
        fleet.run(LONG);
        assert_images(&fleet, "lab=lab-only shop=lab-only");

        fleet.set_paused(false);
        fleet.run(TICK);
        assert_images(&fleet, "lab=app:1 shop=app:1");
        fleet.run(LONG);
        assert_eq!(fleet.state(), "Complete/Complete", "{workload:?}");
    }
}

#[test]
fn taking_a_label_off_again_goes_back_at_once() {
    for workload in PER_POOL {
        let mut fleet = lab_and_shop(workload);
        fleet.edit(|spec| spec.next_image = Some("broken".into()));
        fleet.relabel("lab", |pool| pool.next = true);
        fleet.run(TICK);
        assert_images(&fleet, "lab=broken shop=app:1");
        fleet.set_window_open(false);
        fleet.relabel("lab", |pool| pool.next = false);
        assert_images(&fleet, "lab=app:1 shop=app:1");
    }
}

#[test]
fn a_tweak_for_one_store_does_not_release_the_failed_template() {
    for workload in PER_POOL {
        let mut fleet = rolling_back(lab_and_shop(workload));
        release_broken(&mut fleet);
        fleet.edit(|spec| spec.tolerant_pool = Some("shop".into()));
        fleet.run(LONG);
        assert_nothing_moved(&fleet);

        fleet.retry();
        assert_images(&fleet, "lab=broken shop=app:1");
    }
}

#[test]
fn failed_content_stays_held_when_the_spec_leaves_it_and_comes_back() {
    for workload in WorkloadKind::ALL {
        let mut fleet = lab_and_shop(workload);
        release_broken(&mut fleet);
        complete_release(&mut fleet, "app:2");
        fleet.writes.clear();
        fleet.release("broken");
        fleet.run(LONG);
        assert_nothing_moved(&fleet);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Halted/Failed");
    }
}

/// `app:2` has failed in `lab`, which has recovered since. Then the policy annotation is changed.
fn halted_and_annotated(workload: WorkloadKind, policy: Option<&str>) -> SimulatedFleet {
    let mut fleet = lab_and_shop(workload);
    fleet.set_failing("lab", true);
    fleet.release("app:2");
    fleet.run(LONG);
    fleet.set_failing("lab", false);
    fleet.writes.clear();
    let told = fleet.cluster.events().len();
    fleet.annotate(ROLLOUT_POLICY, policy);
    fleet.run(LONG);
    fleet.restart_manager();
    assert_nothing_moved(&fleet);
    let events = &fleet.cluster.events()[told..];
    assert!(
        events.iter().any(|event| event.warning && event.subject.kind == workload.kind()),
        "{workload:?}: {events:?}"
    );
    fleet
}

#[test]
fn without_its_policy_annotation_a_halted_workload_is_held_until_a_retry() {
    for workload in WorkloadKind::ALL {
        let mut fleet = halted_and_annotated(workload, None);
        fleet.retry();
        fleet.run(STARTUP);
        assert_images(&fleet, "lab=app:2 shop=app:2");
    }
}

#[test]
fn without_its_policy_annotation_a_halted_workload_takes_a_new_revision() {
    for workload in WorkloadKind::ALL {
        let mut fleet = halted_and_annotated(workload, None);
        fleet.release("app:3");
        fleet.run(TICK);
        assert_images(&fleet, "lab=app:3 shop=app:3");
    }
}

#[test]
fn a_misspelt_policy_name_releases_no_failed_revision() {
    for workload in WorkloadKind::ALL {
        let mut fleet = halted_and_annotated(workload, Some("carefull"));
        fleet.annotate(ROLLOUT_POLICY, Some(crate::fleet::POLICY_NAME));
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Halted/Failed");
    }
}

fn deleted_pods(fleet: &SimulatedFleet) -> Vec<&SiteWrite> {
    fleet.writes.iter().filter(|write| matches!(write, SiteWrite::DeletePod { .. })).collect()
}

#[test]
fn a_stateful_set_is_rolled_back_once_its_stuck_pod_is_replaced_and_ready() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::StatefulSets));
    fleet.release("broken");
    fleet.run_until(|fleet| fleet.site_in("lab").has("app:1"));
    assert_eq!(fleet.state(), "Halted/RollingBack");
    fleet.run_until(|fleet| fleet.state() == "RolledBack/Failed");
    assert_eq!(fleet.site_in("lab").available_image(), Some("app:1"));
    assert_eq!(deleted_pods(&fleet), [&SiteWrite::DeletePod { site: "lab".into(), was_ready: false }]);
}

#[test]
fn a_fix_replaces_a_stateful_sets_stuck_pod() {
    let mut fleet = lab_and_shop(WorkloadKind::StatefulSets);
    release_broken(&mut fleet);
    assert_eq!(fleet.site_in("lab").pod_images, ["app:1", "broken"]);
    complete_release(&mut fleet, "app:2");
    assert_eq!(fleet.site_in("lab").pod_images, ["app:2", "app:2"]);
    assert_eq!(deleted_pods(&fleet), [&SiteWrite::DeletePod { site: "lab".into(), was_ready: false }]);
}

#[test]
fn going_back_is_still_immediate_after_the_record_is_lost() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = lab_and_shop(workload);
        fleet.release("app:2");
        fleet.run(STARTUP);
        fleet.set_window_open(false);
        fleet.set_paused(true);
        fleet.release("app:1");
        fleet.lose_records();
        fleet.set_paused(false);
        assert_images(&fleet, "lab=app:1 shop=app:1");
    }
}

#[test]
fn a_lost_record_does_not_end_a_rollback_early() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::StatefulSets));
    fleet.release("broken");
    fleet.run_until(|fleet| fleet.state() == "Halted/RollingBack");
    fleet.lose_records();
    assert_eq!(fleet.state(), "Halted/RollingBack");
}

#[test]
fn a_node_that_went_silent_before_its_worker_started_does_not_install_the_failed_revision_on_its_return() {
    let mut fleet = rolling_back(lab_and_shop(WorkloadKind::StaticSet));
    fleet.release("app:2");
    fleet.set_online("lab", false);
    fleet.run(LONG);
    fleet.set_online("lab", true);
    fleet.step_kubernetes();
    assert_images(&fleet, "lab=app:1 shop=app:1");
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Failed");
}
