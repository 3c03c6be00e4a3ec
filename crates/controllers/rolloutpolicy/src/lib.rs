//! RolloutPolicy: checks a policy at admission, and reports the rollouts that follow it.
//!
//! Each workload's own controller carries its rollout out. `followers` reads where those rollouts stand, and `status` turns
//! that into the policy's status and the metrics. `actions` admits and prunes the RolloutActions by which people steer a
//! rollout. `checks` runs the queries by which a policy judges updated sites.

mod actions;
mod checks;
mod followers;
mod reasons;
mod status;
mod status_rows;
#[cfg(test)]
mod tests;

use anyhow::Result;
use yurt_api::{
    reason::Reports,
    rolloutaction,
    rolloutpolicy::{self, RolloutPolicy},
};
use yurt_rollout::ParsedPolicy;
use yurt_runtime::{
    Controller, CustomKinds, Declaration, Grant, Hook, ManagerSettings, Registration,
    admission::{AdmissionResponse, Operation},
    checks::Check,
    status_rows::StatusKind,
};

pub const CONTROLLERS: &[Registration] = &[Registration::of::<RolloutPolicyController>()];

struct RolloutPolicyController;

impl Controller for RolloutPolicyController {
    const NAME: &'static str = "rollout-policy-controller";
    const ALIASES: &'static [&'static str] = &["rolloutpolicy"];
    const ABOUT: &'static str = "Checks RolloutPolicies and RolloutActions, and reports how rollouts stand";
    const DEFINES: CustomKinds = &[&rolloutpolicy::DEFINITION, &rolloutaction::DEFINITION];
    const REPORTS: &'static [&'static Reports] =
        &[reasons::REPORTS, yurt_rollout::reasons::REPORTS, yurt_api::condition::REPORTS];
    const STATUS_KINDS: &'static [StatusKind] = status_rows::KINDS;
    const WORKERS: Option<(&'static str, u16)> = Some(checks::WORKERS);
    const CHECKS: &'static [Check] = &[checks::DOCTOR_CHECK, actions::DOCTOR_CHECK, actions::ROLLBACK_CHECK];
    type Flags = checks::Flags;

    fn declare(flags: checks::Flags, _: &ManagerSettings) -> Result<Declaration> {
        let checks = checks::MetricChecks::new(&flags)?;
        Ok(actions::declare(checks.declare(Declaration::new()))
            .reconciler(status::reconciler())
            .may(Grant::status(rolloutpolicy::KIND))
            .gauge(status::POOLS)
            .gauge(status::STATE)
            .hook(yurt_warnings::for_policy(checks.warn(validation()))))
    }
}

fn validation() -> Hook {
    Hook::new(
        "validate.rolloutpolicy.fleet.yurtmanager.io",
        "/validate-fleet-yurtmanager-io-v1alpha1-rolloutpolicy",
        rolloutpolicy::KIND,
        &[Operation::Create, Operation::Update],
        |request, _| {
            let policy = request.object::<RolloutPolicy>()?;
            let changed = request.old_object::<RolloutPolicy>().is_none_or(|old| old.spec != policy.spec);
            Ok(AdmissionResponse::invalid(ParsedPolicy::parse(&policy.spec).err().filter(|_| changed)))
        },
    )
}
