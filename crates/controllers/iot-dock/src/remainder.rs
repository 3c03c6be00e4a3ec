//! What an entry holds beyond its object's spec, such as `autoEvents`, `tags` and the types of values. An annotation keeps
//! it, so that a restored entry is whole.

use serde_json::{Map, Value, json};
use yurt_api::{Meta, keys::EDGEX_REMAINDER};

use crate::{edgex::EdgexApi, kinds::MirroredKind};

/// Half of what all the annotations of an object may hold.
const MAX_SIZE: usize = 128 << 10;
/// EdgeX or the device service gives these to each new entry.
const NOT_RESTORED: [&str; 9] = [
    "apiVersion",
    "created",
    "id",
    "lastConnected",
    "lastReported",
    "linkedDeviceCount",
    "modified",
    "name",
    "operatingState",
];

/// The annotation's value. `None` if the spec says it all, or the rest is too large.
pub(crate) fn of<R: MirroredKind>(record: &R, entry: &Value, api: EdgexApi) -> Option<String> {
    let mut fields = fields_beyond(entry.as_object()?, &record.export(&Value::Null, api));
    fields.retain(|field, _| !NOT_RESTORED.contains(&field.as_str()));
    // EdgeX 4.0 shows this on every device and service.
    fields.retain(|field, value| field != "properties" || *value != json!({}));
    (!fields.is_empty()).then(|| Value::Object(fields).to_string()).filter(|text| text.len() <= MAX_SIZE)
}

/// What a new entry of this name starts from, before the spec is laid over it.
pub(crate) fn stored(meta: &Meta, name: &str) -> Value {
    let parsed = meta.annotations.get(EDGEX_REMAINDER).and_then(|text| serde_json::from_str(text).ok());
    let mut fields: Map<String, Value> = parsed.unwrap_or_default();
    fields.retain(|field, _| !NOT_RESTORED.contains(&field.as_str()));
    fields.insert("name".into(), name.into());
    fields.into()
}

fn fields_beyond(fields: &Map<String, Value>, made: &Value) -> Map<String, Value> {
    fields.iter().filter_map(|(name, field)| Some((name.clone(), beyond(field, &made[name.as_str()])?))).collect()
}

/// The parts of `value` that `made` lacks or has otherwise. The items of a list are matched by name.
fn beyond(value: &Value, made: &Value) -> Option<Value> {
    match (value, made) {
        _ if value == made => None,
        (Value::Object(fields), Value::Object(_)) => {
            Some(fields_beyond(fields, made)).filter(|rest| !rest.is_empty()).map(Value::Object)
        }
        (Value::Array(items), Value::Array(made)) if items.iter().all(|item| item["name"].is_string()) => {
            let of_item = |item: &Value| {
                let twin = made.iter().find(|twin| twin["name"] == item["name"])?;
                let mut rest = beyond(item, twin)?;
                rest.as_object_mut()?.insert("name".into(), item["name"].clone());
                Some(rest)
            };
            let rest: Vec<Value> = items.iter().filter_map(of_item).collect();
            (!rest.is_empty()).then(|| json!(rest))
        }
        _ => Some(value.clone()),
    }
}
