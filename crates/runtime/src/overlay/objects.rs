//! Whole objects in memory, and what the API server does with a write to one: guards, generations, the status
//! subresource, finalizers and garbage collection. It applies no defaults and no validation.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{Key, Kind, Meta, Uid, condition::whole_seconds, json};

use crate::{Action, Change, Patch, Subject, client::ApiError};

pub(super) type Id = (&'static Kind, Key);

#[derive(Default)]
pub(super) struct Objects {
    pub(super) stored: BTreeMap<Id, Value>,
    /// The objects written since the cache was last told.
    pub(super) touched: Vec<Id>,
    last_version: u64,
}

pub(super) fn meta_of(object: &Value) -> Meta {
    Meta::deserialize(&object["metadata"]).unwrap_or_default()
}

impl Objects {
    /// Stores `object` whole, filling in what the server would. Storing an equal object changes nothing.
    pub(super) fn put(&mut self, kind: &'static Kind, mut object: Value, now: Timestamp) -> Key {
        let id = (kind, Subject::of_json(kind, &object).key);
        let fields = json::object_at(&mut object, &[]);
        fields.entry("apiVersion").or_insert_with(|| kind.api_version().into());
        fields.entry("kind").or_insert_with(|| kind.name.into());

        let old = self.stored.get(&id);
        let fresh = json!({
            "uid": Uid::from_u128((1 << 64) + u128::from(self.last_version)),
            "creationTimestamp": whole_seconds(now),
            "generation": 1,
        });
        let known = old.map_or(&fresh, |old| &old["metadata"]);
        let respecified = old.is_some_and(|old| specification(old) != specification(&object));
        let metadata = json::object_at(&mut object, &["metadata"]);
        for field in ["uid", "creationTimestamp", "generation"] {
            metadata.entry(field).or_insert_with(|| known[field].clone());
        }
        metadata.retain(|_, value| *value != json!({}) && *value != json!([]));
        metadata.insert("resourceVersion".into(), known["resourceVersion"].clone());
        if respecified {
            metadata.insert("generation".into(), (known["generation"].as_i64().unwrap_or_default() + 1).into());
        }
        if old == Some(&object) {
            return id.1;
        }

        self.last_version += 1;
        object["metadata"]["resourceVersion"] = self.last_version.to_string().into();
        let released = old.is_some_and(|old| !meta_of(old).finalizers.is_empty());
        let meta = meta_of(&object);
        self.stored.insert(id.clone(), object);
        self.touched.push(id.clone());
        if released && meta.terminating && meta.finalizers.is_empty() {
            self.delete(&id, now);
        }
        id.1
    }

    /// Marks an object that has finalizers. Removes any other, and then the dependents that it leaves without an owner.
    pub(super) fn delete(&mut self, id: &Id, now: Timestamp) {
        let Some(mut object) = self.stored.get(id).cloned() else { return };
        let meta = meta_of(&object);
        if !meta.finalizers.is_empty() {
            json::object_at(&mut object, &["metadata"]).entry("deletionTimestamp").or_insert(json!(whole_seconds(now)));
            self.put(id.0, object, now);
            return;
        }
        self.stored.remove(id);
        self.touched.push(id.clone());
        let uid = &object["metadata"]["uid"];
        let orphaned = |child: &Value| {
            let owners = json::items(&child["metadata"]["ownerReferences"]);
            let exists = |owner: &Value| self.stored.values().any(|other| other["metadata"]["uid"] == owner["uid"]);
            owners.iter().any(|owner| owner["uid"] == *uid) && !owners.iter().any(exists)
        };
        let orphans: Vec<Id> =
            self.stored.iter().filter(|(_, child)| orphaned(child)).map(|(id, _)| id.clone()).collect();
        for orphan in orphans {
            self.delete(&orphan, now);
        }
    }

    pub(super) fn apply(&mut self, change: &Change, now: Timestamp) -> Result<(), ApiError> {
        let Subject { kind, key, uid, version } = &change.subject;
        let id = (*kind, key.clone());
        let old = match (&change.action, self.stored.get(&id)) {
            (Action::Create(_), Some(_)) => {
                return Err(ApiError::new(409, format!("{} already exists", change.subject)));
            }
            (Action::Create(object) | Action::Patch(Patch::Apply(object)), None) => {
                let mut object = object.clone();
                json::take(&mut object, &["status"]);
                self.put(kind, object, now);
                return Ok(());
            }
            (_, None) => return Err(ApiError::new(404, format!("{} does not exist", change.subject))),
            (_, Some(old)) => old,
        };
        let current = meta_of(old);
        if current.uid != *uid || version.is_some_and(|version| version != current.version) {
            return Err(ApiError::new(409, format!("{} has changed", change.subject)));
        }
        let mut written = old.clone();
        match &change.action {
            Action::Delete => {
                self.delete(&id, now);
                return Ok(());
            }
            Action::Create(object) | Action::Replace(object) => written = object.clone(),
            Action::Patch(Patch::Apply(object)) => written = applied(old, object),
            Action::Patch(Patch::Merge(patch)) => json_patch::merge(&mut written, patch),
            Action::Patch(Patch::Json(operations)) => {
                let invalid = |error: &dyn std::fmt::Display| ApiError::new(422, error.to_string());
                let patch = json_patch::Patch::deserialize(json!(operations)).map_err(|error| invalid(&error))?;
                json_patch::patch(&mut written, &patch).map_err(|error| invalid(&error))?;
            }
        }
        // A subresource writes the status alone, and the object itself everything else.
        let (mut result, status_from) =
            if change.subresource.is_some() { (old.clone(), &written) } else { (written.clone(), old) };
        json::take(&mut result, &["status"]);
        json::object_at(&mut result, &[])
            .extend(status_from.get("status").map(|status| ("status".into(), status.clone())));
        self.put(kind, result, now);
        Ok(())
    }
}

/// Server-side apply where nobody else owns a field but the status and the server's metadata.
pub(super) fn applied(old: &Value, object: &Value) -> Value {
    let mut result = object.clone();
    let kept = |from: &Value, field: &str| from.get(field).map(|value| (field.to_owned(), value.clone()));
    json::object_at(&mut result, &[]).extend(kept(old, "status"));
    for field in ["uid", "resourceVersion", "generation", "creationTimestamp"] {
        json::object_at(&mut result, &["metadata"]).extend(kept(&old["metadata"], field));
    }
    result
}

/// The fields whose change makes a new generation.
fn specification(object: &Value) -> Vec<(&String, &Value)> {
    let fields = object.as_object().into_iter().flatten();
    fields.filter(|(name, _)| !matches!(name.as_str(), "metadata" | "status")).collect()
}
