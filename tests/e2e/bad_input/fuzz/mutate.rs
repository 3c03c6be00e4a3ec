//! Small random changes to bytes, text and JSON.

use fastrand::Rng;
use serde_json::{Value, json};
use yurt_api::json::{object_at, pointer};

use crate::bad_input::nested;

/// Text that has a meaning somewhere, or that is awkward everywhere.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "", " ", "\t", "\r\n", "\0", "\u{7f}", "\u{85}", "\u{feff}", "\u{202e}", "\u{10ffff}", "é", "İ", "ß", "٣", "🏭", "e\u{301}",
    "-", "+", ".", "..", ",", ":", "/", "//", "~", "~1", "/-", "/00", "*", "!", "=", "(", ")", "[", "{", "\"", "'", "\\", "#", "&a ", "*a", "%",
    "0", "-1", "0%", "101%", "65536", "2147483648", "9223372036854775807", "18446744073709551616", "1e309", "1e-400", "NaN", "0x10",
    "1ns", "1µs", "2562048h", "99999999999999999999h", "24:00", "23:59", "0000-01-01T00:00:00Z", "9999-12-31T23:59:59Z",
    "true", "null", "{}", "[]", "{{nodepool}}", "{{nodepool-name}}", "$(HOME)", "Pacific/Apia", "::", "0.0.0.0/0", "v1.8.2",
    "ocm", "karmada", "worker", "task", "cron-task", "daemon", "k8s-objects", "gateway", "expose", "resource", "OTA", "Cloud",
    "remove", "replace", "/spec", "/metadata", "/metadata/labels", "/spec/template", "/spec/selector", "/spec/replicas",
];

pub(super) fn pick<'i, T>(rng: &mut Rng, items: &'i [T]) -> &'i T {
    &items[rng.usize(..items.len())]
}

pub(super) fn bytes(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let start = rng.usize(..=bytes.len());
    let end = bytes.len().min(start + rng.usize(1..12));
    match (rng.u8(..6), bytes.get_mut(start)) {
        (0 | 1, Some(byte)) => *byte ^= 1 << rng.u8(..8),
        (2, Some(byte)) => *byte = *pick(rng, &[0, 0x30, 0x7f, 0x80, 0x84, 0xff]),
        (3, _) => drop(bytes.drain(start..end)),
        (4, _) => drop(bytes.splice(start..start, bytes[start..end].to_vec())),
        _ => drop(bytes.splice(start..start, pick(rng, WORDS).bytes())),
    }
}

pub(super) fn text(rng: &mut Rng, original: &str) -> String {
    // Annotations and ConfigMaps often hold JSON.
    if let Some(mut inner) =
        serde_json::from_str(original).ok().filter(|_| original.starts_with(['{', '[']) && rng.u8(..4) > 0)
    {
        somewhere(rng, &mut inner, "");
        return inner.to_string();
    }
    let word = *pick(rng, WORDS);
    match rng.u8(..10) {
        0..3 => word.into(),
        3 => format!("{original}{word}"),
        4 => format!("{word}{original}"),
        5 => original.to_uppercase(),
        6 => pick(rng, &["a", "é", "9", "a.", "/a"]).repeat(*pick(rng, &[32, 53, 64, 254, 3000])),
        _ => {
            let mut changed = original.as_bytes().to_vec();
            bytes(rng, &mut changed);
            String::from_utf8_lossy(&changed).into_owned()
        }
    }
}

/// Changes one place at or under the pointer `root`, and says what it did.
pub(super) fn somewhere(rng: &mut Rng, whole: &mut Value, root: &str) -> String {
    let mut all = Vec::new();
    places(whole.pointer(root).unwrap_or(&Value::Null), root.into(), &mut all);
    let place = pick(rng, &all).clone();
    let donor = whole.pointer(pick(rng, &all).as_str()).cloned().unwrap_or_default();
    let Some(value) = whole.pointer_mut(&place) else { return String::new() };
    if rng.u8(..4) > 0 {
        within_its_type(rng, value, donor);
    } else {
        let depth = *pick(rng, &[1, 60, 99, 125, 200]);
        *value = pick(
            rng,
            &[json!(null), json!(true), json!(1), json!(-0.5), json!("a"), json!([]), json!({}), nested(depth), donor],
        )
        .clone();
    }
    format!("{place} = {:.200}; ", value.to_string())
}

fn within_its_type(rng: &mut Rng, value: &mut Value, donor: Value) {
    match value {
        Value::String(original) => *original = text(rng, original),
        Value::Number(_) => {
            *value =
                (*pick(rng, &[0, -1, 3, 65_536, i32::MAX.into(), i32::MIN.into(), 1 << 31, i64::MAX, i64::MIN])).into();
        }
        Value::Bool(holds) => *holds = !*holds,
        Value::Array(items) if !items.is_empty() => match (rng.u8(..4), rng.usize(..items.len())) {
            (0, _) => items.reverse(),
            (1, index) => drop(items.remove(index)),
            (_, index) => items.push(items[index].clone()),
        },
        Value::Object(fields) if !fields.is_empty() => {
            let key = fields.keys().nth(rng.usize(..fields.len())).unwrap().clone();
            let taken = fields.remove(&key).filter(|_| rng.u8(..3) == 0);
            fields.extend(taken.map(|taken| (text(rng, &key), taken)));
        }
        other => *other = donor,
    }
}

fn places(value: &Value, place: String, all: &mut Vec<String>) {
    match value {
        // One deep value would otherwise draw most of the changes that follow.
        _ if place.len() > 150 => {}
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                places(item, format!("{place}/{index}"), all);
            }
        }
        Value::Object(fields) => {
            for (key, item) in fields {
                places(item, format!("{place}{}", pointer(&[key])), all);
            }
        }
        _ => {}
    }
    all.push(place);
}

/// Changes up to three places in an object: in its body, or among the texts of its labels and annotations.
pub(super) fn object(rng: &mut Rng, object: &mut Value) -> String {
    let is_body = |field: &&String| !["apiVersion", "kind", "metadata"].contains(&field.as_str());
    let roots: Vec<_> = object.as_object().unwrap().keys().filter(is_body).map(|field| format!("/{field}")).collect();
    let count = *pick(rng, &[1, 1, 2, 3]);
    let change = |_| {
        if roots.is_empty() || rng.u8(..8) == 0 {
            return texts(rng, object);
        }
        let root = pick(rng, &roots);
        somewhere(rng, object, root)
    };
    (0..count).map(change).collect()
}

/// Changes one of the texts that the API server lets anyone write, whatever the kind.
pub(super) fn texts(rng: &mut Rng, object: &mut Value) -> String {
    let maps: [&[&str]; 3] = [&["metadata", "labels"], &["metadata", "annotations"], &["data"]];
    let entries = maps.into_iter().flat_map(|map| {
        let fields = object.pointer(&pointer(map)).and_then(Value::as_object).into_iter().flatten();
        fields.filter_map(move |(key, value)| Some((map, key.clone(), value.as_str()?.to_owned())))
    });
    let Some((map, key, original)) = rng.choice(entries.collect::<Vec<_>>()) else { return String::new() };
    let changed = text(rng, &original);
    if map == maps[0] && yurt_api::names::check_label_value(&changed).is_err() {
        object_at(object, map).remove(&key);
        return format!("no label {key}; ");
    }
    object_at(object, map).insert(key.clone(), changed.as_str().into());
    format!("{}.{key} = {changed:?}; ", map.join("."))
}
