//! Compares one object with its entry in EdgeX, and says which of the two must change.

use serde_json::{Map, Value, json};
use yurt_api::{
    Object,
    json::merge_diff,
    keys::{EDGEX_DIGESTS, EDGEX_REMAINDER},
};

use crate::{
    edgex::{EdgexApi, EntryClass},
    kinds::MirroredKind,
    names, remainder,
};

/// Which side gives way where the two differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SyncDirection {
    ToEdgex,
    FromEdgex,
    Neither,
}

#[derive(Debug, PartialEq)]
pub(crate) enum SyncAction {
    /// The two agree.
    Nothing,
    /// Add this entry to EdgeX.
    Create(Value),
    /// Send this update to EdgeX.
    Update(Value),
    /// Apply this patch to the object.
    PatchObject(Value),
    /// The entry is gone, and nothing asks for it back.
    Missing,
}

/// What to do for an object whose entry EdgeX has.
pub(crate) fn with_entry<R: MirroredKind>(object: &Object<R>, entry: &Value, api: EdgexApi) -> SyncAction {
    let direction = R::direction(object, entry);
    if direction == SyncDirection::ToEdgex {
        let wanted = object.export(entry, api);
        if wanted != *entry {
            return SyncAction::Update(if R::CLASS == EntryClass::Profile {
                wanted
            } else {
                changed_fields(entry, &wanted)
            });
        }
    }
    record(object, entry, direction, api).map_or(SyncAction::Nothing, SyncAction::PatchObject)
}

/// What to do for an object whose entry EdgeX says it lacks.
pub(crate) fn without_entry<R: MirroredKind>(object: &Object<R>, is_wanted: bool, api: EdgexApi) -> SyncAction {
    if was_in_edgex(object) && !is_wanted {
        return SyncAction::Missing;
    }
    SyncAction::Create(object.export(&remainder::stored(&object.meta, names::edgex_name(&object.meta)), api))
}

/// Otherwise it is a new object, which EdgeX is yet to get.
pub(crate) fn was_in_edgex<R: MirroredKind>(object: &Object<R>) -> bool {
    object.is_synced() || !object.edgex_id().is_empty() || names::came_from_edgex(object.pool(), &object.meta)
}

/// The patch that brings the object up to date with `entry`, if it needs one.
pub(crate) fn record<R: MirroredKind>(
    object: &Object<R>,
    entry: &Value,
    direction: SyncDirection,
    api: EdgexApi,
) -> Option<Value> {
    let mut patch = Map::new();
    let imported = (direction == SyncDirection::FromEdgex).then(|| R::with_spec(R::import(object.spec(), entry)));
    let record = imported.as_ref().unwrap_or(&object.body);
    if record.spec() != object.spec() {
        patch.insert("spec".into(), merge_diff(&json!(object.spec()), &json!(record.spec())));
    }
    let stale = annotations(record, entry, api)
        .into_iter()
        .filter(|(key, value)| object.meta.annotations.get(key) != value.as_deref());
    let stale: Map<_, _> = stale.map(|(key, value)| (key.to_owned(), value.into())).collect();
    if !stale.is_empty() {
        patch.insert("metadata".into(), json!({"annotations": stale}));
    }
    (!patch.is_empty()).then(|| patch.into())
}

/// What an object with this spec notes about its entry.
pub(crate) fn annotations<R: MirroredKind>(
    record: &R,
    entry: &Value,
    api: EdgexApi,
) -> [(&'static str, Option<String>); 2] {
    [(EDGEX_DIGESTS, R::agreement(record.spec(), entry)), (EDGEX_REMAINDER, remainder::of(record, entry, api))]
}

/// EdgeX replaces each field of a patch whole, and finds the entry by its name.
fn changed_fields(entry: &Value, wanted: &Value) -> Value {
    let fields = wanted.as_object().into_iter().flatten();
    let changed = fields.filter(|(field, value)| *field == "name" || entry[field.as_str()] != **value);
    Value::Object(changed.map(|(field, value)| (field.clone(), value.clone())).collect())
}
