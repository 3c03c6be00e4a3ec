//! The fields in which two states of an object differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;
use yurt_api::{json, keys::LAST_APPLIED};

use crate::secrets;

/// What the API server keeps for itself.
pub(crate) const BOOKKEEPING: [&str; 6] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];

/// `null` stands for an absent field.
#[derive(Debug, PartialEq, Serialize)]
pub struct Field {
    /// Such as `spec.containers[web].image` or `metadata.labels["example.com/city"]`.
    pub path: String,
    pub before: Value,
    pub after: Value,
}

/// With secrets hidden. `before` is `null` for a new object.
pub fn changed_fields(mut before: Value, mut after: Value) -> Vec<Field> {
    for object in [&mut before, &mut after] {
        secrets::mask(object);
        json::take(object, &["apiVersion"]);
        json::take(object, &["kind"]);
        json::take(object, &["metadata", "annotations", LAST_APPLIED]);
        let metadata = json::object_at(object, &["metadata"]);
        metadata.retain(|field, value| {
            let is_empty = value.as_object().is_some_and(serde_json::Map::is_empty);
            !is_empty && !BOOKKEEPING.contains(&field.as_str()) && field != "name" && field != "namespace"
        });
    }
    let mut fields = Vec::new();
    compare("", &before, &after, &mut fields);
    fields
}

fn compare(path: &str, before: &Value, after: &Value, fields: &mut Vec<Field>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) if names(before, after).next().is_some() => {
            for name in names(before, after).collect::<BTreeSet<_>>() {
                compare(&step(path, name), &before[name], &after[name], fields);
            }
        }
        (Value::Array(old), Value::Array(new)) if let Some(pairs) = pair_up(old, new) => {
            for (label, old, new) in pairs {
                let path = format!("{path}[{label}]");
                if old.is_null() || new.is_null() {
                    fields.push(field(path, old, new));
                } else {
                    compare(&path, old, new, fields);
                }
            }
        }
        _ => fields.push(field(path.to_owned(), before, after)),
    }
}

fn field(path: String, before: &Value, after: &Value) -> Field {
    Field { path, before: secrets::shown(before), after: secrets::shown(after) }
}

fn names<'v>(before: &'v Value, after: &'v Value) -> impl Iterator<Item = &'v String> {
    [before, after].into_iter().filter_map(Value::as_object).flat_map(serde_json::Map::keys)
}

fn step(path: &str, name: &str) -> String {
    match (path, !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))) {
        ("", true) => name.to_owned(),
        (_, true) => format!("{path}.{name}"),
        (_, false) => format!("{path}[{}]", Value::from(name)),
    }
}

/// The items of two lists side by side: by name or type where each has its own, or else by position. `None` if the
/// lists are better shown whole.
fn pair_up<'v>(old: &'v [Value], new: &'v [Value]) -> Option<Vec<(String, &'v Value, &'v Value)>> {
    let by_key = |key: &str| {
        let index = |list: &'v [Value]| {
            let index: BTreeMap<&str, &Value> =
                list.iter().filter_map(|item| Some((item[key].as_str()?, item))).collect();
            (index.len() == list.len()).then_some(index)
        };
        let (before, after) = (index(old)?, index(new)?);
        let kept = |list: &'v [Value], other: &BTreeMap<&str, &Value>| -> Vec<&str> {
            list.iter().map(|item| json::text(&item[key])).filter(|label| other.contains_key(label)).collect()
        };
        let labels: BTreeSet<&str> = before.keys().chain(after.keys()).copied().collect();
        let item = |index: &BTreeMap<&str, &'v Value>, label: &str| index.get(label).copied().unwrap_or(&Value::Null);
        let pairs = labels.iter().map(|label| {
            (json::text(&secrets::shown(&(*label).into())).to_owned(), item(&before, label), item(&after, label))
        });
        // A new order is a change too, which pairs by name would not show.
        (kept(old, &after) == kept(new, &before)).then(|| pairs.collect())
    };
    let by_position = || {
        let pairs = old.iter().zip(new).enumerate().map(|(position, (old, new))| (position.to_string(), old, new));
        (old.len() == new.len() && old.iter().chain(new).all(Value::is_object)).then(|| pairs.collect())
    };
    by_key("name").or_else(|| by_key("type")).or_else(by_position)
}
