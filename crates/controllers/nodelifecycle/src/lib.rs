//! Node heartbeats, conditions, taints and eviction.
//!
//! Each step is a reconciler of its own that reads what the one before wrote to the cluster:
//!
//! ```text
//! heartbeat: silence → Ready=Unknown ─┬→ taints: NoSchedule → zones: NoExecute, at a rate → eviction
//!                                     └→ readiness: the node's pods leave service
//! ```

mod checks;
mod delegate;
mod eviction;
mod flags;
mod health;
mod heartbeat;
mod patch;
mod readiness;
mod reasons;
mod registration;
mod taints;
#[cfg(test)]
mod tests;
mod zones;

use anyhow::Result;
use yurt_api::{kind, nodepool, reason::Reports};
use yurt_kubernetes::cached::lease;
use yurt_runtime::{Controller, CustomKinds, Declaration, Grant, ManagerSettings, Registration, Verb, checks::Check};

use crate::flags::{Flags, TaintEviction};

pub const CONTROLLERS: &[Registration] =
    &[Registration::of::<NodeLifecycle>(), Registration::of::<delegate::DelegateLease>()];

struct NodeLifecycle;

impl Controller for NodeLifecycle {
    const NAME: &'static str = "node-life-cycle-controller";
    const ALIASES: &'static [&'static str] = &["nodelifecycle"];
    const ABOUT: &'static str = "Marks, taints and drains failed nodes, in place of Kubernetes' own controller";

    const DEFINES: CustomKinds = &[&nodepool::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS];
    const CHECKS: &'static [Check] = checks::CHECKS;
    type Flags = Flags;

    fn declare(flags: Flags, _: &ManagerSettings) -> Result<Declaration> {
        flags.check()?;
        let declaration = Declaration::new()
            .reconciler(heartbeat::reconciler(flags))
            .reconciler(taints::reconciler())
            .reconciler(zones::reconciler(flags))
            .reconciler(readiness::reconciler(flags))
            .reconciler(registration::reconciler())
            .may(Grant::new(&[Verb::Get], kind::LEASE).in_namespace(lease::NAMESPACE))
            .may(Grant::new(&[Verb::Patch], kind::NODE))
            .may(Grant::status(kind::NODE))
            .may(Grant::status(kind::POD));
        let declaration = zones::GAUGES.into_iter().fold(declaration, Declaration::gauge);
        if flags.taint_eviction == TaintEviction::Off {
            return Ok(declaration);
        }
        Ok(declaration
            .reconciler(eviction::reconciler(flags))
            .may(Grant::new(&[Verb::Get], kind::NODE))
            .may(Grant::new(&[Verb::Get, Verb::Delete], kind::POD)))
    }
}
