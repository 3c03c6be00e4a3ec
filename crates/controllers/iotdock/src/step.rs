//! What to do about one object and its entry in EdgeX. Pure.

use serde_json::{Map, Value, json};
use yurt_api::{Object, json::merge_diff};

use crate::{
    edgex::{Api, Class},
    kinds::{AGREEMENT, Mirrored},
    names,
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
    /// The entry is gone, so the object goes too.
    Retire,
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
    record(object, entry, flow).map_or(Step::Rest, Step::Record)
}

/// The step for an object whose entry EdgeX says it lacks.
pub(crate) fn without_entry<R: Mirrored>(object: &Object<R>, is_wanted: bool, api: Api) -> Step {
    let was_there = object.is_synced() || names::came_from_edgex(object.pool(), &object.meta);
    if was_there && !is_wanted {
        return Step::Retire;
    }
    Step::Create(object.export(&json!({"name": names::edgex_name(&object.meta)}), api))
}

/// The patch that brings the object up to date with `entry`, if it needs one.
pub(crate) fn record<R: Mirrored>(object: &Object<R>, entry: &Value, flow: Flow) -> Option<Value> {
    let mut patch = Map::new();
    let imported = (flow == Flow::FromEdgex).then(|| R::import(object.spec(), entry));
    let spec = imported.as_ref().unwrap_or(object.spec());
    if spec != object.spec() {
        patch.insert("spec".into(), merge_diff(&json!(object.spec()), &json!(spec)));
    }
    if let Some(agreement) = R::agreement(spec, entry).filter(|it| object.meta.annotations.get(AGREEMENT) != Some(it)) {
        patch.insert("metadata".into(), json!({"annotations": {AGREEMENT: agreement}}));
    }
    (!patch.is_empty()).then(|| patch.into())
}

/// EdgeX replaces each field of a patch whole, and finds the entry by its name.
fn changed_fields(entry: &Value, wanted: &Value) -> Value {
    let fields = wanted.as_object().into_iter().flatten();
    let changed = fields.filter(|(field, value)| *field == "name" || entry[field.as_str()] != **value);
    Value::Object(changed.map(|(field, value)| (field.clone(), value.clone())).collect())
}
