//! KubeEdge: CloudCore, its iptables-manager, the edge nodes' MQTT broker, and KubeSphere's Edgeservice.

mod address;
mod adopted;
mod certificates;
mod config;
mod crds;
pub(crate) mod helm;
mod install;
mod join;
mod memory;
mod objects;
mod older_release;
mod own;
mod rbac;
mod restart;
mod settle;
mod spec;
mod version;
mod workloads;

use anyhow::Result;
use serde_json::Value;
use yurt_runtime::View;

pub(crate) use address::node_facts;
pub use join::Join;
#[cfg(test)]
pub(crate) use join::Sources;
pub(crate) use rbac::grants;

use crate::{
    reconcile::Steps,
    status::{Phase, Report},
};
use objects::Objects;
use spec::Spec;

const NAMESPACE: &str = "kubeedge";
/// Names most of CloudCore's objects, its container and its Helm release.
pub(crate) const CLOUDCORE: &str = "cloudcore";
/// The server certificate that CloudCore makes for itself.
pub(crate) const SERVER_SECRET: &str = "cloudcoresecret";

/// `spec` is that of the ClusterConfiguration, or null if there is none.
pub(crate) fn plan(view: &View<'_>, spec: &Value) -> Result<(Steps, Report)> {
    let live = Objects::fetch(view)?;
    let refusal = match Spec::read(spec) {
        Ok(None) => return Ok(install::remove(view, &live)),
        Ok(Some(spec)) => match settle::settle(view, spec, &live) {
            Ok(wanted) => return install::keep(view, &wanted, &live),
            Err(refusal) => refusal,
        },
        Err(error) => error.into(),
    };
    let phase = if live.cloudcore.is_available() { Phase::Enabled } else { Phase::Pending };
    Ok((Steps::default(), Report::blocked(phase, refusal.reason, refusal.error.to_string())))
}
