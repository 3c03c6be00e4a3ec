//! The fields in which two states of an object differ.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;
use serde_json::Value;
use yurt_api::{Kind, json, keys::LAST_APPLIED};
use yurt_redact::ValueVisibility;

/// The fields of `metadata` that only the API server sets.
pub(crate) const BOOKKEEPING: [&str; 6] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];

/// Starts every UID that the simulator makes up.
const MADE_UP_UID: &str = "00000000-0000-0001-";

/// One field that differs. `null` stands for an absent field.
#[derive(Debug, PartialEq, Serialize)]
pub struct FieldChange {
    /// Such as `spec.containers[web].image` or `metadata.labels["example.com/city"]`.
    pub path: String,
    pub before: Value,
    pub after: Value,
    /// For two lists or two texts of several lines, these hold the items or lines that only one side has. They are
    /// found before hiding, after which all values look alike.
    #[serde(skip)]
    pub(crate) removed: Vec<Value>,
    #[serde(skip)]
    pub(crate) added: Vec<Value>,
}

/// Like [`changed_fields`], for objects that may lack `apiVersion` and `kind`. What is hidden depends on those.
pub(crate) fn changed_fields_of(
    kind: &Kind,
    mut before: Option<Value>,
    mut after: Value,
    values: ValueVisibility,
) -> Vec<FieldChange> {
    for object in before.iter_mut().chain([&mut after]) {
        json::object_at(object, &[])
            .extend([("apiVersion".into(), kind.api_version().into()), ("kind".into(), kind.name.into())]);
    }
    changed_fields(before.unwrap_or_default(), after, values)
}

/// The fields that differ. A Secret's data is always hidden, and other values are as `values` says. `before` is `null`
/// for a new object.
pub fn changed_fields(mut before: Value, mut after: Value, values: ValueVisibility) -> Vec<FieldChange> {
    for object in [&mut before, &mut after] {
        json::take(object, &["metadata", "annotations", LAST_APPLIED]);
        json::take(object, &["metadata", "managedFields"]);
        yurt_redact::mask(object, values);
        json::take(object, &["apiVersion"]);
        json::take(object, &["kind"]);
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

fn compare(path: &str, before: &Value, after: &Value, fields: &mut Vec<FieldChange>) {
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

fn field(path: String, before: &Value, after: &Value) -> FieldChange {
    let (old, new) = (parts(before), parts(after));
    let only_in = |these: &[Value], those: &[Value]| {
        let those: HashSet<&Value> = those.iter().collect();
        these.iter().filter(|part| !those.is_empty() && !those.contains(part)).map(shown).collect()
    };
    FieldChange {
        path,
        before: shown(before),
        after: shown(after),
        removed: only_in(&old, &new),
        added: only_in(&new, &old),
    }
}

/// The items of a list or the lines of a text, which are compared one by one. None for any other value.
fn parts(value: &Value) -> Vec<Value> {
    match value {
        Value::String(text) if text.contains('\n') => text.lines().map(Into::into).collect(),
        other => json::items(other).to_vec(),
    }
}

fn shown(masked: &Value) -> Value {
    match masked {
        Value::String(text) if text.starts_with(MADE_UP_UID) => "(generated)".into(),
        Value::Array(items) => items.iter().map(shown).collect(),
        Value::Object(fields) => fields.iter().map(|(field, inner)| (field.clone(), shown(inner))).collect(),
        other => yurt_redact::shown(other),
    }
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
            let labelled = list.iter().filter_map(|item| Some((item[key].as_str()?, item)));
            let index: BTreeMap<&str, &Value> = labelled.filter(|(label, _)| !yurt_redact::is_masked(label)).collect();
            (index.len() == list.len()).then_some(index)
        };
        let (before, after) = (index(old)?, index(new)?);
        let kept = |list: &'v [Value], other: &BTreeMap<&str, &Value>| -> Vec<&str> {
            list.iter().map(|item| json::text(&item[key])).filter(|label| other.contains_key(label)).collect()
        };
        let labels: BTreeSet<&str> = before.keys().chain(after.keys()).copied().collect();
        let item = |index: &BTreeMap<&str, &'v Value>, label: &str| index.get(label).copied().unwrap_or(&Value::Null);
        let pairs = labels.iter().map(|label| ((*label).to_owned(), item(&before, label), item(&after, label)));
        // A new order is a change too, which pairs by name would not show.
        (kept(old, &after) == kept(new, &before)).then(|| pairs.collect())
    };
    let by_position = || {
        let pairs = old.iter().zip(new).enumerate().map(|(position, (old, new))| (position.to_string(), old, new));
        (old.len() == new.len() && old.iter().chain(new).all(Value::is_object)).then(|| pairs.collect())
    };
    by_key("name").or_else(|| by_key("type")).or_else(by_position)
}
