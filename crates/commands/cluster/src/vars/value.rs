//! Values that JSON has no type for, and the file in which Ansible gets them.

use std::{collections::BTreeMap, fmt::Write};

use serde_json::{Value, json};

/// Ansible itself writes `!vault` and `!unsafe` in JSON as a map with one of these keys.
pub(crate) const VAULT: &str = "__ansible_vault";
pub(crate) const UNSAFE: &str = "__ansible_unsafe";
/// Likewise a date, or a number that JSON cannot hold, as it was typed.
pub(super) const UNQUOTED: &str = "__yurt_unquoted";
/// In a map, the list of its keys that are not text.
pub(crate) const UNQUOTED_KEYS: &str = "__yurt_unquoted_keys";

pub(super) fn is_tagged(value: &Value) -> bool {
    [VAULT, UNSAFE, UNQUOTED].iter().any(|&key| value.get(key).is_some())
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|map| map.values()))
}

/// The text of each `!vault` value, with the name of a variable that holds it.
pub(crate) fn vaults<'v>(vars: impl Iterator<Item = (&'v String, &'v Value)>) -> BTreeMap<&'v str, &'v str> {
    let (mut found, mut pending): (BTreeMap<_, _>, Vec<_>) = (BTreeMap::new(), vars.collect());
    while let Some((name, value)) = pending.pop() {
        found.extend(value.get(VAULT).and_then(Value::as_str).map(|text| (text, name.as_str())));
        pending.extend(children(value).map(|child| (name, child)));
    }
    found
}

/// With dates and keys as text, for a file that must be JSON.
pub(crate) fn as_json(value: &Value) -> Value {
    match value {
        Value::Object(entries) => entries.get(UNQUOTED).cloned().unwrap_or_else(|| {
            let entries = entries.iter().filter(|(key, _)| *key != UNQUOTED_KEYS);
            entries.map(|(key, value)| (key.clone(), as_json(value))).collect()
        }),
        Value::Array(items) => items.iter().map(as_json).collect(),
        _ => value.clone(),
    }
}

/// JSON if that can hold the value, and otherwise YAML. Ansible tells them apart by their content.
pub(crate) fn to_file(value: &Value) -> String {
    if as_json(value) == *value { format!("{value:#}") } else { yaml(value, "") }
}

fn yaml(value: &Value, indent: &str) -> String {
    let tagged = |key| value.get(key).and_then(Value::as_str);
    if let Some(text) = tagged(UNQUOTED) {
        return text.to_owned();
    }
    if let Some((tag, text)) = tagged(VAULT).map(|it| ("!vault", it)).or(tagged(UNSAFE).map(|it| ("!unsafe", it))) {
        return format!("{tag} {}", quoted(text));
    }
    match value {
        Value::Object(entries) if !entries.is_empty() => {
            let (inner, unquoted) = (format!("{indent}  "), yurt_api::json::items(&value[UNQUOTED_KEYS]));
            let lines = entries.iter().filter(|(key, _)| *key != UNQUOTED_KEYS).map(|(key, value)| {
                let key = if unquoted.contains(&json!(key)) { key.clone() } else { quoted(key) };
                format!("{inner}{key}: {}", yaml(value, &inner))
            });
            format!("{{\n{}\n{indent}}}", lines.collect::<Vec<_>>().join(",\n"))
        }
        Value::Array(items) => format!("[{}]", items.iter().map(|it| yaml(it, indent)).collect::<Vec<_>>().join(", ")),
        Value::String(text) => quoted(text),
        // To YAML 1.1, 1e21 is text.
        Value::Number(number) if number.to_string().contains('e') => format!("!!float {number}"),
        other => other.to_string(),
    }
}

/// YAML forbids or folds some characters that JSON leaves as they are.
fn quoted(text: &str) -> String {
    json!(text).to_string().chars().fold(String::new(), |mut quoted, c| {
        if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') {
            write!(quoted, "\\u{:04x}", u32::from(c)).ok();
        } else {
            quoted.push(c);
        }
        quoted
    })
}
