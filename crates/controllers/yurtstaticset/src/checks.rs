//! What `yurt-manager doctor` checks for YurtStaticSets.

use yurt_api::{Meta, keys, kind, yurtstaticset};
use yurt_runtime::checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot, ListRequest};
use yurt_workloads::checks::{ROLLBACK_RESTARTS, ROLLBACK_ROLLOUTS, is_our_hash, report_restarts, rollback_rollouts};

const SETS: ListRequest = ListRequest::all(yurtstaticset::KIND);
const MANIFESTS: ListRequest =
    ListRequest::all(kind::CONFIG_MAP).with_label_value(keys::STATIC_POD_MANIFEST, "current");

pub(crate) const CHECKS: &[Check] = &[
    Check::new(ROLLBACK_RESTARTS, 612, AppliesWhen::RollbackPlanned, rollback_restarts).reading(&[MANIFESTS]),
    Check::new(ROLLBACK_ROLLOUTS, 622, AppliesWhen::RollbackPlanned, |cluster, found| {
        rollback_rollouts(&SETS, cluster, found)
    })
    .reading(&[SETS]),
];

fn rollback_restarts(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let is_ours = |manifest: &&Meta| manifest.annotations.get(keys::STATIC_POD_HASH).is_some_and(is_our_hash);
    let manifests = cluster.metadata(&MANIFESTS)?;
    report_restarts(found, manifests.iter().filter(is_ours).map(|manifest| MANIFESTS.title(manifest)).collect());
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn going_back_names_the_manifests_that_this_manager_hashed() {
        let hashed = |hash: &str| {
            let manifest = json!({"metadata": {"annotations": {keys::STATIC_POD_HASH: hash}}});
            CheckFixture::going_back(CHECKS).with(&MANIFESTS, "hub", &manifest)
        };
        hashed("x7k2pqrstv").finds("warning rollback-restarts", "home/hub");
        hashed("694bbcc68").passes();
    }
}
