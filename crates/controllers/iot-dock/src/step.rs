//! What to do about one object and its entry in EdgeX. Pure.

use serde_json::{Map, Value, json};
use yurt_api::{Object, json::merge_diff};

use crate::{
    edgex::{Api, Class},
    kinds::{AGREEMENT, Mirrored},
    names, remainder,
};

/// Which side gives way where the two differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    ToEdgex,
    FromEdgex,
    Neither,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    Rest,
    /// Add this entry to EdgeX.
    Create(Value),
    /// Send this update to EdgeX.
    Update(Value),
    /// Apply this patch to the object.
    Record(Value),
    /// The entry is gone, and nothing asks for it back.
    Missing,
}

/// The step for an object whose entry EdgeX has.
pub(crate) fn with_entry<R: Mirrored>(object: &Object<R>, entry: &Value, api: Api) -> Step {
    let flow = R::flow(object, entry);
    if flow == Flow::ToEdgex {
        let wanted = object.export(entry, api);
        if wanted != *entry {
            return Step::Update(if R::CLASS == Class::Profile { wanted } else { changed_fields(entry, &wanted) });
        }
    }
    record(object, entry, flow, api).map_or(Step::Rest, Step::Record)
}

/// The step for an object whose entry EdgeX says it lacks.
pub(crate) fn without_entry<R: Mirrored>(object: &Object<R>, is_wanted: bool, api: Api) -> Step {
    if was_in_edgex(object) && !is_wanted {
        return Step::Missing;
    }
    Step::Create(object.export(&remainder::stored(&object.meta, names::edgex_name(&object.meta)), api))
}

/// Otherwise it is a new object, which EdgeX is yet to get.
pub(crate) fn was_in_edgex<R: Mirrored>(object: &Object<R>) -> bool {
    object.is_synced() || !object.edgex_id().is_empty() || names::came_from_edgex(object.pool(), &object.meta)
}

/// The patch that brings the object up to date with `entry`, if it needs one.
pub(crate) fn record<R: Mirrored>(object: &Object<R>, entry: &Value, flow: Flow, api: Api) -> Option<Value> {
    let mut patch = Map::new();
    let imported = (flow == Flow::FromEdgex).then(|| R::with_spec(R::import(object.spec(), entry)));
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
pub(crate) fn annotations<R: Mirrored>(record: &R, entry: &Value, api: Api) -> [(&'static str, Option<String>); 2] {
    [(AGREEMENT, R::agreement(record.spec(), entry)), (remainder::ANNOTATION, remainder::of(record, entry, api))]
}

/// EdgeX replaces each field of a patch whole, and finds the entry by its name.
fn changed_fields(entry: &Value, wanted: &Value) -> Value {
    let fields = wanted.as_object().into_iter().flatten();
    let changed = fields.filter(|(field, value)| *field == "name" || entry[field.as_str()] != **value);
    Value::Object(changed.map(|(field, value)| (field.clone(), value.clone())).collect())
}
