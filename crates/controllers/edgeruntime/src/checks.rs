//! What `yurt-manager doctor` checks for KubeEdge's CloudCore.

use yurt_api::{Meta, keys, kind};
use yurt_runtime::{
    Controller,
    checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot, ListRequest},
};

use crate::{
    EdgeRuntimeController,
    kubeedge::{CLOUDCORE, NAMESPACE},
};

const CLOUD_CORE: ListRequest = ListRequest::all(kind::DEPLOYMENT).in_namespace(NAMESPACE).named(CLOUDCORE);

pub(crate) const CHECKS: &[Check] =
    &[Check::new("cloudcore", 540, AppliesWhen::ControllerRuns(EdgeRuntimeController::NAME), adoption)
        .reading(&[CLOUD_CORE])];

fn adoption(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let is_foreign = |deployment: &&Meta| deployment.labels.non_empty(keys::EDGERUNTIME).is_none();
    found.warn(
        "This CloudCore will be adopted when the edge runtime is switched on",
        cluster.metadata(&CLOUD_CORE)?.iter().filter(is_foreign).map(|deployment| CLOUD_CORE.title(deployment)),
        "Run `yurt-manager plan` on the ClusterConfiguration first: a field that differs from what runs restarts it.",
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn a_cloud_core_that_another_program_installed_is_named() {
        let with = |deployment| CheckFixture::ours(CHECKS).with(&CLOUD_CORE, "cloudcore", &deployment);
        with(json!({})).finds("warning cloudcore", "will be adopted");
        with(json!({"metadata": {"labels": {keys::EDGERUNTIME: "kubeedge"}}})).passes();
    }
}
