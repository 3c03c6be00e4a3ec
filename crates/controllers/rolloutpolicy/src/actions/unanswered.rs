//! Says why nothing comes of an action. It leaves the phase alone, since Git may apply an action before its workload.

use std::time::Duration;

use yurt_api::{
    Key, Kind, Object,
    rolloutaction::{ActionPhase, RolloutAction, Status},
    time::after,
};
use yurt_rollout::{
    RolloutRecord,
    action::{self, ActionVerb},
    record,
};
use yurt_runtime::{Enqueue, Plan, Reconciler, View};

use crate::followers;

/// How long a workload's controller has to answer before the action says that it has not.
const PATIENCE: Duration = Duration::from_secs(15);

pub(super) fn reconciler() -> Reconciler {
    let actions = action::watch().enqueues(|delta, _, enqueue| {
        enqueue.all(delta.new.filter(|action| !action.status.is_final()).map(|action| action.meta.key.clone()));
    });
    let reconciler =
        Reconciler::new("unanswered-actions", |key, view| Ok(plan(key, view))).watch(actions).watch(record::watch());
    followers::watch_existence(reconciler, enqueue_open)
}

fn enqueue_open(kind: &Kind, workload: &Key, view: &View<'_>, enqueue: &mut Enqueue) {
    let actions = view.find(&action::BY_WORKLOAD, action::index_value(kind, workload));
    enqueue.all(actions.iter().filter(|action| !action.status.is_final()).map(|action| action.meta.key.clone()));
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let open = view.get::<RolloutAction>(key).filter(|action| !action.status.is_final() && !action.meta.terminating);
    if let Some(action) = open
        && let Some(status) = status_of(&action, view, &mut plan)
    {
        plan.set_status(&action, &action.status, &status);
    }
    plan
}

/// `None` if the status is the planner's to write.
fn status_of(action: &Object<RolloutAction>, view: &View<'_>, plan: &mut Plan) -> Option<Status> {
    let phase = action.status.phase;
    // It was stored past admission, and may name no workload whose planner could refuse it.
    if let Err(fault) = ActionVerb::parse(&action.spec) {
        return Some(Status { phase: Some(ActionPhase::Refused), message: fault.to_string() });
    }
    let (kind, workload) = action::workload_of(action)?;
    let (name, due) = (workload.name(), after(action.meta.created, PATIENCE));
    let message = if followers::is_missing(kind, &workload, view) {
        format!("this namespace has no {kind} {name}, and the action does nothing until it does")
    } else if phase.is_some() {
        return None;
    } else if view.now() < due {
        plan.requeue_at(due);
        String::new()
    } else if is_recorded(action, &record::head_key(kind, &workload), view) {
        "it has taken effect, and the manager is still writing to the sites".into()
    } else {
        format!(
            "the controller of {kind} {name} has not answered, so nothing has happened yet; check that it is enabled, \
             and see `yurt-manager status {}/{name} -n {}`",
            kind.name.to_lowercase(),
            workload.namespace()
        )
    };
    Some(Status { phase, message })
}

/// The planner answers only after its writes, which in a large fleet take longer than [`PATIENCE`].
fn is_recorded(action: &Object<RolloutAction>, head: &Key, view: &View<'_>) -> bool {
    let record = view.get::<RolloutRecord>(head);
    let mut noted = record.iter().flat_map(|record| record.history()).flat_map(|entry| &entry.actions);
    noted.any(|noted| noted.uid == action.meta.uid)
}
