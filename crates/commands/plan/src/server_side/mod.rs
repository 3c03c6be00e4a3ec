//! `kubectl apply --server-side`, worked out from the stored object's `managedFields`.

mod field_set;
mod merge;
#[cfg(test)]
mod tests;

use anyhow::Result;
use serde_json::Value;
use yurt_api::{json, keys::LAST_APPLIED};

use self::field_set::{FieldSet, Step};

/// The default field manager, which the server lets take over from a client-side apply.
const KUBECTL: &str = "kubectl";
/// What our controllers apply comes from no file.
const OURSELVES: &str = "yurt-manager";

/// kubectl's flags. Without them, each object is applied as it was before.
#[derive(Clone, Copy, Default)]
pub struct ApplyFlags<'a> {
    pub server_side: Option<bool>,
    pub field_manager: Option<&'a str>,
    pub force_conflicts: bool,
}

impl ApplyFlags<'_> {
    /// Without `--server-side` the tool is unknown, and Flux and Argo CD force their way.
    pub(crate) fn refuses_conflicts(self) -> bool {
        self.server_side.is_some() && !self.force_conflicts
    }
}

struct Entry {
    manager: String,
    is_apply: bool,
    api_version: String,
    /// In RFC 3339 and UTC, so that the order of the texts is that of the times.
    time: String,
    fields: FieldSet,
}

impl Entry {
    fn is_client_side_apply(&self) -> bool {
        !self.is_apply && !self.fields.field("metadata").field("annotations").field(LAST_APPLIED).is_empty()
    }
}

/// Who owns the fields of one object.
pub(crate) struct Managers(Vec<Entry>);

impl Managers {
    pub(crate) fn of(live: &Value) -> Self {
        let entry = |entry: &Value| {
            let [manager, api_version, time] =
                ["manager", "apiVersion", "time"].map(|it| json::text(&entry[it]).into());
            let mut fields = FieldSet::parse(&entry["fieldsV1"]);
            // No file changes it.
            fields.children.remove(&Step::Field("status".into()));
            let is_apply = entry["operation"] == "Apply" && entry["subresource"].is_null();
            Entry { manager, is_apply, api_version, time, fields }
        };
        Self(json::items(&live["metadata"]["managedFields"]).iter().map(entry).collect())
    }

    /// The field manager as which `wanted` is applied, or `None` for a client-side apply. `last` is the last applied
    /// configuration, or `null`.
    pub(crate) fn choose<'a>(&'a self, flags: ApplyFlags<'a>, wanted: &Value, last: &Value) -> Option<&'a str> {
        match (flags.server_side, flags.field_manager) {
            (Some(server_side), manager) => server_side.then(|| manager.unwrap_or(KUBECTL)),
            (None, Some(manager)) => self.applied_by(manager).map(|_| manager),
            (None, None) => self.likely_applier(wanted, last),
        }
    }

    fn applied_by(&self, manager: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.is_apply && entry.manager == manager)
    }

    /// The latest of those who applied much of what the file holds. Another tool may apply a label or the replicas.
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
        for entry in self.0.iter().filter(|entry| entry.is_apply && entry.manager != OURSELVES) {
            candidates.push((Some(&entry.time), share(&entry.fields), Some(entry.manager.as_str())));
        }
        let most = candidates.iter().map(|(_, share, _)| *share).max()?;
        candidates.into_iter().filter(|(_, share, _)| 2 * share > most).max()?.2
    }

    /// Applies `wanted` over `live`, which is in the same version, and describes each field that it takes from another
    /// manager. `convert` gives an object in another version.
    pub(crate) fn apply(
        &self,
        manager: &str,
        flags: ApplyFlags<'_>,
        (live, wanted): (&mut Value, &Value),
        convert: impl Fn(Value, &str) -> Result<Value>,
    ) -> Result<Vec<String>> {
        let is_own = |entry: &Entry| entry.is_apply && entry.manager == manager;
        // kubectl hands the fields of a client-side apply over to its field manager.
        let is_kubectl = flags.server_side.is_some() || manager == KUBECTL;
        let (own, others): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|entry| is_own(entry) || (is_kubectl && entry.is_client_side_apply()));
        let kept = FieldSet::union(others.iter().map(|entry| &entry.fields));
        for Entry { api_version, fields, .. } in own {
            let mut pruned = convert(live.take(), api_version)?;
            merge::prune(&mut pruned, &convert(wanted.clone(), api_version)?, fields, &kept);
            *live = convert(pruned, json::text(&wanted["apiVersion"]))?;
        }

        let replaced = merge::merge(live, wanted, &FieldSet::union(self.0.iter().map(|entry| &entry.fields)));
        let rivals =
            || self.0.iter().filter(|entry| !(is_own(entry) || (manager == KUBECTL && entry.is_client_side_apply())));
        let conflict = |path: &Vec<Step>| {
            let owner = rivals().find(|entry| !path.iter().fold(&entry.fields, FieldSet::at).is_empty())?;
            Some(format!("{} belongs to the field manager {:?}", spell(path), owner.manager))
        };
        Ok(replaced.iter().filter_map(conflict).collect())
    }
}

fn spell(path: &[Step]) -> String {
    let steps = path.iter().map(|step| match step {
        Step::Field(name) => format!(".{name}"),
        Step::Key(json) | Step::Value(json) => format!("[{json}]"),
    });
    steps.collect::<String>().trim_start_matches('.').to_owned()
}
