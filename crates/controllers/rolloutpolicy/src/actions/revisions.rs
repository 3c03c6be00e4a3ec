//! The revisions that an undo or a pin may name.
//!
//! The planner goes to no other revision whatever is admitted, so this only tells a person sooner.

use std::sync::Arc;

use yurt_api::{
    Object, field::FieldError, keys::CREATED_BY_COMMAND, kind::DAEMON_SET, names, rolloutaction::RolloutAction,
};
use yurt_rollout::{
    RolloutRecord,
    action::{self, ActionVerb},
    record,
};
use yurt_runtime::{View, admission::UserInfo};

/// Why a new action cannot go to its revision. `action` is as its user wrote it.
pub(super) fn fault_of_new(action: &Object<RolloutAction>, user: &UserInfo, view: &View<'_>) -> Option<FieldError> {
    let (verb, (kind, workload)) = (ActionVerb::parse(&action.spec).ok()?, action::workload_of(action)?);
    if kind == DAEMON_SET {
        let (field, instead) = match verb {
            ActionVerb::Undo { .. } => ("spec.action", ""),
            ActionVerb::Pin { revision: Some(_), .. } => {
                ("spec.revision", ". To keep the pods that it has, pin the pool without a revision")
            }
            _ => return None,
        };
        return Some(FieldError::new(field, action::revert_daemon_set(&workload) + instead));
    }
    if may_be_old(action, user) || !view.is_synced::<RolloutRecord>() {
        return None;
    }
    Some(FieldError::new("spec.revision", not_good(action, view)?))
}

/// A backup has the action's author. A GitOps tool runs as a ServiceAccount, and would fail its whole sync for good.
fn may_be_old(action: &Object<RolloutAction>, user: &UserInfo) -> bool {
    let is_from_command = action.meta.labels.get(CREATED_BY_COMMAND).is_some();
    !action.spec.author.is_empty() || (user.username.starts_with("system:serviceaccount:") && !is_from_command)
}

/// Says so, if the action names a revision that was not seen to be good. A stale undo does nothing anyway.
pub(super) fn not_good(action: &Object<RolloutAction>, view: &View<'_>) -> Option<String> {
    let (ActionVerb::Undo { revision: Some(revision) } | ActionVerb::Pin { revision: Some(revision), .. }) =
        ActionVerb::parse(&action.spec).ok()?
    else {
        return None;
    };
    let record = record_of(action, view);
    let good: Vec<&str> = record.iter().flat_map(|record| record.good_revisions().rev()).collect();
    if good.contains(&revision.as_str()) || record.as_ref().is_some_and(|record| is_stale(action, record)) {
        return None;
    }
    let cure = if view.may_name_others() && !good.is_empty() {
        format!("these were: {}", names::some_of(good, 5))
    } else {
        "take one that `yurt-manager rollout history` shows as good".into()
    };
    Some(format!("revision {revision} was not seen to be good; {cure}"))
}

/// Whether the workload's rollout has an ID, and the action names another.
pub(super) fn is_stale(action: &Object<RolloutAction>, record: &RolloutRecord) -> bool {
    let (named, id) = (action.spec.rollout.trim(), record.summary().map_or("", |summary| &summary.status.id));
    !named.is_empty() && !id.is_empty() && !id.eq_ignore_ascii_case(named)
}

pub(super) fn record_of(action: &Object<RolloutAction>, view: &View<'_>) -> Option<Arc<Object<RolloutRecord>>> {
    let (kind, workload) = action::workload_of(action)?;
    view.get(record::head_key(kind, &workload))
}
