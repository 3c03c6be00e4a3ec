//! YurtAppDaemons in `yurt-manager status`.

use yurt_api::{
    Object,
    yurtappdaemon::{self, YurtAppDaemon},
};
use yurt_rollout::RolloutSummary;
use yurt_runtime::status_rows::{Health, KnownReasons, NegativeCondition, SiteKind, StatusKind, StatusRow};
use yurt_workloads::status_rows::{self, WorkloadProgress, pool_counts};

use crate::{
    reasons::{DORMANT, WORKLOAD_FAILURE},
    status::MAX_LISTED,
};

pub(crate) const KINDS: &[StatusKind] = &[status_rows::status_kind::<YurtAppDaemon>(
    yurtappdaemon::DEFINITION.short_names,
    40,
    Some(SiteKind::PoolWorkload),
    |view, reasons| status_rows::rows(view, |daemon, recorded| row(daemon, recorded, reasons)),
)];

fn row(daemon: &Object<YurtAppDaemon>, recorded: Option<&RolloutSummary>, reasons: &KnownReasons) -> StatusRow {
    let (common, workloads) = (&daemon.status.common, &daemon.status.workload_summary);
    let rollout = common.rollout.rollout.as_ref();
    let counts = rollout.map(pool_counts);
    let total = workloads.len().max(daemon.status.nodepools.len()).max(counts.iter().flatten().sum());
    let updated = counts.map(|[updated, ..]| updated);
    let listed_ready = workloads.iter().filter(|workload| workload.available_condition == "True").count();
    // A summary that is cut leaves out ready workloads first. If it has none left, only the rollout can tell.
    let ready = match listed_ready {
        _ if workloads.len() < MAX_LISTED => listed_ready,
        0 => updated.unwrap_or_default(),
        _ => total.saturating_sub(workloads.len() - listed_ready),
    };
    // A dormant daemon keeps its old status, and its condition says why.
    let is_dormant = common.conditions.iter().any(|condition| condition.reason == DORMANT);
    let progress = WorkloadProgress {
        unit: "pools",
        total,
        ready,
        updated,
        rollout,
        conditions: &common.conditions,
        negative_conditions: &[NegativeCondition { name: WORKLOAD_FAILURE.name, health: Health::Failing }],
        observed_generation: if is_dormant { Some(daemon.meta.generation) } else { common.observed_generation },
        ready_ignores_offline_sites: true,
    };
    status_rows::row(yurtappdaemon::KIND, &daemon.meta, &progress, recorded, reasons)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn with_status(status: &Value) -> StatusRow {
        let daemon = Object::from_value(&json!({"metadata": {"name": "web", "generation": 2}, "status": status}));
        row(&daemon.unwrap(), None, &KnownReasons::of(crate::CONTROLLERS))
    }

    #[test]
    fn a_failure_is_failing_and_a_dormant_daemon_is_waiting() {
        let failed = with_status(&json!({"conditions": [{"type": "WorkLoadFailure", "status": "True"}]}));
        assert_eq!((failed.health, failed.message.as_str()), (Health::Failing, "WorkLoadFailure is True"));
        let unmanaged = json!({"type": "Managed", "status": "False", "reason": "Dormant", "message": "left"});
        let dormant = with_status(&json!({"conditions": [unmanaged]}));
        assert_eq!((dormant.health, dormant.message.as_str()), (Health::Waiting, "left"));
    }

    #[test]
    fn a_daemon_is_counted_beyond_its_summary() {
        let counts = |unready: usize, ready: usize, updated: usize| {
            let summary = |count, holds| vec![json!({"availableCondition": holds}); count];
            let summaries = [summary(unready, "False"), summary(ready, "True")].concat();
            let rollout = json!({"state": "Progressing", "updated": updated, "updating": 1500 - updated});
            let row = json!(with_status(&json!({"workloadSummary": summaries, "rollout": rollout})));
            ["total", "ready", "updated"].map(|field| row[field].as_u64().unwrap())
        };
        assert_eq!(counts(10, 990, 700), [1500, 1490, 700]);
        assert_eq!(counts(1000, 0, 20), [1500, 20, 20]);
        assert_eq!(counts(1, 2, 2), [1500, 2, 2], "most workloads are yet to be created");
    }
}
