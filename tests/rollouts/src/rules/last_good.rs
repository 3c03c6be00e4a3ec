//! Rule 3: last good was seen to be good, and is never a guess.

use serde_json::json;

use super::*;
use crate::fleet::{DesiredSpec, PoolSetup, TICK};

/// All on `app:2` but `dark`, and `shop` has stopped being ready. Also the records from before, and from half way.
fn on_v2_with_a_dark_pool(workload: WorkloadKind) -> (SimulatedFleet, [Vec<serde_json::Value>; 2]) {
    let mut fleet = rolling_back(SimulatedFleet::running(workload, &["dark", "lab", "shop"]));
    fleet.set_online("dark", false);
    let before = fleet.back_up_records();
    fleet.release("app:2");
    fleet.run_until(|fleet| fleet.site_in("shop").has("app:2"));
    let half_way = fleet.back_up_records();
    fleet.run_until(SimulatedFleet::is_complete);
    fleet.set_failing("shop", true);
    fleet.run(TICK);
    fleet.writes.clear();
    (fleet, [before, half_way])
}

#[test]
fn last_good_advances_when_the_last_wave_passes() {
    for workload in WorkloadKind::ALL {
        let mut fleet = lab_and_shop(workload);
        let first = fleet.rollout()["revision"].clone();
        fleet.release("app:2");
        fleet.run_until(|fleet| fleet.site_in("shop").has("app:2"));
        assert_eq!(fleet.rollout()["lastGoodRevision"], first);
        fleet.run_until(|fleet| fleet.site_in("shop").available_image() == Some("app:2"));
        let rollout = fleet.rollout();
        assert_eq!(rollout["lastGoodRevision"], rollout["revision"]);
        assert_ne!(rollout["revision"], first);
    }
}

#[test]
fn nothing_moves_when_the_record_is_deleted() {
    for workload in CAN_ROLL_BACK {
        let (mut fleet, _) = on_v2_with_a_dark_pool(workload);
        fleet.lose_records();
        fleet.run(LONG);
        assert_nothing_moved(&fleet);
    }
}

#[test]
fn nothing_moves_when_an_older_record_is_restored_or_copied_in() {
    for workload in CAN_ROLL_BACK {
        for (bring_back, age) in
            [SimulatedFleet::restore_records, SimulatedFleet::copy_in_records].iter().flat_map(|it| [(it, 0), (it, 1)])
        {
            let (mut fleet, backups) = on_v2_with_a_dark_pool(workload);
            bring_back(&mut fleet, &backups[age]);
            fleet.run(LONG);
            assert_nothing_moved(&fleet);
            assert_eq!(fleet.rollout()["lastGoodRevision"], fleet.rollout()["revision"]);
        }
    }
}

#[test]
fn a_failure_outlives_its_record() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = rolling_back(lab_and_shop(workload));
        let before = fleet.back_up_records();
        release_broken(&mut fleet);
        for backup in [&[][..], &before] {
            fleet.restore_records(backup);
            fleet.run(LONG);
            assert_nothing_moved(&fleet);
            assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "RolledBack/Failed");
        }
    }
}

#[test]
fn a_broken_first_install_is_nothing_to_roll_back_to() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = rolling_back(SimulatedFleet::new(workload, DesiredSpec::of("broken")));
        fleet.install(["lab", "shop"].map(|name| (name, PoolSetup::default())));
        fleet.run(LONG);
        fleet.set_failing("shop", true);
        fleet.release("app:2");
        fleet.run(2 * LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Halted/Failed");
        assert_eq!(fleet.rollout()["lastGoodRevision"], "");
    }
}

#[test]
fn time_that_the_manager_could_not_see_counts_for_no_deadline() {
    for workload in WorkloadKind::ALL {
        for go_blind in [SimulatedFleet::freeze_api_server, SimulatedFleet::stop_manager_for] {
            let mut fleet = rolling_back(lab_and_shop(workload));
            fleet.release("app:2");
            go_blind(&mut fleet, LONG);
            fleet.run(LONG);
            assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Complete/Complete");
        }
    }
}

#[test]
fn time_that_the_manager_could_not_see_counts_for_no_soak() {
    for workload in WorkloadKind::ALL {
        for go_blind in [SimulatedFleet::freeze_api_server, SimulatedFleet::stop_manager_for] {
            let mut fleet = lab_and_shop(workload);
            fleet.release("app:2");
            fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
            go_blind(&mut fleet, LONG);
            fleet.run(SOAK / 2);
            assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Progressing/Soaking");
        }
    }
}

#[test]
fn a_site_on_an_overtaken_change_is_not_set_back_when_the_record_is_lost() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = with_second_wave(SimulatedFleet::running(workload, &["depot", "lab", "shop"]), &["shop"]);
        fleet.release("app:2");
        fleet.run_until(|fleet| fleet.site_in("shop").available_image() == Some("app:2"));
        fleet.release("app:3");
        fleet.lose_records();
        assert_images(&fleet, "depot=app:1 lab=app:3 shop=app:2");
    }
}

#[test]
fn a_relabelled_pool_still_waits_for_its_wave_when_the_record_is_lost() {
    let mut fleet = SimulatedFleet::running(WorkloadKind::Deployments, &["depot", "lab", "shop"]);
    fleet.relabel("shop", |pool| pool.next = true);
    fleet.edit(|spec| spec.next_image = Some("app:next".into()));
    fleet.run_until(SimulatedFleet::is_complete);
    fleet.release("app:2");
    fleet.relabel("depot", |pool| pool.next = true);
    fleet.lose_records();
    assert_images(&fleet, "depot=app:1 lab=app:2 shop=app:next");
}

#[test]
fn a_relabelled_pool_stays_when_what_it_runs_is_lost_with_the_record() {
    let mut fleet = SimulatedFleet::running(WorkloadKind::Deployments, &["depot", "lab", "shop"]);
    fleet.relabel("shop", |pool| pool.next = true);
    fleet.edit(|spec| spec.next_image = Some("app:next".into()));
    fleet.run_until(SimulatedFleet::is_complete);
    fleet.release("app:2");
    fleet.relabel("shop", |pool| pool.next = false);
    fleet.lose_records();
    fleet.restart_manager();
    assert_images(&fleet, "depot=app:1 lab=app:2 shop=app:next");
}

#[test]
fn a_fix_that_is_overtaken_in_its_soak_is_not_last_good() {
    for workload in WorkloadKind::ALL {
        let mut fleet = SimulatedFleet::new(workload, DesiredSpec::of("broken")).installed_in(&["lab"]);
        fleet.release("app:2");
        fleet.run_until(|fleet| fleet.state() == "Progressing/Soaking");
        fleet.lose_records();
        fleet.release("app:3");
        assert_eq!(fleet.rollout()["lastGoodRevision"], "", "{workload:?}");
    }
}

#[test]
fn a_pool_that_moves_into_a_passed_wave_must_still_prove_its_own_image() {
    let mut fleet = SimulatedFleet::running(WorkloadKind::Deployments, &["depot", "lab", "shop"]);
    let stores = json!({"name": "stores", "pools": ["shop"], "nodepoolSelector": {"matchLabels": {"tier": "store"}}});
    fleet.edit_policy(&json!({"waves": [{"name": "canary", "pools": ["lab"]}, stores]}));
    fleet.relabel("depot", |pool| pool.next = true);
    let first = fleet.rollout()["revision"].clone();
    fleet.edit(|spec| (spec.image, spec.next_image) = ("app:2".into(), Some("broken".into())));
    fleet.run_until(|fleet| fleet.site_in("depot").has("broken"));
    fleet.relabel("depot", |pool| pool.store = true);
    assert_eq!(fleet.rollout()["lastGoodRevision"], first);
    fleet.run(LONG);
    assert_images_and_state(&fleet, "depot=broken lab=app:2 shop=app:2", "Halted/Failed");
}
