//! No object grows with the fleet towards the API server's limit of 1 MiB.

use serde_json::json;

use super::*;
use crate::fleet::{DesiredSpec, PoolSetup, TICK};

/// An eighth of the limit.
const MAX_BYTES: usize = 128 * 1024;

/// Every site soaks `app:2` at once.
fn soaking(workload: WorkloadKind, pools: usize, nodes: usize) -> SimulatedFleet {
    let mut fleet = SimulatedFleet::new(workload, DesiredSpec { replicas: Some(1), ..DesiredSpec::of("app:1") });
    fleet.edit_policy(&json!({"waves": [{"name": "all", "nodepoolSelector": {}, "soak": "1h"}]}));
    let names: Vec<_> = (0..pools).map(|number| format!("store{number:04}.north.retail.example")).collect();
    fleet.install(names.iter().map(|name| (name.as_str(), PoolSetup { nodes, ..PoolSetup::default() })));
    fleet.run(2 * TICK);
    fleet.release("app:2");
    fleet.run(2 * TICK);
    assert_eq!((fleet.state().as_str(), &fleet.rollout()["waiting"]), ("Progressing/Soaking", &json!(0)));
    fleet
}

#[track_caller]
fn assert_small(fleet: &SimulatedFleet) {
    for object in fleet.records().into_iter().chain([fleet.object(), fleet.policy()]) {
        let (size, name) = (object.to_string().len(), &object["metadata"]["name"]);
        assert!(size <= MAX_BYTES, "{} {name} takes {size} bytes", object["kind"]);
    }
}

#[test]
fn two_thousand_soaking_nodes_make_no_large_object() {
    assert_small(&soaking(WorkloadKind::DaemonSet, 20, 100));
}

#[test]
fn three_thousand_soaking_pools_make_no_large_object() {
    assert_small(&soaking(WorkloadKind::Deployments, 3000, 1));
}
