//! YurtAppSet: runs a Deployment or StatefulSet in each chosen pool, with tweaks for some pools.
//!
//! `yurt-workloads` renders and writes the workloads. This crate adds the set's own `status` and `admission`.

mod admission;
mod checks;
mod reasons;
mod status;
mod status_rows;
#[cfg(test)]
mod tests;

use anyhow::Result;
use yurt_api::{reason::Reports, yurtappset};
use yurt_runtime::{
    Controller, CustomKinds, Declaration, ManagerSettings, Registration, checks::Check, status_rows::StatusKind,
};

pub const CONTROLLERS: &[Registration] = &[Registration::of::<YurtAppSetController>()];

struct YurtAppSetController;

impl Controller for YurtAppSetController {
    const NAME: &'static str = "yurt-app-set-controller";
    const ALIASES: &'static [&'static str] = &["yurtappset"];
    const ABOUT: &'static str = "Runs each YurtAppSet's Deployment or StatefulSet in its pools";
    const WORKERS: Option<(&'static str, u16)> = Some(("yurtappset", 3));
    const DEFINES: CustomKinds = &[&yurtappset::DEFINITION];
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
        Ok(yurt_workloads::declare("sets", status::plan)
            .gauge(status::WORKLOADS)
            .hook(admission::defaulting())
            .hook(yurt_warnings::for_set(admission::validation())))
    }
}
