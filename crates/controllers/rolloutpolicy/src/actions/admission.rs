//! The two webhooks of an action. Both fail closed, because a planner obeys every action that has an author.

use anyhow::Result;
use yurt_api::{
    Object,
    field::FieldError,
    json,
    rolloutaction::{KIND, RolloutAction, Spec},
};
use yurt_rollout::{
    action::{self, ActionVerb},
    record,
};
use yurt_runtime::{
    Hook, View,
    admission::{AdmissionRequest, AdmissionResponse, Operation},
};

use super::{revisions, rights, warnings};

const WRITES: &[Operation] = &[Operation::Create, Operation::Update];

pub(super) fn mutation() -> Hook {
    let path = "/mutate-fleet-yurtmanager-io-v1alpha1-rolloutaction";
    let hook = Hook::new("mutate.rolloutaction.fleet.yurtmanager.io", path, KIND, WRITES, stamp_author);
    hook.reads(record::watch()).warns(|edit, _| warnings::had_ended(edit))
}

pub(super) fn validation() -> Hook {
    let path = "/validate-fleet-yurtmanager-io-v1alpha1-rolloutaction";
    Hook::new("validate.rolloutaction.fleet.yurtmanager.io", path, KIND, WRITES, |request, view| {
        let action = request.object::<RolloutAction>()?;
        match request.operation {
            Operation::Create => validate_creation(&action, request, view),
            _ => validate_update(&action, request, view),
        }
    })
}

/// An update keeps the stored author, so a file that names none, or another, can be applied again.
fn stamp_author(request: &AdmissionRequest, view: &View<'_>) -> Result<AdmissionResponse> {
    let action = request.object::<RolloutAction>()?;
    let author = if request.operation == Operation::Create {
        // Only this webhook sees the author that was written, by which a restored action is known.
        if let Some(fault) = revisions::fault_of_new(&action, &request.user_info, view) {
            return Ok(AdmissionResponse::invalid([fault]));
        }
        request.user_info.username.clone()
    } else {
        stored_spec(request).author
    };
    if author == action.spec.author {
        return Ok(AdmissionResponse::admit());
    }
    request.admit_edited(|object| {
        let spec = json::object_at(object, &["spec"]);
        if author.is_empty() {
            spec.remove("author")
        } else {
            spec.insert("author".into(), author.into())
        };
    })
}

/// It is read alone, since the rest of the stored object may be unreadable.
fn stored_spec(request: &AdmissionRequest) -> Spec {
    let text = request.raw_old_object().and_then(|old| json::raw_at(old, &["spec"]));
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

fn validate_creation(
    action: &Object<RolloutAction>,
    request: &AdmissionRequest,
    view: &View<'_>,
) -> Result<AdmissionResponse> {
    let verb = match ActionVerb::parse(&action.spec) {
        Ok(verb) => verb,
        Err(fault) => return Ok(AdmissionResponse::invalid([fault])),
    };
    if action.spec.author != request.user_info.username {
        let problem = "it must be the user who creates the action; check the cluster's mutating webhooks";
        return Ok(AdmissionResponse::forbidden([FieldError::new("spec.author", problem)]));
    }
    require(verb.rbac_verb(), "spec.action", action, request, view)
}

fn validate_update(
    action: &Object<RolloutAction>,
    request: &AdmissionRequest,
    view: &View<'_>,
) -> Result<AdmissionResponse> {
    if action.spec != stored_spec(request) {
        let problem = "it cannot be changed; create another action, under another name";
        return Ok(AdmissionResponse::invalid([FieldError::new("spec", problem)]));
    }
    // The garbage collector deletes an object whose owners are gone, and that would lift a pause or pin.
    let owners = request.old_object::<RolloutAction>().map(|old| old.meta.owners).unwrap_or_default();
    let gains_owner = action.meta.owners.iter().any(|owner| !owners.contains(owner));
    let lifting = match ActionVerb::parse(&action.spec).ok().filter(|_| gains_owner && !action.status.is_final()) {
        Some(ActionVerb::Pause) => ActionVerb::Resume,
        Some(ActionVerb::Pin { pool, .. }) => ActionVerb::Unpin { pool },
        _ => return Ok(AdmissionResponse::admit()),
    };
    require(lifting.rbac_verb(), "metadata.ownerReferences", action, request, view)
}

/// Admits the request if its user has `verb` for the action's workload.
fn require(
    verb: &'static str,
    field: &str,
    action: &Object<RolloutAction>,
    request: &AdmissionRequest,
    view: &View<'_>,
) -> Result<AdmissionResponse> {
    let Some((kind, workload)) = action::workload_of(action) else {
        return Ok(AdmissionResponse::invalid([FieldError::new("spec.workload", "name a workload")]));
    };
    let missing = rights::missing(&request.user_info, verb, kind, &request.namespace, workload.name(), view)?;
    Ok(AdmissionResponse::forbidden(missing.map(|problem| FieldError::new(field, problem))))
}
