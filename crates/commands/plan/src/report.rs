//! The result. Its JSON form is an interface: add fields, and never rename one.

use serde::Serialize;
use serde_json::Value;
use yurt_api::{Key, Kind, json, kind::SECRET};
use yurt_redact::ValueVisibility;
use yurt_runtime::simulation::ObjectChange;
use yurt_simulator::{AppliedWrite, ForecastGap, GapCause};

use crate::{FieldChange, diff::changed_fields_of, pods::DisruptedPods, rollouts::PlannedRollout};

#[derive(Default, Serialize)]
pub struct PlanReport {
    pub(crate) pods: DisruptedPods,
    pub(crate) totals: ChangeTotals,
    pub(crate) inputs: Vec<AppliedDocument>,
    pub(crate) changes: Vec<PlannedChange>,
    pub(crate) rollouts: Vec<PlannedRollout>,
    pub(crate) warnings: Vec<ObjectMessage>,
    pub(crate) waits: Vec<ObjectMessage>,
    pub(crate) unforeseen: Vec<ForecastGap>,
    #[serde(skip)]
    pub(crate) values: ValueVisibility,
}

impl PlanReport {
    pub fn has_changes(&self) -> bool {
        let changes = |input: &AppliedDocument| matches!(input.result, ApplyResult::Created | ApplyResult::Configured);
        !self.changes.is_empty() || self.inputs.iter().any(changes)
    }

    /// Why the report cannot be trusted, if it cannot. Read-only roles often lack the right to read Secrets, so that
    /// gap alone is no failure.
    pub fn failure(&self) -> Option<String> {
        let is_fatal = |gap: &&ForecastGap| {
            gap.cause == GapCause::Unanswered || (gap.cause == GapCause::Forbidden && gap.kind != Some(SECRET))
        };
        let refusal = self.inputs.iter().find_map(|input| Some(format!("{}: {}", input.source, input.error.as_ref()?)));
        refusal.or_else(|| {
            self.unforeseen.iter().find(is_fatal).map(|gap| format!("the plan is incomplete: {}", gap.message))
        })
    }
}

/// Names an object.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReportedObject {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl ReportedObject {
    pub(crate) fn new(kind: &Kind, key: &Key) -> Self {
        let (namespace, name) = (key.namespace().into(), key.name().into());
        Self { api_version: kind.api_version(), kind: kind.name.into(), namespace, name }
    }
}

impl std::fmt::Display for ReportedObject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, Key::new(&self.namespace, &self.name))
    }
}

/// In the words of `kubectl apply`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum ApplyResult {
    Created,
    Configured,
    Unchanged,
    Refused,
}

/// What applying one object from a file would do to that object.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AppliedDocument {
    pub(crate) source: String,
    #[serde(flatten)]
    pub(crate) object: ReportedObject,
    /// `None` for a client-side apply.
    pub(crate) field_manager: Option<String>,
    pub(crate) result: ApplyResult,
    pub(crate) error: Option<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) fields: Vec<FieldChange>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum ChangeVerb {
    Create,
    Update,
    /// Deleted, and created again.
    Replace,
    Delete,
}

/// What all writes to one object come to.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PlannedChange {
    pub(crate) verb: ChangeVerb,
    #[serde(flatten)]
    pub(crate) object: ReportedObject,
    resource: &'static str,
    pub(crate) owner: Option<String>,
    pub(crate) from_files: bool,
    /// This is empty for an object that is garbage collected with its owner.
    pub(crate) writes: Vec<PlannedWrite>,
    pub(crate) fields: Vec<FieldChange>,
}

impl PlannedChange {
    pub(crate) fn new(
        difference: ObjectChange,
        writes: Vec<PlannedWrite>,
        from_files: bool,
        values: ValueVisibility,
    ) -> Self {
        let ObjectChange { kind, key, before, after } = difference;
        let verb = match (&before, &after) {
            (None, Some(_)) => ChangeVerb::Create,
            (Some(_), None) => ChangeVerb::Delete,
            (Some(old), Some(new)) if old["metadata"]["uid"] != new["metadata"]["uid"] => ChangeVerb::Replace,
            (_, Some(new)) if new["metadata"]["deletionTimestamp"].is_string() && deletes(&writes) => {
                ChangeVerb::Delete
            }
            _ => ChangeVerb::Update,
        };
        let owner = after.as_ref().or(before.as_ref()).and_then(owner_of);
        let fields = match after.filter(|_| verb != ChangeVerb::Delete) {
            Some(after) => changed_fields_of(kind, before, after, values),
            None => Vec::new(),
        };
        Self { verb, object: ReportedObject::new(kind, &key), resource: kind.plural, owner, from_files, writes, fields }
    }
}

fn deletes(writes: &[PlannedWrite]) -> bool {
    writes.is_empty() || writes.iter().any(|write| write.verb == "delete")
}

/// Its controller, or else its first owner.
fn owner_of(object: &Value) -> Option<String> {
    let owners = json::items(&object["metadata"]["ownerReferences"]);
    let owner = owners.iter().find(|owner| owner["controller"] == true).or(owners.first())?;
    Some(format!("{}/{}", json::text(&owner["kind"]), json::text(&owner["name"])))
}

/// One request, in the words of the audit log.
#[derive(PartialEq, Eq, Serialize)]
pub(crate) struct PlannedWrite {
    pub(crate) controller: &'static str,
    pub(crate) verb: &'static str,
    pub(crate) subresource: Option<&'static str>,
    pub(crate) reason: String,
}

impl PlannedWrite {
    pub(crate) fn of(AppliedWrite { controller, change, .. }: &AppliedWrite) -> Self {
        let (verb, reason) = (change.verb().as_str(), change.reason.clone());
        Self { controller, verb, subresource: change.subresource, reason }
    }
}

#[derive(Serialize)]
pub(crate) struct ObjectMessage {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) controller: Option<&'static str>,
    pub(crate) object: String,
    pub(crate) message: String,
}

/// The controllers' changes by verb. The objects from files are not among them.
#[derive(Default, Serialize)]
pub(crate) struct ChangeTotals {
    pub(crate) create: usize,
    pub(crate) update: usize,
    pub(crate) replace: usize,
    pub(crate) delete: usize,
}

impl ChangeTotals {
    pub(crate) fn of(changes: &[PlannedChange]) -> Self {
        let count = |verb| changes.iter().filter(|change| change.verb == verb).count();
        let [create, update, replace, delete] =
            [ChangeVerb::Create, ChangeVerb::Update, ChangeVerb::Replace, ChangeVerb::Delete].map(count);
        Self { create, update, replace, delete }
    }
}
