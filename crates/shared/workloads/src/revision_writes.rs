//! Patches revisions, in whatever spelling their `data` is stored.
//!
//! The API server spells the JSON of `data` its own way whenever it patches a revision. If the stored bytes differ, as
//! with a raw `&`, it then refuses the patch for changing an immutable field. Such a revision is made anew.

use serde_json::{Value, json};
use yurt_api::{Meta, json, kind::CONTROLLER_REVISION};
use yurt_runtime::{Change, FetchPending, ObjectRef, Patch, Plan, Verb, View, WriteAction, WriteFailure};

use crate::revision::BY_CONTROLLER;

/// The server sets it on an object that is deleted with `--cascade=orphan`.
const ORPHAN_FINALIZER: &str = "orphan";

pub(crate) fn is_refused_for_spelling(failure: &WriteFailure) -> bool {
    (failure.subject.kind, failure.verb, failure.code) == (CONTROLLER_REVISION, Verb::Patch, 422)
        && failure.message.contains("field is immutable")
}

/// Adds `changes` to the plan as one stage, and a second for the revisions that have to be made anew.
pub(crate) fn add_stage(
    changes: impl IntoIterator<Item = Change>,
    view: &View<'_>,
    plan: &mut Plan,
) -> Result<(), FetchPending> {
    let (mut stage, mut creations) = (Vec::new(), Vec::new());
    for change in changes {
        let was_refused =
            |failure: &WriteFailure| is_refused_for_spelling(failure) && failure.subject == change.subject;
        match &change.action {
            WriteAction::Patch(Patch::Merge(patch)) if view.failures().iter().any(was_refused) => {
                let Some(stored) = view.fetch(CONTROLLER_REVISION, &change.subject.key)? else { continue };
                let reason = "the server refuses to patch it as it is spelled";
                stage.push(Change::delete_if_unchanged(change.subject.clone(), reason));
                creations.push(Change::create(CONTROLLER_REVISION, patched_copy(stored, patch), &change.reason));
            }
            _ => stage.push(change),
        }
    }
    plan.then_all(stage);
    plan.then_all(creations);
    Ok(())
}

fn patched_copy(stored: &Value, patch: &Value) -> Value {
    let mut copy = stored.clone();
    for field in ["uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"] {
        json::take(&mut copy, &["metadata", field]);
    }
    json_patch::merge(&mut copy, patch);
    copy
}

/// For an app that is being deleted. If the garbage collector cannot patch a revision free, the deletion never ends.
pub(crate) fn release_if_orphaned(app: &Meta, view: &View<'_>) -> Result<Plan, FetchPending> {
    let mut plan = Plan::new();
    if app.has_finalizer(ORPHAN_FINALIZER) {
        let revisions = view.find_in(app.namespace(), &BY_CONTROLLER, app.uid.to_string());
        let releases = revisions.iter().map(|revision| {
            let others: Vec<_> = revision.meta.owners.iter().filter(|owner| !owner.is(app)).collect();
            let patch = json!({"metadata": {"ownerReferences": others}});
            Change::merge(ObjectRef::from(revision), patch, "its owner is deleted without it")
        });
        add_stage(releases, view, &mut plan)?;
    }
    Ok(plan)
}
