//! What to send so that a device has a desired value.

use serde_json::{Map, Value};
use yurt_api::{
    Object,
    device::{DesiredProperty, Device},
};

use crate::{
    edgex::{CommandUrls, EdgexCommand, Readings},
    names::edgex_name,
    values::text_of,
};

/// One request to core-command that sets a value.
#[derive(Clone, Debug)]
pub(crate) struct PropertyWrite {
    pub(crate) property: String,
    pub(crate) command: String,
    /// By resource.
    pub(crate) values: Map<String, Value>,
    /// What the status shows once it is sent.
    pub(crate) shown: String,
}

/// `None` if the device has the value already.
pub(crate) fn write_for(
    device: &Object<Device>,
    property: &str,
    desired: &DesiredProperty,
    readings: &Readings,
    urls: CommandUrls<'_>,
) -> Result<Option<PropertyWrite>, String> {
    let name = edgex_name(&device.meta);
    let settable = |command: &str| {
        let found = readings.commands.named(command).filter(|command| command.set);
        found.ok_or_else(|| format!("the device's profile has no command {command} that sets"))
    };
    let (command, resource) = if desired.put_url.is_empty() {
        settable(property).map(|command| (command, command.resource()))?
    } else {
        let command = urls.command_at(name, &desired.put_url);
        let command = settable(&command.ok_or_else(|| format!("putURL must be like {}", urls.url(name, property)))?)?;
        (command, (!command.is_compound() || command.resources().any(|it| it == property)).then_some(property))
    };
    let present = match readings.values.get(property) {
        Some(Ok(value)) => Some(value.as_str()),
        Some(Err(error)) => return Err(format!("it is not set while it cannot be read: {error}")),
        None => device.status.device_properties.get(property).map(|last| &*last.actual_value),
    };
    let desired = &*desired.desired_value;
    let (values, shown, is_set) = if let Some(resource) = resource {
        let is_set = present.is_some_and(|present| is_same_value(desired, present, command.value_type(resource)));
        (Map::from_iter([(resource.to_owned(), desired.into())]), desired.to_owned(), is_set)
    } else {
        let values = value_for_each_resource(command, desired)?;
        let present: Value = present.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let is_set = values.iter().all(|(resource, value)| {
            let is_same = |actual| is_same_value(&text_of(value), &text_of(actual), command.value_type(resource));
            present.get(resource).is_some_and(is_same)
        });
        (values.clone(), Value::Object(values).to_string(), is_set)
    };
    Ok((!is_set).then(|| PropertyWrite {
        property: property.to_owned(),
        command: command.name.to_string(),
        values,
        shown,
    }))
}

/// A device service writes the default value to each resource that a request leaves out, so none may be.
fn value_for_each_resource(command: &EdgexCommand, desired: &str) -> Result<Map<String, Value>, String> {
    let problem = |what: String| {
        let fields: Vec<_> =
            command.resources().map(|resource| format!("{}: \"...\"", Value::from(resource))).collect();
        format!("{what}; the command {} sets all of {{{}}} at once", command.name, fields.join(", "))
    };
    let given: Map<String, Value> =
        serde_json::from_str(desired).map_err(|_| problem("desiredValue is not a JSON object".into()))?;
    if let Some(unknown) = given.keys().find(|key| command.resources().all(|resource| resource != *key)) {
        return Err(problem(format!("desiredValue names the unknown resource {unknown:?}")));
    }
    let value_for = |resource: &str| match given.get(resource) {
        None | Some(Value::Null) => Err(problem(format!("desiredValue has no value for {resource}"))),
        Some(object) if command.value_type(resource).starts_with("Object") => Ok((resource.to_owned(), object.clone())),
        // As a number, a million would reach the device service's parser as 1e+06.
        Some(other) => Ok((resource.to_owned(), text_of(other).into())),
    };
    command.resources().map(value_for).collect()
}

/// EdgeX writes a float as `2.150000e+01`, to seven digits or more, a boolean in lower case, and a list as `[a, b]`.
fn is_same_value(desired: &str, actual: &str, value_type: &str) -> bool {
    let as_floats = || {
        let (desired, read) = (desired.trim().parse::<f64>().ok()?, actual.parse::<f64>().ok()?);
        Some((desired - read).abs() <= read.abs() * 1e-6)
    };
    let as_objects =
        || Some(serde_json::from_str::<Value>(desired).ok()? == serde_json::from_str::<Value>(actual).ok()?);
    let as_lists = || {
        let (desired, actual, item_type) =
            (list_items(desired)?, list_items(actual)?, value_type.strip_suffix("Array")?);
        Some(desired.len() == actual.len() && desired.iter().zip(actual).all(|(a, b)| is_same_value(a, &b, item_type)))
    };
    let is_float = value_type.starts_with("Float") || actual.contains("e+") || actual.contains("e-");
    desired == actual
        || (matches!(actual, "true" | "false") && desired.trim().eq_ignore_ascii_case(actual))
        || (is_float && as_floats() == Some(true))
        || (value_type.starts_with("Object") && as_objects() == Some(true))
        || (value_type.ends_with("Array") && as_lists() == Some(true))
}

/// Of a list in JSON, or as EdgeX writes it.
fn list_items(text: &str) -> Option<Vec<String>> {
    let as_json = serde_json::from_str::<Vec<Value>>(text).ok().map(|items| items.iter().map(text_of).collect());
    as_json.or_else(|| {
        let items = text.trim().strip_prefix('[')?.strip_suffix(']')?;
        Some(items.split(',').map(|item| item.trim().to_owned()).collect())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_compared_as_its_type() {
        for (desired, actual, value_type, is_same) in [
            ("21.5", "2.15e+01", "Float64", true),
            ("21.50", "21.5", "Float32", true),
            ("21.6", "21.5", "Float32", false),
            ("21.50", "21.5", "String", false),
            (" TRUE", "true", "Bool", true),
            ("[1,2]", "[1, 2]", "Int8Array", true),
            ("[1,2]", "[1, 2]", "String", false),
            ("[1,2]", "[1, 2, 3]", "Int8Array", false),
            ("[0.5, 2]", "[5.000000e-01, 2.000000e+00]", "Float32Array", true),
            (r#"["a","b"]"#, "[a, b]", "StringArray", true),
            (r#"["a","c"]"#, "[a, b]", "StringArray", false),
            (r#"{"b": 1, "a": 2}"#, r#"{"a":2,"b":1}"#, "Object", true),
            (r#"{"b": 1}"#, r#"{"a":2,"b":1}"#, "Object", false),
        ] {
            assert_eq!(is_same_value(desired, actual, value_type), is_same, "{desired} and {actual} as {value_type}");
        }
    }
}
