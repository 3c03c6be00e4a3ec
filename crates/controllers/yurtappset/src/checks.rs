//! What `yurt-manager doctor` checks for YurtAppSets.

use yurt_runtime::checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot};
use yurt_workloads::{
    checks::{APP_SETS, ROLLBACK_RESTARTS, ROLLBACK_ROLLOUTS, rollback_restarts, rollback_rollouts},
    reasons::{FIELDS_DEFERRED, WORKLOAD_LEFT_ALONE},
};

pub(crate) const CHECKS: &[Check] = &[
    Check::new("old-workloads", 430, AppliesWhen::Always, old_workloads),
    Check::new("deferred-fields", 440, AppliesWhen::Always, deferred_fields),
    Check::new(ROLLBACK_RESTARTS, 610, AppliesWhen::RollbackPlanned, |cluster, found| {
        rollback_restarts(&APP_SETS, cluster, found)
    })
    .reading(&[APP_SETS]),
    Check::new(ROLLBACK_ROLLOUTS, 620, AppliesWhen::RollbackPlanned, |cluster, found| {
        rollback_rollouts(&APP_SETS, cluster, found)
    })
    .reading(&[APP_SETS]),
];

fn old_workloads(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn(
        "These sets have a workload from OpenYurt v1.4 that stands for no single pool, and is never updated",
        cluster.simulated.warned_with_message(|reason| reason == WORKLOAD_LEFT_ALONE),
        "After the takeover, delete that workload to have one made for each pool. Its pods are replaced.",
    );
    cluster.simulated.require_complete()
}

/// YurtAppDaemons get the same warning, so this covers them too.
fn deferred_fields(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn(
        "These sets and daemons have fields that are not rendered yet, because that would replace their pods",
        cluster.simulated.warned_with_message(|reason| reason == FIELDS_DEFERRED),
        "Check that you still want those fields. To apply them now, edit the pod template; an annotation is enough.",
    );
    cluster.simulated.require_complete()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn what_the_planner_leaves_alone_is_reported_before_and_after() {
        for start in [CheckFixture::upstream, CheckFixture::ours] {
            start(CHECKS).passes();
            start(CHECKS).with_warning(WORKLOAD_LEFT_ALONE).finds("warning old-workloads", "home/x");
            start(CHECKS).with_warning(FIELDS_DEFERRED).finds("warning deferred-fields", "home/x");
        }
    }

    #[test]
    fn going_back_names_what_upstream_would_restart_or_wait_for() {
        let revised = |name: &str| json!({"status": {"currentRevision": name}});
        let going_back = |set| CheckFixture::going_back(CHECKS).with(&APP_SETS, "web", &set);
        going_back(revised("web-694bbcc68")).passes();
        CheckFixture::ours(CHECKS).with(&APP_SETS, "web", &revised("web-x7k2pqrstv")).passes();
        going_back(revised("web-x7k2pqrstv")).finds("warning rollback-restarts", "home/web");
        let stalled = |status| json!({"status": {"conditions": [{"type": "Stalled", "status": status}]}});
        going_back(stalled("False")).passes();
        going_back(stalled("True")).finds("warning rollback-rollouts", "never clears");
    }
}
