//! `kubectl apply --server-side`, worked out from the stored object's `managedFields`.

mod field_set;
mod merge;
#[cfg(test)]
mod tests;

use serde_json::Value;
use yurt_api::{json, keys::LAST_APPLIED};

use self::field_set::{FieldSet, PathElement};
use super::OUR_FIELD_MANAGER;

/// The default field manager, which the server lets take over from a client-side apply.
const KUBECTL: &str = "kubectl";

/// kubectl's flags. Without them, each object is applied as it was before.
#[derive(Clone, Copy, Default)]
pub struct ApplyFlags<'a> {
    pub server_side: Option<bool>,
    pub field_manager: Option<&'a str>,
    pub force_conflicts: bool,
}

impl ApplyFlags<'_> {
    /// Without `--server-side` we do not know which tool applies the file, and Flux and Argo CD force conflicts.
    pub fn refuses_conflicts(self) -> bool {
        self.server_side.is_some() && !self.force_conflicts
    }
}

struct ManagedFieldsEntry {
    manager: String,
    is_apply: bool,
    api_version: String,
    /// In RFC 3339 and UTC, so that the order of the texts is that of the times.
    time: String,
    fields: FieldSet,
}

impl ManagedFieldsEntry {
    fn is_client_side_apply(&self) -> bool {
        !self.is_apply && !self.fields.field("metadata").field("annotations").field(LAST_APPLIED).is_empty()
    }
}

/// Who owns the fields of one object.
pub struct ManagedFields(Vec<ManagedFieldsEntry>);

impl ManagedFields {
    pub fn of(live: &Value) -> Self {
        let entry = |entry: &Value| {
            let [manager, api_version, time] =
                ["manager", "apiVersion", "time"].map(|it| json::text(&entry[it]).into());
            let mut fields = FieldSet::parse(&entry["fieldsV1"]);
            // Applying a file never changes the status.
            fields.children.remove(&PathElement::Field("status".into()));
            let is_apply = entry["operation"] == "Apply" && entry["subresource"].is_null();
            ManagedFieldsEntry { manager, is_apply, api_version, time, fields }
        };
        Self(json::items(&live["metadata"]["managedFields"]).iter().map(entry).collect())
    }

    /// The field manager as which `wanted` is applied, or `None` for a client-side apply. `last` is the last applied
    /// configuration, or `null`.
    pub fn choose<'a>(&'a self, flags: ApplyFlags<'a>, wanted: &Value, last: &Value) -> Option<&'a str> {
        match (flags.server_side, flags.field_manager) {
            (Some(server_side), manager) => server_side.then(|| manager.unwrap_or(KUBECTL)),
            (None, Some(manager)) => self.applied_by(manager).map(|_| manager),
            (None, None) => self.likely_applier(wanted, last),
        }
    }

    fn applied_by(&self, manager: &str) -> Option<&ManagedFieldsEntry> {
        self.0.iter().find(|entry| entry.is_apply && entry.manager == manager)
    }

    /// A value that has just the fields and list items that `manager` applied.
    pub(super) fn outline_of(&self, manager: &str) -> Value {
        self.applied_by(manager).map(|entry| entry.fields.outline()).unwrap_or_default()
    }

    /// Guesses who applies this file: the latest of the managers that own a large share of what it holds. The share
    /// matters because another tool may have applied just a label or the replicas since.
    fn likely_applier(&self, wanted: &Value, last: &Value) -> Option<&str> {
        let share = |fields: &FieldSet| {
            let in_metadata = ["labels", "annotations"]
                .map(|map| fields.field("metadata").field(map).overlap(&wanted["metadata"][map]));
            let body = wanted.as_object().into_iter().flatten().filter(|(name, _)| {
                !matches!(name.as_str(), "apiVersion" | "kind" | "metadata") && !fields.field(name).is_empty()
            });
            body.map(|(name, value)| 1 + fields.field(name).overlap(value)).chain(in_metadata).sum::<usize>()
        };
        let client_side_time =
            self.0.iter().filter(|entry| entry.is_client_side_apply()).map(|entry| &entry.time).max();
        let mut candidates = vec![(client_side_time, share(&FieldSet::of(last)), None)];
        // What our controllers apply comes from no file.
        for entry in self.0.iter().filter(|entry| entry.is_apply && entry.manager != OUR_FIELD_MANAGER) {
            candidates.push((Some(&entry.time), share(&entry.fields), Some(entry.manager.as_str())));
        }
        let most = candidates.iter().map(|(_, share, _)| *share).max()?;
        candidates.into_iter().filter(|(_, share, _)| 2 * share > most).max()?.2
    }

    /// Applies `wanted` over `live`, which is in the same version, and describes each field that it takes from another
    /// manager. `convert` gives an object in another version.
    pub fn apply<E>(
        &self,
        manager: &str,
        flags: ApplyFlags<'_>,
        (live, wanted): (&mut Value, &Value),
        convert: impl Fn(Value, &str) -> Result<Value, E>,
    ) -> Result<Vec<String>, E> {
        let is_own = |entry: &ManagedFieldsEntry| entry.is_apply && entry.manager == manager;
        // kubectl hands the fields of a client-side apply over to its field manager.
        let is_kubectl = flags.server_side.is_some() || manager == KUBECTL;
        let (own, others): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|entry| is_own(entry) || (is_kubectl && entry.is_client_side_apply()));
        let kept = FieldSet::union(others.iter().map(|entry| &entry.fields));
        for ManagedFieldsEntry { api_version, fields, .. } in own {
            let mut pruned = convert(live.take(), api_version)?;
            merge::prune(&mut pruned, &convert(wanted.clone(), api_version)?, fields, &kept);
            *live = convert(pruned, json::text(&wanted["apiVersion"]))?;
        }

        let replaced = merge::merge(live, wanted, &FieldSet::union(self.0.iter().map(|entry| &entry.fields)));
        let rivals =
            || self.0.iter().filter(|entry| !(is_own(entry) || (manager == KUBECTL && entry.is_client_side_apply())));
        let conflict = |path: &Vec<PathElement>| {
            let owner = rivals().find(|entry| !path.iter().fold(&entry.fields, FieldSet::at).is_empty())?;
            Some(format!("{} belongs to the field manager {:?}", spell(path), owner.manager))
        };
        Ok(replaced.iter().filter_map(conflict).collect())
    }
}

fn spell(path: &[PathElement]) -> String {
    let elements = path.iter().map(|element| match element {
        PathElement::Field(name) => format!(".{name}"),
        PathElement::Key(json) | PathElement::Value(json) => format!("[{json}]"),
    });
    elements.collect::<String>().trim_start_matches('.').to_owned()
}
