//! YurtAppDaemon, which runs the same workload in every selected pool, and YurtAppOverrider, which varies it by pool.
//!
//! `yurt-workloads` renders and writes the workloads, overrides included. This crate adds the daemon's own `status` and
//! `admission`, and in `overrider` the checks of an overrider.

mod admission;
mod checks;
mod overrider;
mod reasons;
mod status;
mod status_rows;
#[cfg(test)]
mod tests;

use anyhow::Result;
use yurt_api::{kind, reason::Reports, yurtappdaemon, yurtappoverrider, yurtappset};
use yurt_runtime::{
    Controller, CustomKinds, Declaration, Grant, ManagerSettings, Registration, Verb, checks::Check,
    status_rows::StatusKind,
};

pub const CONTROLLERS: &[Registration] =
    &[Registration::of::<YurtAppDaemonController>(), Registration::of::<YurtAppOverriderController>()];

struct YurtAppDaemonController;

impl Controller for YurtAppDaemonController {
    const NAME: &'static str = "yurt-app-daemon-controller";
    const ALIASES: &'static [&'static str] = &["yurtappdaemon"];
    const ABOUT: &'static str = "Runs each YurtAppDaemon's Deployment or StatefulSet in every pool that it selects";
    const WORKERS: Option<(&'static str, u16)> = Some(("yurtappdaemon", 3));
    const DEFINES: CustomKinds = &[&yurtappdaemon::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[
        reasons::REPORTS,
        yurt_workloads::reasons::REPORTS,
        yurt_rollout::reasons::REPORTS,
        yurt_api::condition::REPORTS,
    ];
    const CHECKS: &'static [Check] = checks::CHECKS;
    const STATUS_KINDS: &'static [StatusKind] = status_rows::KINDS;
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        Ok(yurt_workloads::declare("daemons", status::plan)
            .hook(admission::defaulting())
            .hook(yurt_warnings::for_daemon(admission::validation())))
    }
}

struct YurtAppOverriderController;

impl Controller for YurtAppOverriderController {
    const NAME: &'static str = "yurt-app-overrider-controller";
    const ALIASES: &'static [&'static str] = &["yurtappoverrider"];
    const ABOUT: &'static str = "Checks YurtAppOverriders, which change an app's workloads pool by pool";
    const WORKERS: Option<(&'static str, u16)> = Some(("yurtappoverrider", 3));
    const DEFINES: CustomKinds = &[&yurtappoverrider::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[overrider::reasons::REPORTS];
    const CHECKS: &'static [Check] = checks::OVERRIDER_CHECKS;
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        Ok(Declaration::new()
            .reconciler(overrider::reconciler())
            .hook(overrider::defaulting())
            .hook(yurt_warnings::for_overrider(overrider::validation()))
            .may(Grant::new(&[Verb::Get], yurtappdaemon::KIND))
            .may(Grant::new(&[Verb::Get], yurtappset::KIND))
            // For dry runs.
            .may(Grant::new(&[Verb::Create], kind::DEPLOYMENT))
            .may(Grant::new(&[Verb::Create], kind::STATEFUL_SET)))
    }
}
