//! The one list of controllers.

use yurt_runtime::{Registration, checks::Check};

const CRATES: &[&[Registration]] = &[
    yurt_edgeruntime::CONTROLLERS,
    yurt_coordinator::CONTROLLERS,
    yurt_csrapprover::CONTROLLERS,
    yurt_daemonpods::CONTROLLERS,
    yurt_envbinding::CONTROLLERS,
    yurt_hubleader::CONTROLLERS,
    yurt_loadbalancerset::CONTROLLERS,
    yurt_nodeconversion::CONTROLLERS,
    yurt_nodelifecycle::CONTROLLERS,
    yurt_nodepool::CONTROLLERS,
    yurt_platformadmin::CONTROLLERS,
    yurt_podbinding::CONTROLLERS,
    yurt_raven::CONTROLLERS,
    yurt_rolloutpolicy::CONTROLLERS,
    yurt_servicetopology::CONTROLLERS,
    yurt_yurtappdaemon::CONTROLLERS,
    yurt_yurtappset::CONTROLLERS,
    yurt_yurtstaticset::CONTROLLERS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Registration> {
    CRATES.iter().copied().flatten()
}

/// The checks that the controllers add to `doctor`.
pub(crate) fn checks() -> Vec<Check> {
    all().flat_map(|controller| controller.checks).copied().collect()
}
