//! The checker must be able to fail. Here the manager is told something else behind its back, and so looks like one
//! that ignores a hold.

use serde_json::{Value, json};
use yurt_api::rolloutaction;

use super::{
    ModelRun,
    checker::RolloutRule,
    setup::{CheckSetup, RunSetup},
    step::ModelStep,
    verb::ModelVerb,
};
use crate::{
    fleet::{DEADLINE, SOAK, SimulatedFleet, TICK, WorkloadKind},
    kubernetes::{key, name_of},
};

const PLAIN: RunSetup = RunSetup {
    first_image: "app:first",
    max_unavailable: "100%",
    rolls_back: true,
    needs_approval: false,
    max_failed_pools: 0,
    deadline: DEADLINE,
    check: None,
    pulls_ahead: false,
};

/// Takes `steps`, does the damage, and then releases `image` and waits for the checker to object.
#[track_caller]
fn assert_caught(
    rule: RolloutRule,
    setup: RunSetup,
    steps: &[ModelStep],
    damage: impl FnOnce(&mut SimulatedFleet),
    image: &str,
) {
    let mut run = ModelRun::start(WorkloadKind::Deployments, setup);
    for step in steps {
        run.take(step);
    }
    assert!(run.checker.violations.is_empty(), "{}", run.log.join("\n"));
    damage(&mut run.fleet);
    run.take(&ModelStep::Release(image.into()));
    for _ in 0..(SOAK + 2 * DEADLINE) / TICK {
        if run.checker.violations.contains_key(&rule) {
            return;
        }
        run.take(&ModelStep::Run(TICK));
    }
    panic!("{rule:?} was not broken:\n{}", run.log.join("\n"));
}

fn with_policy(patch: Value) -> impl FnOnce(&mut SimulatedFleet) {
    move |fleet| fleet.edit_policy(&patch)
}

fn with_stores(field: &'static str, value: Value) -> impl FnOnce(&mut SimulatedFleet) {
    move |fleet| {
        let mut waves = fleet.policy()["spec"]["waves"].clone();
        waves[1][field] = value;
        fleet.edit_policy(&json!({"waves": waves}));
    }
}

/// The one action keeps its status, and no longer reaches the workload.
fn hide_action(fleet: &mut SimulatedFleet) {
    let action = key(name_of(fleet.cluster.list(rolloutaction::KIND)[0]));
    fleet.cluster.patch(rolloutaction::KIND, &action, &json!({"spec": {"workload": {"name": "other"}}})).unwrap();
}

#[test]
fn the_checker_notices_a_missing_approval_pull_or_reading() {
    let approval = RunSetup { needs_approval: true, ..PLAIN };
    assert_caught(RolloutRule::Gate, approval, &[], with_stores("approval", json!("Automatic")), "app:2");
    let pulls = RunSetup { pulls_ahead: true, ..PLAIN };
    assert_caught(RolloutRule::Gate, pulls, &[], with_policy(json!({"prePull": null})), "app:2");
    assert_caught(RolloutRule::Gate, pulls, &[], with_policy(json!({"prePull": {"maxConcurrentPools": 3}})), "app:2");
    let check = RunSetup { check: Some(CheckSetup { by_pool: true, failure_limit: 0 }), ..PLAIN };
    assert_caught(RolloutRule::Evidence, check, &[], with_policy(json!({"checks": null})), "app:2");
}

#[test]
fn the_checker_notices_a_wrong_limit_or_deadline() {
    let steps = [ModelStep::BadHardware("shop", true)];
    assert_caught(RolloutRule::Tolerance, PLAIN, &steps, with_stores("maxFailedPools", json!(1)), "app:2");
    assert_caught(RolloutRule::LastGood, PLAIN, &steps, with_stores("progressDeadline", json!("30s")), "app:2");
    let (tolerant, steps) = (RunSetup { max_failed_pools: 1, ..PLAIN }, [ModelStep::BadHardware("shop2", true)]);
    assert_caught(RolloutRule::Tolerance, tolerant, &steps, with_stores("maxFailedPools", json!(0)), "app:2");
}

#[test]
fn the_checker_notices_an_ignored_pause_pin_or_abort() {
    assert_caught(RolloutRule::Change, PLAIN, &[ModelStep::Act(ModelVerb::Pause)], hide_action, "app:2");
    let pin = ModelStep::Act(ModelVerb::Pin { pool: "lab", to: None, seconds: None });
    assert_caught(RolloutRule::Pin, PLAIN, &[pin], hide_action, "app:2");
    let abort = [ModelStep::Release("app:2".into()), ModelStep::Act(ModelVerb::Abort)];
    assert_caught(RolloutRule::Recall, PLAIN, &abort, SimulatedFleet::retry, "app:2");
}
