//! What `yurt-manager doctor` checks for workloads of any kind, if the operator plans to go back to OpenYurt.

use serde::Deserialize;
use yurt_api::{
    Kind, Object,
    condition::{self, Condition, RECONCILING, STALLED},
    keys, yurtappset,
};
use yurt_runtime::checks::{CheckFindings, CheckResult, ClusterSnapshot, ListRequest};

/// OpenYurt v1.4 serves only v1alpha1.
const APP_SET: &Kind = &Kind { fallback_version: Some("v1alpha1"), ..*yurtappset::KIND };
pub const APP_SETS: ListRequest = ListRequest::all(APP_SET);

/// The checks to which each kind of workload adds a part.
pub const ROLLBACK_RESTARTS: &str = "rollback-restarts";
pub const ROLLBACK_ROLLOUTS: &str = "rollback-rollouts";

#[derive(Default, Deserialize)]
#[serde(default)]
struct CheckedWorkload {
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    current_revision: String,
    conditions: Vec<Condition>,
}

/// Whether this manager computed a revision's hash. OpenYurt's are decimal numbers spelled in ten symbols, and ours
/// draw on 27.
pub fn is_our_hash(hash: &str) -> bool {
    hash.contains(|symbol| !"456789bcdf".contains(symbol))
}

/// Reports `objects`, whose pods run a revision that this manager named.
pub fn report_restarts(found: &mut CheckFindings, objects: Vec<String>) {
    found.warn(
        "OpenYurt would replace these pods once, because this manager named their present revision",
        objects,
        "Go back when they can restart, or first revert them to the template that OpenYurt last saw.",
    );
}

/// For workloads that name their revision in `status.currentRevision`.
pub fn rollback_restarts(workloads: &ListRequest, cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let is_revised = |workload: &Object<CheckedWorkload>| {
        is_our_hash(workload.status.current_revision.rsplit('-').next().unwrap_or_default())
    };
    report_restarts(found, cluster.titles(workloads, is_revised)?);
    Ok(())
}

pub fn rollback_rollouts(workloads: &ListRequest, cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let has_policy = |workload: &Object<CheckedWorkload>| {
        workload.meta.annotations.get(keys::ROLLOUT_POLICY).is_some_and(|name| !name.is_empty())
    };
    found.warn(
        "OpenYurt ignores RolloutPolicies, so a held or rolled-back revision of these would reach every pool",
        cluster.titles(workloads, has_policy)?,
        "Finish each rollout, or revert its spec, before you go back.",
    );
    let is_unready = |workload: &Object<CheckedWorkload>| {
        let holds = |name| condition::find(&workload.status.conditions, name).is_some_and(Condition::holds);
        holds(RECONCILING) || holds(STALLED)
    };
    found.warn(
        "OpenYurt never clears the conditions Reconciling and Stalled, so Helm and Flux would go on waiting for these",
        cluster.titles(workloads, is_unready)?,
        "Go back once they are Ready, or remove their status.conditions afterwards.",
    );
    Ok(())
}
