//! The part of the API server's validation that catches typing mistakes.

use anyhow::{Context, Result, bail};
use serde_json::Value;
use yurt_api::{crd::CustomKind, field_names::FieldNames, json, spelling};

/// Refuses a version that `custom` lacks, an unknown field, and a value of the wrong type.
pub(crate) fn check(custom: &CustomKind, object: &Value) -> Result<()> {
    let (kind, definition) = (custom.kind, custom.definition(&Value::Null));
    let api_version = json::text(&object["apiVersion"]);
    let version = json::items(&definition["spec"]["versions"])
        .iter()
        .find(|version| kind.api_version_at(json::text(&version["name"])) == api_version)
        .with_context(|| format!("{kind} has no version {api_version}; use {}", kind.api_version()))?;
    check_value("", &version["schema"]["openAPIV3Schema"], object)
}

/// Refuses an unknown field in an object of a built-in kind, as kubectl does.
pub(crate) fn check_names(names: FieldNames<'_>, object: &Value) -> Result<()> {
    names.unknown_in("", object).first().map_or(Ok(()), |field| Err(field.to_error().into()))
}

fn check_value(path: &str, schema: &Value, value: &Value) -> Result<()> {
    match (json::text(&schema["type"]), value) {
        ("object", Value::Object(fields)) => {
            let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true || path == "metadata";
            for (name, inner) in fields {
                let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                match schema["properties"].get(name).or(schema.get("additionalProperties")) {
                    Some(schema) => check_value(&path, schema, inner)?,
                    None if is_open => {}
                    None => {
                        let known =
                            schema["properties"].as_object().into_iter().flatten().map(|(known, _)| known.as_str());
                        bail!("{path}: there is no such field{}", spelling::suggestion(spelling::nearest(name, known)))
                    }
                }
            }
        }
        ("array", Value::Array(items)) => {
            for (position, item) in items.iter().enumerate() {
                check_value(&format!("{path}[{position}]"), &schema["items"], item)?;
            }
        }
        ("integer", Value::Number(number)) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => {}
        ("", _)
        | (_, Value::Null)
        | ("string", Value::String(_))
        | ("boolean", Value::Bool(_))
        | ("number", Value::Number(_)) => {}
        (expected, _) => bail!("{path}: must be of type {expected}"),
    }
    Ok(())
}
