//! Rule 2: whatever changes what a site is given is a change, and goes by waves.

use serde_json::json;

use super::*;
use crate::fleet::{DesiredSpec, PoolSetup, STARTUP, SiteWrite, TICK};

fn nineteen_pools() -> SimulatedFleet {
    let shops: Vec<_> = (1..19).map(|number| format!("shop{number}")).collect();
    let names: Vec<_> = shops.iter().map(String::as_str).chain(["lab"]).collect();
    SimulatedFleet::running(WorkloadKind::Deployments, &names)
}

fn workloads(fleet: &SimulatedFleet) -> usize {
    fleet.sites().iter().filter(|site| site.live.is_some()).count()
}

#[test]
fn pools_that_are_labelled_into_a_tweak_wait_for_the_canary() {
    for workload in PER_POOL {
        let mut fleet = SimulatedFleet::running(workload, &["lab", "shop", "shop2"]);
        fleet.edit(|spec| spec.next_image = Some("broken".into()));
        fleet.run(LONG);
        for pool in ["lab", "shop", "shop2"] {
            fleet.relabel(pool, |pool| pool.next = true);
            fleet.run(TICK);
        }
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=broken shop=app:1 shop2=app:1", "Halted/Failed");
    }
}

#[test]
fn a_pools_taint_is_a_change_that_obeys_the_policy() {
    let mut fleet = lab_and_shop(WorkloadKind::AppDaemon);
    fleet.set_paused(true);
    fleet.edit(|spec| spec.tolerant_pool = Some("shop".into()));
    fleet.run(LONG);
    assert_nothing_moved(&fleet);
    assert_eq!(fleet.state(), "Waiting/Paused");

    fleet.set_paused(false);
    assert!(fleet.site_in("shop").live.unwrap().tolerant);
}

#[test]
fn a_first_install_applies_at_once() {
    for workload in PER_POOL {
        let mut fleet = SimulatedFleet::new(workload, DesiredSpec::of("app:1"));
        fleet.set_window_open(false);
        fleet.install(["lab", "shop"].map(|name| (name, PoolSetup::default())));
        assert_images(&fleet, "lab=app:1 shop=app:1");
        fleet.run(STARTUP);
        assert_eq!(fleet.state(), "Complete/Complete");
    }
}

#[test]
fn replicas_apply_at_once_and_clear_no_failure() {
    for workload in PER_POOL {
        let mut fleet = lab_and_shop(workload);
        release_broken(&mut fleet);
        fleet.set_paused(true);
        fleet.edit(|spec| spec.replicas = Some(3));
        assert_eq!(["lab", "shop"].map(|pool| fleet.site_in(pool).replicas), [3, 3]);
        assert_images_and_state(&fleet, "lab=broken shop=app:1", "Halted/Failed");
    }
}

#[test]
fn a_new_pool_gets_last_good_at_once_and_the_change_with_its_wave() {
    for workload in CAN_ROLL_BACK {
        let mut fleet = lab_and_shop(workload);
        fleet.release("app:2");
        fleet.add_pool("shop2", PoolSetup::default());
        assert_images(&fleet, "lab=app:2 shop=app:1 shop2=app:1");
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:2 shop2=app:2", "Complete/Complete");
    }
}

#[test]
fn a_site_frees_its_share_of_the_budget_when_it_is_ready() {
    for workload in WorkloadKind::ALL {
        let mut fleet = SimulatedFleet::running(workload, &["lab", "lab2"]);
        let wave = json!({"name": "canary", "pools": ["lab", "lab2"], "soak": "1h", "maxConcurrentPools": 1});
        fleet.edit_policy(&json!({"waves": [wave]}));
        fleet.release("app:2");
        fleet.run(TICK);
        assert_images(&fleet, "lab=app:2 lab2=app:1");
        fleet.run_until(|fleet| fleet.site_in("lab").available_image() == Some("app:2"));
        fleet.run(TICK);
        assert_images(&fleet, "lab=app:2 lab2=app:2");
    }
}

#[test]
fn a_mistyped_selector_deletes_nothing_while_the_policy_is_paused() {
    let mut fleet = nineteen_pools();
    fleet.edit_policy(&json!({"paused": true, "maxRemovedPools": "100%"}));
    fleet.edit(|spec| spec.selector = "egde");
    fleet.run(LONG);
    assert_nothing_moved(&fleet);

    fleet.set_paused(false);
    assert_eq!(workloads(&fleet), 0);
}

#[test]
fn a_removal_waits_for_the_window_unless_its_pool_is_gone() {
    for workload in PER_POOL {
        let mut fleet = SimulatedFleet::running(workload, &["lab", "shop", "shop2"]);
        fleet.set_window_open(false);
        fleet.relabel("shop", |pool| pool.selected = false);
        fleet.remove_pool("shop2");
        fleet.run(LONG);
        assert_eq!(fleet.writes, [SiteWrite::Remove { site: "shop2".into() }]);
        assert_eq!(fleet.state(), "Waiting/OutsideWindow");

        fleet.set_window_open(true);
        assert_images_and_state(&fleet, "lab=app:1", "Complete/Complete");
    }
}

#[test]
fn none_of_too_many_removals_goes_until_the_limit_is_raised() {
    let mut fleet = nineteen_pools();
    fleet.set_paused(true);
    for pool in ["shop1", "shop2"] {
        fleet.relabel(pool, |pool| pool.selected = false);
    }
    fleet.set_paused(false);
    fleet.run(LONG);
    assert_eq!((workloads(&fleet), fleet.state().as_str()), (19, "Blocked/TooManyRemovals"));
    assert_message_names(&fleet, "maxRemovedPools");

    fleet.edit_policy(&json!({"maxRemovedPools": 2}));
    assert_eq!((workloads(&fleet), fleet.state().as_str()), (17, "Complete/Complete"));
}

#[test]
fn a_new_pool_that_has_just_been_updated_waits_for_its_wave_with_the_next_change() {
    let spec = DesiredSpec { next_image: Some("app:next".into()), ..DesiredSpec::of("app:1") };
    let mut fleet = SimulatedFleet::new(WorkloadKind::Deployments, spec).installed_in(&["lab"]);
    fleet.add_pool("shop", PoolSetup { next: true, ..PoolSetup::default() });
    fleet.edit(|spec| spec.next_image = None);
    assert_images(&fleet, "lab=app:1 shop=app:1");
    fleet.release("broken");
    assert_images(&fleet, "lab=broken shop=app:1");
}
