//! YurtAppSets in `yurt-manager status`.

use serde::Deserialize;
use yurt_api::{Kind, Object, Reason, Record, Severity, yurtappset};
use yurt_rollout::RolloutSummary;
use yurt_runtime::status_rows::{Health, KnownReasons, NegativeCondition, SiteKind, StatusKind, StatusRow};
use yurt_workloads::status_rows::{self, WorkloadProgress};

pub(crate) const KINDS: &[StatusKind] = &[StatusKind {
    foreign_reasons: &[OLD_ERROR],
    ..status_rows::status_kind::<ListedSet>(
        yurtappset::DEFINITION.short_names,
        30,
        Some(SiteKind::PoolWorkload),
        |view, reasons| status_rows::rows(view, |set, recorded| row(set, recorded, reasons)),
    )
}];

const OLD_ERROR: Reason =
    Reason { name: "Error", severity: Severity::Failing, about: "OpenYurt v1.4 could not write a pool's workload." };
/// OpenYurt v1.4 sets it while a pool's workload reports a failure.
const POOL_FAILURE: NegativeCondition = NegativeCondition { name: "PoolFailure", health: Health::Failing };

/// The status alone, in either version.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct ListedSet {
    status: Status,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(flatten)]
    newest: yurtappset::Status,
    /// Only v1alpha1 counts pods.
    replicas: Option<i32>,
    ready_replicas: Option<i32>,
}

impl Record for ListedSet {
    const KIND: &'static Kind = yurt_workloads::checks::APP_SETS.kind;
}

fn row(set: &Object<ListedSet>, recorded: Option<&RolloutSummary>, reasons: &KnownReasons) -> StatusRow {
    let Status { newest, replicas, ready_replicas } = &set.status;
    let counts = if replicas.is_some() {
        WorkloadProgress { updated: None, ..WorkloadProgress::of_sites("pods", *replicas, *ready_replicas, None) }
    } else {
        WorkloadProgress::of_sites("pools", newest.total_workloads, newest.ready_workloads, newest.updated_workloads)
    };
    let progress = WorkloadProgress {
        rollout: newest.common.rollout.rollout.as_ref(),
        conditions: &newest.common.conditions,
        negative_conditions: &[POOL_FAILURE],
        observed_generation: newest.common.observed_generation,
        ..counts
    };
    status_rows::row(ListedSet::KIND, &set.meta, &progress, recorded, reasons)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use yurt_api::{condition::Readiness, keys};

    use super::*;

    fn listed(set: &Value, recorded: &Value) -> StatusRow {
        let recorded = serde_json::from_value::<RolloutSummary>(recorded.clone()).ok();
        row(&Object::from_value(set).unwrap(), recorded.as_ref(), &KnownReasons::of(crate::CONTROLLERS))
    }

    fn with_status(status: &Value) -> StatusRow {
        listed(&json!({"metadata": {"name": "web", "generation": 2}, "status": status}), &Value::Null)
    }

    fn rolling(updated: i32, updating: i32, waiting: i32) -> StatusRow {
        let metadata = json!({"namespace": "shop", "name": "web", "annotations": {keys::ROLLOUT_POLICY: "careful"}});
        let status = json!({
            "state": "Progressing", "wave": "stores", "message": "waiting for b",
            "updated": updated, "updating": updating, "waiting": waiting,
        });
        let set = json!({"metadata": metadata, "status": {"totalWorkloads": 10, "readyWorkloads": 8}});
        listed(&set, &json!({"policy": "careful", "status": status}))
    }

    fn verdict(row: &StatusRow) -> (Health, &str) {
        (row.health, &row.message)
    }

    #[test]
    fn a_workload_is_healthy_only_when_its_latest_spec_is_everywhere_and_ready() {
        let set = |observed, ready, updated| {
            with_status(&json!({
                "observedGeneration": observed, "totalWorkloads": 3, "readyWorkloads": ready, "updatedWorkloads": updated,
            }))
        };
        assert_eq!(verdict(&set(2, 3, 3)), (Health::Healthy, ""));
        assert_eq!(verdict(&set(2, 3, 1)), (Health::Waiting, "pools not updated: 2"));
        assert_eq!(verdict(&set(2, 2, 3)), (Health::Waiting, "pools not ready: 1"));
        assert_eq!(verdict(&set(1, 3, 3)), (Health::Waiting, "no controller has acted on its latest spec yet"));
    }

    #[test]
    fn a_fault_in_a_condition_goes_before_a_delay() {
        let conditions = json!([
            {"type": "AppReady", "status": "False", "reason": "NotAllWorkloadsReady", "message": "not ready: a"},
            {"type": "AppDispatched", "status": "False", "reason": "CreateWorkloadError", "message": "over quota"},
        ]);
        let status = json!({"observedGeneration": 2, "conditions": conditions});
        assert_eq!(verdict(&with_status(&status)), (Health::Failing, "over quota"));
    }

    #[test]
    fn stalled_is_failing_and_reconciling_is_waiting_whatever_their_reasons_say() {
        let with = |it: Readiness| with_status(&json!({"observedGeneration": 2, "conditions": it.conditions()}));
        let waiting = Reason { severity: Severity::Waiting, name: "Paused", about: "" };
        assert_eq!(verdict(&with(Readiness::Ready)), (Health::Healthy, ""));
        assert_eq!(verdict(&with(Readiness::reconciling(OLD_ERROR, "soon"))), (Health::Waiting, "soon"));
        assert_eq!(verdict(&with(Readiness::stalled(waiting, "no pool"))), (Health::Failing, "no pool"));
    }

    #[test]
    fn a_status_that_upstream_wrote_in_the_old_version_is_understood() {
        let old = json!(with_status(&json!({"observedGeneration": 2, "replicas": 4, "readyReplicas": 3})));
        let counts = ["unit", "ready", "total", "health"].map(|field| old[field].to_string());
        assert_eq!(counts.join(" "), r#""pods" 3 4 "Waiting""#);
        for (name, status) in [("PoolUpdated", "False"), ("PoolFailure", "True")] {
            let conditions = json!([{"type": name, "status": status, "reason": "Error", "message": "no"}]);
            assert_eq!(verdict(&with_status(&json!({"conditions": conditions}))), (Health::Failing, "no"));
        }
    }

    #[test]
    fn a_halted_rollout_fails_its_workload_only_while_that_names_the_policy() {
        let with = |policy: &str| {
            let metadata = json!({"name": "web", "annotations": {keys::ROLLOUT_POLICY: policy}});
            let recorded = json!({"policy": "careful", "status": {"state": "Halted", "message": "lab is not ready"}});
            listed(&json!({"metadata": metadata}), &recorded)
        };
        assert_eq!(verdict(&with("careful")), (Health::Failing, "lab is not ready"));
        assert_eq!(verdict(&with("")), (Health::Healthy, ""));
    }

    #[test]
    fn a_workload_without_a_policy_answers_for_its_failed_and_drifted_pools() {
        let with =
            |count: &str| with_status(&json!({"observedGeneration": 2, "rollout": {"state": "Complete", count: 2}}));
        assert_eq!(verdict(&with("updated")), (Health::Healthy, ""));
        assert_eq!(verdict(&with("failed")), (Health::Failing, "pools failed: 2"));
        assert_eq!(verdict(&with("drifted")), (Health::Waiting, "pools drifted: 2"));
        let rollout = &json!(with("drifted"))["rollout"];
        assert_eq!((&rollout["drifted"], rollout.get("policy")), (&json!(2), None));
    }

    #[test]
    fn a_ready_workload_that_lacks_pools_is_offline_and_not_waiting() {
        let with = |observed: i32, holds: &str, updated: i32| {
            with_status(&json!({
                "observedGeneration": observed, "conditions": [{"type": "Ready", "status": holds, "message": "soon"}],
                "totalWorkloads": 3, "readyWorkloads": 3, "updatedWorkloads": updated,
            }))
        };
        assert_eq!(verdict(&with(2, "True", 2)), (Health::Offline, "pools offline: 1; the others run the spec"));
        assert_eq!(verdict(&with(2, "True", 3)), (Health::Healthy, ""));
        assert_eq!(verdict(&with(2, "False", 2)), (Health::Waiting, "soon"));
        assert_eq!(with(1, "True", 2).health, Health::Waiting, "it was ready on an earlier spec");
    }

    /// Of four pools, one lacks the spec.
    fn ready_with(ready: i32, rollout: &Value) -> StatusRow {
        let metadata = json!({"name": "web", "annotations": {keys::ROLLOUT_POLICY: "careful"}});
        let mut status = json!({
            "conditions": [{"type": "Ready", "status": "True"}, {"type": "AppReady", "status": "False"}],
            "rollout": rollout,
            "totalWorkloads": 4, "readyWorkloads": ready, "updatedWorkloads": 3,
        });
        status["rollout"]["updated"] = 3.into();
        listed(&json!({"metadata": metadata, "status": status}), &Value::Null)
    }

    #[test]
    fn a_pool_that_is_left_out_is_counted_once_and_not_as_offline() {
        let pin = json!({"state": "Complete", "pinned": 1, "message": "Left out: a (pinned)"});
        let pinned = ready_with(4, &pin);
        assert_eq!(verdict(&pinned), (Health::Healthy, "Left out: a (pinned)"));
        assert_eq!(pinned.cells[1..], ["███████░░░ 3/4", "Complete (1 pinned)"]);
        assert_eq!(verdict(&ready_with(3, &pin)), (Health::Offline, "pools offline, or left out and not ready: 1"));

        let slow = json!({"state": "Complete", "waiting": 1, "message": "Left out: a (unable to pull)"});
        assert_eq!(verdict(&ready_with(4, &slow)), (Health::Waiting, "Left out: a (unable to pull)"));
        let failed = json!({"state": "Complete", "failed": 1, "failedPools": ["a"]});
        assert_eq!(verdict(&ready_with(4, &failed)), (Health::Failing, "pools failed: 1 (a)"));
    }

    #[test]
    fn a_tolerated_failure_hides_neither_an_approval_nor_a_pause() {
        let row = ready_with(
            4,
            &json!({
                "state": "Waiting", "wave": "eu", "reason": "AwaitingApproval", "message": "wave eu needs approval",
                "failed": 1, "failedPools": ["a"], "paused": true,
            }),
        );
        assert_eq!(verdict(&row), (Health::Failing, "pools failed: 1 (a); wave eu needs approval"));
        assert_eq!(row.cells[2], "Waiting at eu (needs approval, paused, 1 failed)");
    }

    #[test]
    fn a_bar_is_full_only_when_all_is_done_and_empty_only_when_nothing_is() {
        for (row, bar) in [
            (rolling(999, 0, 1), "█████████░ 999/1000"),
            (rolling(1, 1, 998), "█▒░░░░░░░░ 1/1000"),
            (rolling(4, 0, 0), "██████████ 4/4"),
            (rolling(-1, 0, 2), "░░░░░░░░░░ 0/2"),
        ] {
            assert_eq!(row.cells[1], bar);
        }
    }

    #[test]
    fn the_row_keeps_its_cells_and_fields() {
        let row = rolling(3, 2, 5);
        assert_eq!(row.cells, ["8/10 pools", "███▒▒░░░░░ 3/10", "Progressing at stores"]);
        let rollout = json!({
            "policy": "careful", "state": "Progressing", "wave": "stores", "reason": "", "message": "waiting for b",
            "kind": "", "name": "", "revision": "", "lastGoodRevision": "",
            "updated": 3, "updating": 2, "waiting": 5, "offline": 0, "failed": 0, "drifted": 0, "pinned": 0,
        });
        let expected = json!({
            "kind": "YurtAppSet", "namespace": "shop", "name": "web", "health": "Waiting", "message": "waiting for b",
            "unit": "pools", "total": 10, "ready": 8, "updated": 0, "rollout": rollout,
        });
        assert_eq!(json!(row), expected);
    }
}
