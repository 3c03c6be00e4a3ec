//! As much of a CRD's schema as tells which mutations the API server would let through.

use serde_json::Value;
use yurt_api::Kind;
use yurt_testbed::{items, text};

use super::world::CATALOG;

/// For the stored version of one of our kinds.
pub(super) fn is_storable(kind: &Kind, object: &Value) -> bool {
    CATALOG.schemas.get(kind).is_some_and(|schema| fits(object, schema))
}

/// Whether the API server would store `value` as it is.
pub(super) fn fits(value: &Value, schema: &Value) -> bool {
    let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true;
    if schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
        return false;
    }
    match (text(&schema["type"]), value) {
        ("", other) => is_open && !other.is_null(),
        ("string", Value::String(_)) | ("boolean", Value::Bool(_)) => true,
        ("integer", _) => {
            value.as_i64().is_some_and(|number| schema["format"] != "int32" || i32::try_from(number).is_ok())
        }
        ("array", Value::Array(all)) => all.iter().all(|item| fits(item, &schema["items"])),
        ("object", Value::Object(fields)) => {
            let field_fits = |(key, field): (&String, &Value)| match schema["properties"]
                .get(key)
                .or(schema.get("additionalProperties"))
            {
                Some(rule) => fits(field, rule),
                None => is_open || schema["properties"].is_null(),
            };
            fields.iter().all(field_fits) && items(&schema["required"]).iter().all(|key| fields.contains_key(text(key)))
        }
        _ => false,
    }
}
