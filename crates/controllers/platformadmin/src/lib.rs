//! PlatformAdmin: EdgeX Foundry in each pool.
//!
//! ```text
//! PlatformAdmins of a namespace ─► its framework ─► ConfigMaps, Services, claims, YurtAppSets, the dock's account ─► status
//! ```
//!
//! `namespace` plans one namespace. It sorts the PlatformAdmins (`platforms`), completes the `framework`, which is the
//! ConfigMap that says how each component runs, from the `catalogue` and the `dock`, and has `children` and `storage` plan
//! the objects. `status` reports the result.
//!
//! An older EdgeX keeps a site's devices in a Redis without a persistent volume, so a restart erases them. A pod template
//! is therefore rendered once, into the framework, and changes only when someone edits it there.

mod admission;
mod catalogue;
mod checks;
mod children;
mod device_finalizers;
mod dock;
mod framework;
mod namespace;
mod platforms;
mod pod_parts;
mod reasons;
mod release;
mod status;
mod status_rows;
mod storage;
#[cfg(test)]
mod tests;

use anyhow::Result;
use yurt_api::{
    condition, device, deviceprofile, deviceservice,
    kind::{CONFIG_MAP, SERVICE},
    nodepool, platformadmin,
    reason::Reports,
    yurtappset,
};
use yurt_runtime::{
    Controller, CustomKinds, Declaration, Grant, ManagerSettings, Registration,
    Verb::{Create, Delete, Get, List, Patch},
    checks::Check,
    status_rows::StatusKind,
};

pub const CONTROLLERS: &[Registration] = &[Registration::of::<PlatformAdminController>()];

struct PlatformAdminController;

#[derive(clap::Args)]
struct Flags {
    /// This program's image, for each yurt-iot-dock that is added from now on. The chart sets it
    #[arg(long, value_name = "IMAGE", default_value = dock::DEFAULT_IMAGE, value_parser = dock::parse_image)]
    iot_dock_image: String,
}

impl Controller for PlatformAdminController {
    const NAME: &'static str = "platform-admin-controller";
    const ALIASES: &'static [&'static str] = &["platformadmin"];
    const ABOUT: &'static str = "Runs EdgeX Foundry in each PlatformAdmin's pools";
    const WORKERS: Option<(&'static str, u16)> = Some(("platform-administrator", 3));
    const DEFINES: CustomKinds =
        &[&platformadmin::DEFINITION, &device::DEFINITION, &deviceservice::DEFINITION, &deviceprofile::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS, condition::REPORTS];
    const CHECKS: &'static [Check] = checks::CHECKS;
    const STATUS_KINDS: &'static [StatusKind] = status_rows::KINDS;
    type Flags = Flags;

    fn declare(flags: Flags, _: &ManagerSettings) -> Result<Declaration> {
        let declaration = Declaration::new()
            .reconciler(namespace::reconciler(flags.iot_dock_image))
            .reconciler(device_finalizers::reconciler())
            .may(Grant::new(&[Patch], platformadmin::KIND))
            .may(Grant::status(platformadmin::KIND))
            .may(Grant::new(&[Get, Create, Patch, Delete], CONFIG_MAP))
            .may(Grant::new(&[Get, Create, Patch, Delete], SERVICE))
            .may(Grant::new(&[Create, Patch, Delete], yurtappset::KIND))
            .hook(admission::defaulting())
            .hook(yurt_warnings::for_any_kind(admission::validation()))
            .may(Grant::new(&[List], platformadmin::KIND))
            .may(Grant::new(&[Get], nodepool::KIND));
        Ok(storage::declare(children::account::declare(declaration)))
    }
}
