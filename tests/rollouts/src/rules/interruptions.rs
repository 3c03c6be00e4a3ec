//! The manager stops between the writes of a record that takes two ConfigMaps.

use super::*;
use crate::fleet::{DesiredSpec, PoolSetup, Reading, STARTUP, TICK};

/// The canary `shop` is in the second ConfigMap, and waits for a reading of `app:2`.
fn two_shards() -> SimulatedFleet {
    let mut fleet =
        SimulatedFleet::new(WorkloadKind::Deployments, DesiredSpec { replicas: Some(1), ..DesiredSpec::of("app:1") });
    let waves = json!([{"name": "canary", "pools": ["shop"]}]);
    fleet.edit_policy(&json!({"waves": waves, "onFailure": "Rollback"}));
    let names: Vec<_> = (0..250).map(|number| format!("a{number}")).chain(["shop".into()]).collect();
    fleet.install(names.iter().map(|name| (name.as_str(), PoolSetup::default())));
    fleet.run(2 * TICK);
    fleet.set_check(&json!({}));
    fleet.release("app:2");
    fleet.run(STARTUP);
    fleet
}

/// Stores what `step` does to the second ConfigMap, but not to the first, and then starts a new manager.
fn interrupt<T>(fleet: &mut SimulatedFleet, step: impl FnOnce(&mut SimulatedFleet) -> T) -> T {
    let before = fleet.back_up_records();
    fleet.cluster.hang_watches(true);
    let result = step(fleet);
    fleet.cluster.hang_watches(false);
    fleet.cluster.crash_after(1).unwrap();
    let after = fleet.back_up_records();
    assert!(after[0] == before[0] && after[1] != before[1]);
    fleet.settle();
    result
}

#[test]
fn a_failure_and_a_retry_both_outlast_it() {
    let mut fleet = two_shards();
    interrupt(&mut fleet, |fleet| fleet.take_readings(|_| Reading::Failed));
    fleet.run(STARTUP);
    assert_eq!(fleet.state(), "RolledBack/Failed");
    assert!(fleet.sites().iter().all(|site| site.has("app:1")));

    let retry = interrupt(&mut fleet, |fleet| fleet.act(&json!({"action": "Retry"})));
    assert_eq!(fleet.phase_of(&retry), "Applied");
    assert!(fleet.site_in("shop").has("app:2"));
}
