//! Installs and keeps the edge runtime that a ClusterConfiguration asks for. KubeEdge is the one runtime so far.
//!
//! `watches` enqueues the one key, and `reconcile` turns the writes and the status that [`kubeedge`] plans into a plan.
//! `input` reads the spec, which has no schema. `live` and `overlay` lay what we want over an object that Helm or a user
//! may have added to, and `endpoint` tells KubeSphere where the runtime is.

mod checks;
mod endpoint;
mod input;
pub mod kubeedge;
mod live;
mod overlay;
mod reasons;
mod reconcile;
mod status;
#[cfg(test)]
mod tests;
mod watches;

use anyhow::Result;
use yurt_api::{clusterconfiguration, condition, reason::Reports};
use yurt_runtime::{
    Controller, ControllerRole, CustomKinds, Declaration, Grant, ManagerSettings, Registration, Verb, checks::Check,
};

pub const CONTROLLERS: &[Registration] = &[Registration::of::<EdgeRuntimeController>()];

struct EdgeRuntimeController;

impl Controller for EdgeRuntimeController {
    const NAME: &'static str = "edgeruntime";
    const ABOUT: &'static str = "Installs and keeps KubeEdge CloudCore as a ClusterConfiguration asks";
    const ROLE: ControllerRole = ControllerRole::OptIn;
    const DEFINES: CustomKinds = &[&clusterconfiguration::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS, condition::REPORTS];
    const CHECKS: &'static [Check] = checks::CHECKS;
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        // No right is tied to a namespace, because neither namespace need exist when the RBAC is applied.
        let declaration = Declaration::new()
            .reconciler(watches::reconciler())
            .may(Grant::new(&[Verb::Patch], clusterconfiguration::KIND).named(clusterconfiguration::NAME))
            .may(Grant::status(clusterconfiguration::KIND).named(clusterconfiguration::NAME));
        Ok(kubeedge::grants().fold(declaration, Declaration::may))
    }
}
