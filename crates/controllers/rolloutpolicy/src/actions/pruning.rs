//! Deletes the command's actions some time after their status has become final. The history keeps who did what.

use std::{cmp::Reverse, time::Duration};

use yurt_api::{
    Key, Object,
    keys::CREATED_BY_COMMAND,
    rolloutaction::{ActionPhase, RolloutAction},
    time::after,
};
use yurt_rollout::action;
use yurt_runtime::{Change, Plan, Reconciler, View};

/// For each workload.
const MAX_KEPT: usize = 20;
const MAX_AGE: Duration = Duration::from_hours(7 * 24);
/// The command that made an action must have time to read its answer.
const MIN_AGE: Duration = Duration::from_mins(10);

/// Its keys are workloads, named `KIND.NAME`.
pub(super) fn reconciler() -> Reconciler {
    Reconciler::new("old-actions", |key, view| Ok(plan(key, view))).watch(action::watch().enqueues(
        |delta, _, enqueue| {
            let workload = delta.new.filter(|action| is_prunable(action)).and_then(action::workload_of);
            enqueue.all(workload.map(|(kind, key)| Key::new(key.namespace(), &format!("{kind}.{}", key.name()))));
        },
    ))
}

fn is_prunable(action: &Object<RolloutAction>) -> bool {
    action.status.is_final() && action.meta.labels.get(CREATED_BY_COMMAND).is_some() && !action.meta.terminating
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let workload = key.name().split_once('.').and_then(|(kind, name)| Some((action::workload_kind(kind)?, name)));
    let Some((kind, name)) = workload else { return plan };
    let filed_under = action::index_value(kind, &Key::new(key.namespace(), name));
    let mut actions = view.find_in(key.namespace(), &action::BY_WORKLOAD, filed_under);
    actions.retain(|action| is_prunable(action));
    actions.sort_by_key(|action| Reverse(action.meta.created));

    let mut deletions = Vec::new();
    for (newer, action) in actions.iter().enumerate() {
        // A restore drops the status, so a backup with a pause or pin that has ended would put it in force again.
        let goes_early = newer >= MAX_KEPT || action.status.phase == Some(ActionPhase::Ended);
        let due = after(action.meta.created, if goes_early { MIN_AGE } else { MAX_AGE });
        if due <= view.now() {
            deletions.push(Change::delete_if_unchanged(action, "it is old, and nothing more will come of it"));
        } else {
            plan.requeue_at(due);
        }
    }
    plan.then_all(deletions);
    plan
}
