//! Runs the real planners on a copy of the cluster in memory.

use anyhow::Result;
use yurt_api::kind;
use yurt_install::Install;
use yurt_runtime::{
    ControllerRole,
    checks::{CannotCheck, SimulatedRun},
    client::ApiClient,
};
use yurt_simulator::{GapCause, Simulator};

pub(crate) async fn run(api: &ApiClient, install: Install) -> SimulatedRun {
    let failed = |error| SimulatedRun { gap: Some(CannotCheck(format!("{error:#}"))), ..SimulatedRun::default() };
    try_run(api, install).await.unwrap_or_else(failed)
}

async fn try_run(api: &ApiClient, install: Install) -> Result<SimulatedRun> {
    let Install { mut controllers, mut stand_ins, namespace, kinds, .. } = install;
    // Stand-ins show what is left to undo, whether or not the manager has their rights.
    controllers.append(&mut stand_ins);
    // A controller that needs Secrets or other clusters cannot be run with a reader's rights.
    controllers.retain(|enabled| {
        enabled.role == ControllerRole::Controller
            && enabled.declaration.grants().all(|grant| grant.kind != kind::SECRET)
    });
    let mut simulator = Simulator::load(controllers, &namespace, &kinds, api).await?;
    simulator.foresee(drop).await;
    let changes = simulator.take_differences().collect();
    // Some warnings are given only until a status has recorded them, so the last plans no longer have them.
    let given = simulator.events().iter().filter(|event| event.warning).cloned();
    let warnings = given.chain(simulator.warnings()).collect();
    let mut gaps = simulator.gaps().into_iter();
    let gap = gaps.find(|gap| matches!(gap.cause, GapCause::Unanswered | GapCause::Forbidden | GapCause::Failing));
    Ok(SimulatedRun { changes, warnings, gap: gap.map(|gap| CannotCheck(gap.message)) })
}
