//! Admission warnings about a new action that will not do what its author expects.

use yurt_api::{
    Object,
    nodepool::NodePool,
    rolloutaction::{ActionPhase, RolloutAction},
};
use yurt_rollout::action::{self, ActionVerb};
use yurt_runtime::{Hook, ObjectEdit, View, Watch};

use super::revisions;
use crate::followers;

type ActionWarning = fn(&Object<RolloutAction>, &View<'_>) -> Option<String>;

/// Each is a check of its own, so that a kind which cannot be read silences only one.
const WARNINGS: [ActionWarning; 5] = [missing_workload, missing_pool, stale_id, unknown_revision, past_end];

pub(super) fn add(hook: Hook) -> Hook {
    WARNINGS.into_iter().fold(yurt_warnings::for_any_kind(hook).reads(Watch::<NodePool>::all()), |hook, warning| {
        hook.warns(move |ObjectEdit { new, old }, view| {
            old.is_none().then(|| warning(new, view)).flatten().into_iter().collect()
        })
    })
}

/// For the mutating webhook, since the API server drops a new object's status before it is validated.
pub(super) fn had_ended(ObjectEdit { new, old }: &ObjectEdit<RolloutAction>) -> Vec<String> {
    let warning = "this pause or pin had ended, and creating it puts it in force again; delete it to lift it";
    (old.is_none() && new.status.phase == Some(ActionPhase::Ended)).then(|| warning.into()).into_iter().collect()
}

fn missing_workload(action: &Object<RolloutAction>, view: &View<'_>) -> Option<String> {
    let (kind, workload) = action::workload_of(action)?;
    followers::is_missing(kind, &workload, view).then(|| {
        format!("this namespace has no {kind} {:?}, and the action does nothing until it does", workload.name())
    })
}

fn missing_pool(action: &Object<RolloutAction>, view: &View<'_>) -> Option<String> {
    // A pin may outlast its pool, and must still be lifted.
    let (ActionVerb::Pin { pool, .. } | ActionVerb::Retry { pool: Some(pool) }) =
        ActionVerb::parse(&action.spec).ok()?
    else {
        return None;
    };
    yurt_warnings::missing_pool(&pool, view).map(|problem| format!("spec.pool: {problem}"))
}

fn stale_id(action: &Object<RolloutAction>, view: &View<'_>) -> Option<String> {
    revisions::record_of(action, view).filter(|record| revisions::is_stale(action, record)).map(|_| {
        let named = action.spec.rollout.trim();
        format!("spec.rollout: {named:?} is not the workload's status.rollout.id, so the action will do nothing")
    })
}

fn unknown_revision(action: &Object<RolloutAction>, view: &View<'_>) -> Option<String> {
    revisions::not_good(action, view).map(|problem| format!("spec.revision has no effect: {problem}"))
}

fn past_end(action: &Object<RolloutAction>, view: &View<'_>) -> Option<String> {
    let ActionVerb::Pin { pool, until: Some(until), .. } = ActionVerb::parse(&action.spec).ok()? else { return None };
    (until.end_in(view.get::<NodePool>(pool).as_ref().map(|pool| &pool.meta)) <= view.now())
        .then(|| "spec.until is in the past, so the pin will do nothing".into())
}
