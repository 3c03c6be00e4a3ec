//! Rule 5: status is something a pipeline can trust.

use super::*;
use crate::{
    fleet::{DesiredSpec, PoolSetup, STARTUP, TICK},
    kubernetes::holds,
};

/// A DaemonSet's status is Kubernetes' own.
const WITH_CONDITIONS: [WorkloadKind; 4] = CAN_ROLL_BACK;

#[track_caller]
fn assert_readiness(fleet: &SimulatedFleet, expected: &str) {
    let object = fleet.object();
    assert_eq!(fleet.readiness(), expected, "{:?}: {}", fleet.workload, object["status"]);
    assert_eq!(object["status"]["observedGeneration"], object["metadata"]["generation"]);
    if object["kind"] == "YurtAppSet" && expected != "Reconciling" {
        assert_eq!(holds(object, "AppReady"), expected == "Ready", "{}", object["status"]);
    }
}

#[test]
fn a_new_workload_is_reconciling_until_a_site_is_available() {
    for workload in WITH_CONDITIONS {
        let mut fleet = SimulatedFleet::new(workload, DesiredSpec::of("app:1"));
        fleet.install(["lab", "shop"].map(|name| (name, PoolSetup::default())));
        assert_readiness(&fleet, "Reconciling");
        fleet.run(STARTUP);
        assert_readiness(&fleet, "Ready");
    }
}

#[test]
fn a_broken_first_install_is_never_ready_and_stalls_at_the_deadline() {
    for workload in WITH_CONDITIONS {
        let mut fleet = SimulatedFleet::new(workload, DesiredSpec::of("broken"));
        fleet.install(["lab", "shop"].map(|name| (name, PoolSetup::default())));
        fleet.run(DEADLINE - TICK);
        assert_readiness(&fleet, "Reconciling");
        fleet.run(2 * TICK);
        assert_readiness(&fleet, "Stalled");
    }
}

#[test]
fn a_rolled_back_workload_is_stalled_although_every_pod_is_ready() {
    for workload in WITH_CONDITIONS {
        let mut fleet = rolling_back(lab_and_shop(workload));
        release_broken(&mut fleet);
        assert!(fleet.sites().iter().all(|site| site.available_image() == Some("app:1")));
        assert_readiness(&fleet, "Stalled");
        assert_eq!(fleet.object()["status"]["rollout"]["updated"], 0);
    }
}

#[test]
fn app_ready_is_false_while_a_quota_refuses_every_new_pod() {
    for has_policy in [true, false] {
        let mut fleet = lab_and_shop(WorkloadKind::Deployments);
        if !has_policy {
            fleet.annotate(yurt_api::keys::ROLLOUT_POLICY, None);
        }
        fleet.kubernetes.deployments.quota_is_spent = true;
        fleet.release("app:2");
        fleet.run(STARTUP);
        assert_eq!(fleet.site_in("lab").pod_images, ["app:1", "app:1"]);
        assert!(!holds(fleet.object(), "AppReady"));
        assert_readiness(&fleet, "Reconciling");
    }
}

#[test]
fn windows_pauses_and_soaks_are_reconciling() {
    for workload in WITH_CONDITIONS {
        let mut fleet = lab_and_shop(workload);
        let assert_waits = |fleet: &SimulatedFleet, state: &str| {
            assert_eq!(fleet.state(), state);
            assert_readiness(fleet, "Reconciling");
            assert!(!holds(fleet.object(), "AppReady"));
        };
        fleet.set_window_open(false);
        fleet.release("app:2");
        fleet.run(LONG);
        assert_waits(&fleet, "Waiting/OutsideWindow");
        fleet.set_paused(true);
        fleet.set_window_open(true);
        assert_waits(&fleet, "Waiting/Paused");
        fleet.set_paused(false);
        fleet.run(STARTUP);
        assert_waits(&fleet, "Progressing/Soaking");
        fleet.run(LONG);
        assert_readiness(&fleet, "Ready");
    }
}

#[test]
fn ready_needs_every_online_site_and_no_offline_one() {
    for workload in WITH_CONDITIONS {
        let mut fleet = SimulatedFleet::running(workload, &["dark", "lab", "shop"]);
        fleet.set_online("dark", false);
        complete_release(&mut fleet, "app:2");
        assert_eq!(fleet.readiness(), "Ready", "{workload:?}");
        fleet.set_online("dark", true);
        assert_readiness(&fleet, "Reconciling");
        fleet.run(LONG);
        assert_readiness(&fleet, "Ready");
    }
}

#[test]
fn a_workload_that_no_site_has_proved_is_not_ready() {
    for workload in PER_POOL {
        let mut fleet = lab_and_shop(workload);
        for pool in ["lab", "shop"] {
            fleet.set_online(pool, false);
        }
        fleet.release("broken");
        fleet.run(LONG);
        assert_readiness(&fleet, "Reconciling");
        assert!(!holds(fleet.object(), "AppReady"));
    }
}
