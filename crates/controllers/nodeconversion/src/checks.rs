//! What `yurt-manager doctor` checks for the conversion of nodes.

use yurt_api::{Meta, keys, kind};
use yurt_runtime::checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot, ListRequest};

use crate::reasons::CONVERSION_HELD;

const NODES: ListRequest = ListRequest::all(kind::NODE);
const JOBS: ListRequest = ListRequest::all(kind::JOB).with_label(keys::CONVERSION_NODE);

pub(crate) const CHECKS: &[Check] = &[
    Check::new("held-conversions", 420, AppliesWhen::Always, held_conversions),
    Check::new("rollback-nodes", 630, AppliesWhen::RollbackPlanned, rollback_nodes).reading(&[NODES, JOBS]),
];

fn held_conversions(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn(
        "These nodes were in an Edge pool without yurthub before the takeover, and are not converted",
        cluster.simulated.warned(CONVERSION_HELD),
        "To convert one, annotate it or its pool with fleet.yurtmanager.io/convert=true.",
    );
    cluster.simulated.require_complete()
}

fn rollback_nodes(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let is_edge_without_pool = |node: &&Meta| {
        node.labels.get(keys::EDGE_WORKER) == Some("true") && node.labels.non_empty(keys::NODE_POOL).is_none()
    };
    found.error(
        "OpenYurt v1.7 would uninstall yurthub from these edge nodes, because they are in no pool",
        cluster.metadata(&NODES)?.iter().filter(is_edge_without_pool).map(|node| NODES.title(node)),
        "Put them in a pool, or go back with -yurtnodeconversion in `controllers`.",
    );
    found.warn(
        "These conversion Jobs have a finalizer that OpenYurt v1.7.0 never removes",
        cluster.metadata(&JOBS)?.iter().filter(|job| !job.finalizers.is_empty()).map(|job| JOBS.title(job)),
        "Let them end before you go back.",
    );
    found.warn(
        "OpenYurt v1.7 would convert these nodes, which this manager holds back",
        cluster.simulated.warned(CONVERSION_HELD),
        "Take them out of their pool, or go back with -yurtnodeconversion in `controllers`.",
    );
    cluster.simulated.require_complete()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn a_held_conversion_is_reported_before_and_after() {
        for start in [CheckFixture::upstream, CheckFixture::ours] {
            start(CHECKS).with_warning(CONVERSION_HELD).finds("warning held-conversions", "home/x");
        }
    }

    #[test]
    fn going_back_names_the_nodes_that_upstream_would_change() {
        let poolless = json!({"metadata": {"labels": {keys::EDGE_WORKER: "true"}}});
        CheckFixture::going_back(CHECKS)
            .with(&NODES, "n", &poolless)
            .finds("error rollback-nodes", "uninstall yurthub");
        let held = json!({"metadata": {"finalizers": ["openyurt.io/node-conversion"]}});
        CheckFixture::going_back(CHECKS).with(&JOBS, "j", &held).finds("warning rollback-nodes", "Job home/j");
    }
}
