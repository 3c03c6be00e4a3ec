//! Keeps what a mapping loses in one annotation, and restores it on the way back.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{put_annotation, take_annotation};
use crate::{json, keys, names};

/// A field that the other version cannot show truly.
#[derive(Deserialize, Serialize)]
pub(super) struct ParkedField {
    path: Vec<String>,
    /// `None` if the field was absent.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    /// A digest of what the plain mapping gives back for the field. Any other result means that it was edited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unedited: Option<String>,
}

fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}

fn fingerprint(value: &Value) -> String {
    names::digest(value.to_string(), 10)
}

pub(super) fn annotation(version: &str) -> String {
    format!("{}parked-{version}", keys::FLEET_PREFIX)
}

pub(super) fn put(object: &mut Value, version: &str, fields: &[ParkedField]) {
    if !fields.is_empty() {
        put_annotation(object, annotation(version), serde_json::json!(fields).to_string());
    }
}

/// Users can edit the annotation. A broken one must not make the object unreadable.
pub(super) fn take(object: &mut Value, version: &str) -> Vec<ParkedField> {
    let text = take_annotation(object, &annotation(version));
    text.and_then(|text| serde_json::from_str(json::text(&text)).ok()).unwrap_or_default()
}

/// Where `returned` differs from `original`.
pub(super) fn losses(original: &Value, returned: &Value) -> Vec<ParkedField> {
    let mut lost = Vec::new();
    find_losses(&mut Vec::new(), Some(original), Some(returned), &mut lost);
    lost
}

fn is_carried(path: &[String]) -> bool {
    let carries = |key: &str| key.strip_prefix(keys::FLEET_PREFIX).is_some_and(|name| name.starts_with("carried-"));
    matches!(path, [metadata, _, key] if metadata == "metadata" && carries(key))
}

fn find_losses(
    path: &mut Vec<String>,
    original: Option<&Value>,
    returned: Option<&Value>,
    lost: &mut Vec<ParkedField>,
) {
    if original == returned || is_carried(path) {
        return;
    }
    let none = serde_json::Map::new();
    // Go field by field where possible, so that an edit to one field costs no other its parked value.
    let (left, right) = match (original, returned) {
        (Some(Value::Object(left)), Some(Value::Object(right))) => (left, right),
        (Some(Value::Object(left)), None) if !left.is_empty() => (left, &none),
        (None, Some(Value::Object(right))) if path == &["metadata", "annotations"] => (&none, right),
        _ => {
            lost.push(ParkedField {
                path: path.clone(),
                value: original.cloned(),
                unedited: returned.map(fingerprint),
            });
            return;
        }
    };
    for field in left.keys().chain(right.keys().filter(|field| !left.contains_key(*field))) {
        path.push(field.clone());
        find_losses(path, left.get(field), right.get(field), lost);
        path.pop();
    }
}

pub(super) fn restore(object: &mut Value, fields: Vec<ParkedField>) {
    for field in fields {
        restore_field(object, field);
    }
}

fn restore_field(object: &mut Value, field: ParkedField) {
    /// Far deeper than any schema. It bounds the nesting that a forged annotation can build.
    const MAX_DEPTH: usize = 64;

    let path: Vec<&str> = field.path.iter().map(String::as_str).collect();
    let current = path.iter().try_fold(&*object, |value, step| value.get(step));
    if current.map(fingerprint) != field.unedited || path.len() > MAX_DEPTH {
        return;
    }
    match (path.as_slice(), field.value) {
        (["metadata", "annotations", key], None) => drop(take_annotation(object, key)),
        (["spec" | "status", ..], None) => drop(json::take(object, &path)),
        (["spec" | "status", ..], Some(value)) | (["metadata", "annotations", _], Some(value @ Value::String(_))) => {
            if let Some((last, parents)) = path.split_last() {
                json::object_at(object, parents).insert((*last).to_owned(), value);
            }
        }
        _ => {}
    }
}
