//! Conversion between a kind's versions, without loss.
//!
//! A kind supplies plain mappings, which may lose fields. Whatever the way back would not reproduce is parked in an
//! annotation on the converted object, and is restored on return unless someone edited that field meanwhile.
//!
//! Where an edit must be merged into what was lost, the mappings carry that part themselves, in an annotation whose
//! name starts with `carried-`. They write it afresh each time, so it is never parked.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::{crd::CustomKind, json, keys, names};

/// Rewrites an object in place. It sees stored data, so it must accept any shape.
pub type Mapping = fn(&mut Value);

/// How one version maps to and from the kind's preferred version, the hub.
pub struct Conversion {
    pub version: &'static str,
    pub to_hub: Mapping,
    pub from_hub: Mapping,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} has no version {api_version:?}")]
pub struct UnknownVersion {
    kind: &'static str,
    api_version: String,
}

impl CustomKind {
    /// `object` as it reads in `api_version`.
    pub fn convert(&self, mut object: Value, api_version: &str) -> Result<Value, UnknownVersion> {
        let source = self.conversion(json::text(&object["apiVersion"]))?;
        let target = self.conversion(api_version)?;
        if object["apiVersion"] == api_version {
            return Ok(object);
        }
        let hub = self.kind.version;
        if let Some(old) = source {
            object = cross(object, (old.version, hub), old.to_hub, old.from_hub);
        }
        if let Some(old) = target {
            object = cross(object, (hub, old.version), old.from_hub, old.to_hub);
        }
        json::object_at(&mut object, &[]).insert("apiVersion".into(), api_version.into());
        Ok(object)
    }

    /// `None` for the hub.
    fn conversion(&self, api_version: &str) -> Result<Option<&Conversion>, UnknownVersion> {
        let found = self.conversions.iter().find(|old| self.kind.api_version_at(old.version) == api_version);
        if found.is_none() && api_version != self.kind.api_version() {
            return Err(UnknownVersion { kind: self.kind.name, api_version: api_version.to_owned() });
        }
        Ok(found)
    }
}

/// A field that the other version cannot show truly.
#[derive(Deserialize, Serialize)]
struct Parked {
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

fn annotation(version: &str) -> String {
    format!("{}parked-{version}", keys::FLEET_PREFIX)
}

fn cross(mut source: Value, (from, to): (&str, &str), forth: Mapping, back: Mapping) -> Value {
    let waiting = take_annotation(&mut source, &annotation(to));
    take_annotation(&mut source, &annotation(from));

    let mut target = source.clone();
    forth(&mut target);
    // Users can edit the annotation. A broken one must not make the object unreadable.
    let waiting: Vec<Parked> =
        waiting.and_then(|text| serde_json::from_str(json::text(&text)).ok()).unwrap_or_default();
    for field in waiting {
        restore(&mut target, field);
    }

    let mut returned = target.clone();
    back(&mut returned);
    let mut lost = Vec::new();
    find_losses(&mut Vec::new(), Some(&source), Some(&returned), &mut lost);
    if !lost.is_empty() {
        let text = serde_json::json!(lost).to_string();
        json::object_at(&mut target, &["metadata", "annotations"]).insert(annotation(from), text.into());
    }
    target
}

pub(crate) fn take_annotation(object: &mut Value, key: &str) -> Option<Value> {
    let taken = json::take(object, &["metadata", "annotations", key]);
    if object["metadata"]["annotations"].as_object().is_some_and(serde_json::Map::is_empty) {
        json::take(object, &["metadata", "annotations"]);
    }
    taken
}

fn is_carried(path: &[String]) -> bool {
    let carries = |key: &str| key.strip_prefix(keys::FLEET_PREFIX).is_some_and(|name| name.starts_with("carried-"));
    matches!(path, [metadata, _, key] if metadata == "metadata" && carries(key))
}

fn find_losses(path: &mut Vec<String>, original: Option<&Value>, returned: Option<&Value>, lost: &mut Vec<Parked>) {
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
            lost.push(Parked { path: path.clone(), value: original.cloned(), unedited: returned.map(fingerprint) });
            return;
        }
    };
    for field in left.keys().chain(right.keys().filter(|field| !left.contains_key(*field))) {
        path.push(field.clone());
        find_losses(path, left.get(field), right.get(field), lost);
        path.pop();
    }
}

fn restore(object: &mut Value, field: Parked) {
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
