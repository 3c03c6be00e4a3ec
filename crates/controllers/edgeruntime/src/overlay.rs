//! Lays what we want over an object, and keeps what the server, Helm or a user added to it.

use serde_json::Value;
use yurt_api::json;
use yurt_kubernetes::quantity::Quantity;

/// `current` with the fields of `wanted`. A null removes a field, and lists of named items are matched by name.
pub(crate) fn overlaid(current: &Value, wanted: &Value) -> Value {
    let Value::Object(fields) = wanted else { return wanted.clone() };
    let mut result = current.as_object().cloned().unwrap_or_default();
    for (name, value) in fields {
        let had = &current[name];
        let merged = match (name.as_str(), value) {
            (_, Value::Null) => {
                result.remove(name);
                continue;
            }
            ("resources", _) if same_amounts(had, value) => had.clone(),
            ("resources" | "nodeSelector", _) => value.clone(),
            (_, Value::Array(items)) if !items.is_empty() && items.iter().all(|item| item["name"].is_string()) => {
                by_name(json::items(had), items, name != "ports").into()
            }
            _ => overlaid(had, value),
        };
        result.insert(name.clone(), merged);
    }
    result.into()
}

fn by_name(current: &[Value], wanted: &[Value], keep_others: bool) -> Vec<Value> {
    let kept = current.iter().filter_map(|had| match named(wanted, &had["name"]) {
        Value::Null => keep_others.then(|| had.clone()),
        item => Some(overlaid(had, item)),
    });
    let added = wanted.iter().filter(|item| named(current, &item["name"]).is_null());
    kept.chain(added.map(|item| overlaid(&Value::Null, item))).collect()
}

/// The item of this name, or null.
pub(crate) fn named<'v, N: ?Sized>(items: &'v [Value], name: &N) -> &'v Value
where
    Value: PartialEq<N>,
{
    items.iter().find(|item| item["name"] == *name).unwrap_or(&Value::Null)
}

/// The server respells quantities: `0.5` comes back as `500m`.
pub(crate) fn same_amounts(a: &Value, b: &Value) -> bool {
    let amount = |value| Quantity::parse(json::text(value));
    match (a, b) {
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len() && left.iter().all(|(key, value)| same_amounts(value, &b[key]))
        }
        _ => amount(a).zip(amount(b)).is_some_and(|(a, b)| a.is_close_to(b)),
    }
}
