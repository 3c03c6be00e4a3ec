//! What `yurt-manager doctor` checks for actions.

use yurt_api::{
    Object,
    rolloutaction::{ActionPhase, KIND, RolloutAction},
};
use yurt_runtime::{
    Controller,
    checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot, ListRequest},
};

use crate::RolloutPolicyController;

const ACTIONS: ListRequest = ListRequest::all(KIND);

pub(crate) const DOCTOR_CHECK: Check =
    Check::new("rollout-actions", 187, AppliesWhen::AfterTakeover, rollout_actions).reading(&[ACTIONS]);
pub(crate) const ROLLBACK_CHECK: Check =
    Check::new("rollback-rollouts", 624, AppliesWhen::RollbackPlanned, rollback_rollouts).reading(&[ACTIONS]);

fn rollout_actions(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    if !cluster.controllers.contains(&RolloutPolicyController::NAME) {
        found.warn(
            "The controller rolloutpolicy is off, so nothing checks the authors and rights of actions such as these",
            cluster.titles::<RolloutAction>(&ACTIONS, |_| true)?,
            "Add rolloutpolicy to --controllers.",
        );
    }
    let is_unanswered =
        |action: &Object<RolloutAction>| action.status.phase.is_none() && !action.status.message.is_empty();
    found.warn(
        "No controller has answered these actions yet",
        cluster.titles(&ACTIONS, is_unanswered)?,
        "See why with `yurt-manager status roa`, and delete those that you no longer want.",
    );
    Ok(())
}

fn rollback_rollouts(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn(
        "OpenYurt ignores these pauses and pins, so it would update the sites that they hold",
        cluster.titles::<RolloutAction>(&ACTIONS, |action| action.status.phase == Some(ActionPhase::InForce))?,
        "Lift each and let its rollout finish, or revert the workload's spec, before you go back.",
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_simulator::CheckFixture;

    use super::*;

    const CHECKS: &[Check] = &[DOCTOR_CHECK, ROLLBACK_CHECK];

    #[test]
    fn the_doctor_names_actions_that_are_unchecked_unanswered_or_would_be_ignored() {
        let with = |mut fixture: CheckFixture, status| {
            fixture.cluster.controllers.push(RolloutPolicyController::NAME);
            fixture.with(&ACTIONS, "hold", &json!({"status": status}))
        };
        with(CheckFixture::ours(CHECKS), json!({})).passes();
        with(CheckFixture::ours(CHECKS), json!({"phase": "InForce", "message": "paused"})).passes();
        with(CheckFixture::ours(CHECKS), json!({"message": "why"})).finds("warning rollout-actions", "has answered");
        with(CheckFixture::going_back(CHECKS), json!({"phase": "Ended"})).passes();
        with(CheckFixture::going_back(CHECKS), json!({"phase": "InForce"})).finds("warning rollback-rollouts", "pins");
        CheckFixture::ours(CHECKS).with(&ACTIONS, "hold", &json!({})).finds("warning rollout-actions", "is off");
    }
}
