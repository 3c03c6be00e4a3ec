//! Lays what we want over an object, and keeps what the server, Helm or a user added to it.

use serde_json::Value;
use yurt_api::json;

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
    match (a, b) {
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len() && left.iter().all(|(key, value)| same_amounts(value, &b[key]))
        }
        _ => amount(json::text(a)).zip(amount(json::text(b))).is_some_and(|(a, b)| (a - b).abs() < 0.001 - 1e-9),
    }
}

/// The value of a Kubernetes quantity.
pub(crate) fn amount(text: &str) -> Option<f64> {
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let power = |suffixes: [&str; 5]| (1..).zip(suffixes).find(|(_, known)| *known == suffix).map(|(power, _)| power);
    let scale = match suffix {
        "" => Some(1.0),
        "m" => Some(0.001),
        _ => power(["k", "M", "G", "T", "P"])
            .map(|power| 1000_f64.powi(power))
            .or_else(|| power(["Ki", "Mi", "Gi", "Ti", "Pi"]).map(|power| 1024_f64.powi(power)))
            .or_else(|| Some(10_f64.powi(suffix.strip_prefix(['e', 'E'])?.parse().ok()?))),
    };
    Some(number.parse::<f64>().ok()? * scale?)
}
