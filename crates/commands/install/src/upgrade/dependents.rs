//! Objects that name one of our kinds as their owner.
//!
//! The garbage collector asks for an owner in the version that the reference names. If that version has just been
//! withdrawn, it takes the 404 to mean that the owner is gone, and deletes the dependent.

use serde_json::{Value, json};
use yurt_api::{Kind, json};
use yurt_runtime::{Change, Declaration, Grant, ObjectRef, Selection, Verb};

/// Controllers create these, but never with an owner of ours that has several versions. A pull pod has one, and is kept
/// by its other owner.
const NEVER: [&str; 6] = [
    "leases",
    "persistentvolumeclaims",
    "persistentvolumes",
    "pods",
    "validatingadmissionpolicies",
    "validatingadmissionpolicybindings",
];

/// Some objects that may have such an owner.
#[derive(Clone, PartialEq)]
pub struct Dependents {
    pub(super) kind: &'static Kind,
    pub(super) selection: Selection,
    /// What changing their owners needs. Some clusters allow that only to those who may delete the object.
    pub(crate) grant: Grant,
}

impl Dependents {
    /// A controller's children: what it both creates and watches.
    pub fn of(declaration: &Declaration) -> impl Iterator<Item = Self> {
        let creates = |kind| declaration.grants().any(|it| it.kind == kind && it.verbs.contains(&Verb::Create));
        let children = declaration.sources().filter(move |it| !NEVER.contains(&it.kind.plural) && creates(it.kind));
        children.map(|source| Self {
            kind: source.kind,
            selection: source.selection().clone(),
            grant: Grant { verbs: vec![Verb::List, Verb::Patch, Verb::Delete], ..source.grant() },
        })
    }
}

/// A kind whose CRD is about to serve fewer versions.
pub(super) struct Withdrawal {
    pub(super) kind: &'static Kind,
    /// The CRD as it will be.
    pub(super) crd: Value,
}

/// Makes each owner reference name a version that will stay. It needs no guard but the reference's own UID.
pub(super) fn repoint(kind: &'static Kind, object: &Value, withdrawals: &[Withdrawal]) -> Option<Change> {
    let mut operations = Vec::new();
    for (index, owner) in json::items(&object["metadata"]["ownerReferences"]).iter().enumerate() {
        let api_version = json::text(&owner["apiVersion"]);
        let version = api_version.rsplit('/').next().unwrap_or_default();
        let withdrawal = withdrawals.iter().find(|it| it.kind.describes(api_version, json::text(&owner["kind"])));
        if let Some(Withdrawal { kind, crd }) = withdrawal.filter(|it| !super::serves(&it.crd, version)) {
            let path = |field| format!("/metadata/ownerReferences/{index}/{field}");
            let lasting = kind.api_version_at(super::storage_version(crd));
            operations.push(json!({"op": "test", "path": path("uid"), "value": owner["uid"]}));
            operations.push(json!({"op": "replace", "path": path("apiVersion"), "value": lasting}));
        }
    }
    let subject = ObjectRef { version: None, ..ObjectRef::of_json(kind, object) };
    (!operations.is_empty()).then(|| Change::json_patch(subject, operations, "its owner's version is being withdrawn"))
}
