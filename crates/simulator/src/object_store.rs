//! Whole objects in memory, and what the API server does with a write to one: guards, generations, the status
//! subresource, finalizers and garbage collection. It has no defaults of its own, and no validation.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use smol_str::SmolStr;
use yurt_api::{Key, Kind, Uid, condition::whole_seconds, json};
use yurt_kubernetes::merge;

use super::stored_object::StoredObject;
use yurt_runtime::{Change, ObjectRef, Patch, Selection, WriteAction, client::ApiError};

pub(super) type ObjectId = (&'static Kind, Key);
/// Fills the defaults into a written object. Its second argument is the stored object, or `null` if there is none.
pub(super) type Defaulter = fn(&Kind, &Value, &mut Value);

#[derive(Default)]
pub(super) struct ObjectStore {
    stored: BTreeMap<ObjectId, StoredObject>,
    /// The objects written since the cache was last told.
    pub(super) touched: Vec<ObjectId>,
    /// What each written object was before. Only kept over a live cluster.
    pub(super) originals: Option<BTreeMap<ObjectId, Option<StoredObject>>>,
    pub(super) defaults: Option<Defaulter>,
    /// The objects that name an owner, by the UID of that owner.
    dependents: HashMap<SmolStr, BTreeSet<ObjectId>>,
    /// The UIDs of the objects that were removed.
    deleted_uids: HashSet<SmolStr>,
    last_version: u64,
}

impl ObjectStore {
    pub(super) fn get(&self, id: &ObjectId) -> Option<&StoredObject> {
        self.stored.get(id)
    }

    /// In key order.
    pub(super) fn select<'s>(
        &'s self,
        kind: &'static Kind,
        selection: &Selection,
    ) -> impl Iterator<Item = &'s StoredObject> + use<'s> {
        let prefix = selection.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        let selection = selection.clone();
        (self.stored.range((kind, Key::cluster(&prefix))..))
            .take_while(move |((of, key), _)| *of == kind && key.as_str().starts_with(&prefix))
            .map(|(_, object)| object)
            .filter(move |object| selection.selects(&object.meta))
    }

    /// Stores an object that was read from the live cluster, unless the simulation has already stored or deleted it.
    pub(super) fn adopt(&mut self, kind: &'static Kind, object: StoredObject) {
        let id = (kind, object.meta.key.clone());
        if !self.stored.contains_key(&id) && !self.deleted_uids.contains(&object.uid) {
            self.last_version = self.last_version.max(object.meta.version);
            self.exchange(&id, Some(object));
        }
    }

    /// Stores `object` whole, filling in what the server would. Storing an equal object changes nothing.
    pub(super) fn put(&mut self, kind: &'static Kind, mut object: Value, now: Timestamp) {
        let id = (kind, ObjectRef::of_json(kind, &object).key);
        let fields = json::object_at(&mut object, &[]);
        fields.entry("apiVersion").or_insert_with(|| kind.api_version().into());
        fields.entry("kind").or_insert_with(|| kind.name.into());

        let old = self.stored.get(&id).map(StoredObject::value);
        let old = old.as_deref();
        self.fill_in(kind, old.unwrap_or(&Value::Null), &mut object);
        let fresh = json!({
            "uid": Uid::from_u128((1 << 64) + u128::from(self.last_version)),
            "creationTimestamp": whole_seconds(now),
            "generation": 1,
        });
        let known = old.map_or(&fresh, |old| &old["metadata"]);
        let respecified = old.is_some_and(|old| specification(old) != specification(&object));
        let metadata = json::object_at(&mut object, &["metadata"]);
        for field in ["uid", "creationTimestamp", "generation"] {
            if let Some(value) = known.get(field) {
                metadata.entry(field).or_insert_with(|| value.clone());
            }
        }
        metadata.retain(|_, value| *value != json!({}) && *value != json!([]));
        metadata.insert("resourceVersion".into(), known["resourceVersion"].clone());
        if let Some(generation) = known["generation"].as_i64().filter(|_| respecified) {
            metadata.insert("generation".into(), generation.saturating_add(1).into());
        }
        if old == Some(&object) {
            return;
        }

        self.last_version += 1;
        object["metadata"]["resourceVersion"] = self.last_version.to_string().into();
        let held = self.stored.get(&id).is_some_and(|old| !old.meta.finalizers.is_empty());
        let stored = StoredObject::of(&object);
        let released = held && stored.meta.terminating && stored.meta.finalizers.is_empty();
        self.deleted_uids.remove(&stored.uid);
        self.write(&id, Some(if self.is_live() { stored } else { stored.with_tree(object) }));
        if released {
            self.delete(&id, now);
        }
    }

    /// Gives an object that has finalizers a deletion time. Any other is removed, and so are the dependents that it
    /// leaves without an owner.
    pub(super) fn delete(&mut self, id: &ObjectId, now: Timestamp) {
        let Some(stored) = self.stored.get(id) else { return };
        if !stored.meta.finalizers.is_empty() {
            let mut object = stored.to_value();
            json::object_at(&mut object, &["metadata"]).entry("deletionTimestamp").or_insert(json!(whole_seconds(now)));
            return self.put(id.0, object, now);
        }
        let uid = stored.uid.clone();
        self.write(id, None);
        let dependents = self.dependents.remove(&uid).unwrap_or_default();
        self.deleted_uids.insert(uid);
        for dependent in dependents {
            let orphaned =
                |child: &StoredObject| child.meta.owners.iter().all(|owner| self.deleted_uids.contains(&owner.uid));
            if self.stored.get(&dependent).is_some_and(orphaned) {
                self.delete(&dependent, now);
            }
        }
    }

    /// The object as `change` would leave it; `None` if it asks for deletion.
    pub(super) fn outcome(&self, change: &Change) -> Result<Option<Value>, ApiError> {
        let ObjectRef { kind, key, uid, version } = &change.subject;
        let stored = match (&change.action, self.stored.get(&(*kind, key.clone()))) {
            (WriteAction::Create(_), Some(_)) => {
                return Err(ApiError::new(409, format!("{} already exists", change.subject)));
            }
            (WriteAction::Create(object) | WriteAction::Patch(Patch::Apply(object)), None) => {
                let mut object = object.clone();
                json::take(&mut object, &["status"]);
                return Ok(Some(object));
            }
            (_, None) => return Err(ApiError::new(404, format!("{} does not exist", change.subject))),
            (_, Some(stored)) => stored,
        };
        if stored.meta.uid != *uid || version.is_some_and(|version| version != stored.meta.version) {
            return Err(ApiError::new(409, format!("{} has changed", change.subject)));
        }
        let old = &*stored.value();
        let mut written = old.clone();
        match &change.action {
            WriteAction::Delete => return Ok(None),
            WriteAction::Create(object) | WriteAction::Replace(object) => written = object.clone(),
            WriteAction::Patch(Patch::Apply(object)) => written = self.applied(kind, old, object),
            WriteAction::Patch(Patch::Merge(patch)) => json_patch::merge(&mut written, patch),
            WriteAction::Patch(Patch::Json(operations)) => {
                let invalid = |error: &dyn std::fmt::Display| ApiError::new(422, error.to_string());
                let patch = json_patch::Patch::deserialize(json!(operations)).map_err(|error| invalid(&error))?;
                json_patch::patch(&mut written, &patch).map_err(|error| invalid(&error))?;
            }
        }
        // A subresource writes the status alone, and the object itself everything else.
        let (mut result, status) = if change.subresource.is_some() {
            (old.clone(), json::take(&mut written, &["status"]))
        } else {
            (written, old.get("status").cloned())
        };
        json::take(&mut result, &["status"]);
        json::object_at(&mut result, &[]).extend(status.map(|status| ("status".into(), status)));
        Ok(Some(result))
    }

    /// What a server-side apply of `object` makes of `old`. Only a live cluster's objects say who owns each field.
    pub(super) fn applied(&self, kind: &Kind, old: &Value, object: &Value) -> Value {
        let mut result = if self.is_live() { merge::reapply(kind, old, object) } else { apply_alone(old, object) };
        self.fill_in(kind, old, &mut result);
        result
    }

    pub(super) fn fill_in(&self, kind: &Kind, old: &Value, object: &mut Value) {
        if let Some(defaults) = self.defaults {
            defaults(kind, old, object);
        }
    }

    fn is_live(&self) -> bool {
        self.originals.is_some()
    }

    fn write(&mut self, id: &ObjectId, object: Option<StoredObject>) {
        let old = self.exchange(id, object);
        self.touched.push(id.clone());
        if let Some(originals) = &mut self.originals {
            originals.entry(id.clone()).or_insert(old);
        }
    }

    fn exchange(&mut self, id: &ObjectId, object: Option<StoredObject>) -> Option<StoredObject> {
        let old = self.stored.remove(id);
        for owner in old.iter().flat_map(|old| &old.meta.owners) {
            if let Some(dependents) = self.dependents.get_mut(&owner.uid) {
                dependents.remove(id);
            }
        }
        if let Some(object) = object {
            for owner in &object.meta.owners {
                self.dependents.entry(owner.uid.clone()).or_default().insert(id.clone());
            }
            self.stored.insert(id.clone(), object);
        }
        old
    }
}

/// The fields whose change makes a new generation.
fn specification(object: &Value) -> Vec<(&String, &Value)> {
    let fields = object.as_object().into_iter().flatten();
    fields.filter(|(name, _)| !matches!(name.as_str(), "metadata" | "status")).collect()
}

/// Server-side apply where nobody else owns a field but the status and the server's metadata.
fn apply_alone(old: &Value, object: &Value) -> Value {
    let mut result = object.clone();
    let kept = |from: &Value, field: &str| from.get(field).map(|value| (field.to_owned(), value.clone()));
    json::object_at(&mut result, &[]).extend(kept(old, "status"));
    for field in ["uid", "resourceVersion", "generation", "creationTimestamp"] {
        json::object_at(&mut result, &["metadata"]).extend(kept(&old["metadata"], field));
    }
    result
}
