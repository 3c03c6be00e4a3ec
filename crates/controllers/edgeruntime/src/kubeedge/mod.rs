//! KubeEdge: CloudCore, its iptables-manager, the edge nodes' MQTT broker, and KubeSphere's Edgeservice.

//!
//! ```text
//! spec + live objects + record ─► resolve ─► install ─► staged writes and status
//! ```
//!
//! `install` takes the objects from `workloads`, `config`, `rbac`, `crds` and `certificates`. For a workload that someone
//! else installed it uses `adopted` instead, which changes only what the spec names.

mod address;
mod adopted;
mod certificates;
mod config;
mod crds;
pub(crate) mod helm;
mod install;
mod join;
mod objects;
mod older_release;
mod own_settings;
mod rbac;
mod record;
mod resolve;
mod restart;
mod spec;
mod version;
mod workloads;

use anyhow::Result;
use serde_json::Value;
use yurt_runtime::View;

pub(crate) use address::role_and_address;
pub use join::JoinCommand;
#[cfg(test)]
pub(crate) use join::JoinSources;
pub(crate) use rbac::grants;

use crate::{
    reconcile::StagedWrites,
    status::{RuntimePhase, RuntimeStatus},
};
use objects::LiveObjects;
use spec::Spec;

pub(crate) const NAMESPACE: &str = "kubeedge";
/// Names most of CloudCore's objects, its container and its Helm release.
pub(crate) const CLOUDCORE: &str = "cloudcore";
/// The server certificate that CloudCore makes for itself.
pub(crate) const SERVER_SECRET: &str = "cloudcoresecret";

/// `spec` is that of the ClusterConfiguration, or null if there is none.
pub(crate) fn plan(view: &View<'_>, spec: &Value) -> Result<(StagedWrites, RuntimeStatus)> {
    let live = LiveObjects::fetch(view)?;
    let refusal = match Spec::read(spec) {
        Ok(None) => return Ok(install::remove(view, &live)),
        Ok(Some(spec)) => match resolve::resolve(view, spec, &live) {
            Ok(wanted) => return install::keep(view, &wanted, &live),
            Err(refusal) => refusal,
        },
        Err(error) => error.into(),
    };
    let phase = if live.cloudcore.is_available() { RuntimePhase::Enabled } else { RuntimePhase::Pending };
    Ok((StagedWrites::default(), RuntimeStatus::blocked(phase, refusal.reason, refusal.error.to_string())))
}
