//! Applying a whole object over a stored one.

use serde_json::{Map, Value};
use yurt_api::{Kind, json};

/// The lists of built-in kinds that are merged item by item, and the fields that can tell their items apart.
const KEYED_LISTS: &[(&str, &[&str])] = &[
    ("containers", &["name"]),
    ("env", &["name"]),
    ("hostAliases", &["ip"]),
    ("imagePullSecrets", &["name"]),
    ("initContainers", &["name"]),
    ("ownerReferences", &["uid"]),
    ("ports", &["containerPort", "port"]),
    ("topologySpreadConstraints", &["topologyKey"]),
    ("volumeDevices", &["devicePath"]),
    ("volumeMounts", &["mountPath"]),
    ("volumes", &["name"]),
];

/// Merges as `kubectl apply` does: `live` gets what `wanted` has, and loses what only `last`, the previous wish, had.
pub fn three_way_merge(kind: &Kind, live: &mut Value, last: &Value, wanted: &Value) {
    merge(if kind.is_built_in() { KEYED_LISTS } else { &[] }, "", live, last, wanted);
}

fn merge(keyed: &[(&str, &[&str])], field: &str, live: &mut Value, last: &Value, wanted: &Value) {
    match (wanted, keyed.iter().find(|(list, _)| *list == field)) {
        (Value::Object(wishes), _) => {
            let fields = json::object_at(live, &[]);
            fields.retain(|name, _| wishes.get(name).map_or(last.get(name).is_none(), |wish| !wish.is_null()));
            for (name, wish) in wishes.iter().filter(|(_, wish)| !wish.is_null()) {
                merge(keyed, name, fields.entry(name).or_insert(Value::Null), &last[name], wish);
            }
        }
        (Value::Array(wishes), Some((_, keys))) => {
            let same = |left: &Value, right: &Value| keys.iter().all(|key| left[key] == right[key]);
            let mut others = json::items(live).to_vec();
            let mut merged = Vec::new();
            for wish in wishes {
                let position = others.iter().position(|item| same(item, wish));
                let mut item = position.map(|position| others.remove(position)).unwrap_or_default();
                let earlier = json::items(last).iter().find(|earlier| same(earlier, wish));
                merge(keyed, "", &mut item, earlier.unwrap_or(&Value::Null), wish);
                merged.push(item);
            }
            others.retain(|item| !json::items(last).iter().any(|earlier| same(earlier, item)));
            *live = merged.into_iter().chain(others).collect();
        }
        _ => *live = wanted.clone(),
    }
}

/// Server-side apply where nobody else owns a field but the status and the server's metadata.
pub(super) fn apply_alone(old: &Value, object: &Value) -> Value {
    let mut result = object.clone();
    let kept = |from: &Value, field: &str| from.get(field).map(|value| (field.to_owned(), value.clone()));
    json::object_at(&mut result, &[]).extend(kept(old, "status"));
    for field in ["uid", "resourceVersion", "generation", "creationTimestamp"] {
        json::object_at(&mut result, &["metadata"]).extend(kept(&old["metadata"], field));
    }
    result
}

/// Server-side apply that keeps what the server and other managers have set.
pub(super) fn apply_shared(kind: &Kind, old: &Value, object: &Value) -> Value {
    let is_ours = |entry: &&Value| entry["manager"] == "yurt-manager" && entry["operation"] == "Apply";
    let ours = json::items(&old["metadata"]["managedFields"]).iter().find(is_ours);
    let mut result = old.clone();
    three_way_merge(kind, &mut result, &ours.map(|entry| outline(&entry["fieldsV1"])).unwrap_or_default(), object);
    result
}

/// A value with just the fields and list items that a set of `managedFields` names.
fn outline(set: &Value) -> Value {
    let (mut fields, mut items) = (Map::new(), Vec::new());
    for (entry, inner) in set.as_object().into_iter().flatten() {
        match entry.split_once(':') {
            Some(("f", name)) => drop(fields.insert(name.to_owned(), outline(inner))),
            Some(("k", key)) => {
                let mut item = outline(inner);
                json_patch::merge(&mut item, &serde_json::from_str(key).unwrap_or_default());
                items.push(item);
            }
            _ => {}
        }
    }
    if items.is_empty() { fields.into() } else { items.into() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_api::{kind::POD, nodepool};

    use super::*;

    #[test]
    fn only_what_was_wished_before_is_taken_away() {
        let last = json!({"old": 1, "containers": [{"name": "a", "args": ["x"]}, {"name": "b"}]});
        let live = json!({"old": 1, "theirs": 1, "unset": 1, "containers": [
            {"name": "a", "args": ["x"], "default": 1}, {"name": "b"}, {"name": "injected"},
        ]});
        let wanted = json!({"unset": null, "containers": [{"name": "a", "image": "2"}]});
        let merged = |kind| {
            let mut live = live.clone();
            three_way_merge(kind, &mut live, &last, &wanted);
            live
        };
        let by_name = json!([{"name": "a", "default": 1, "image": "2"}, {"name": "injected"}]);
        assert_eq!(merged(POD), json!({"theirs": 1, "containers": by_name}));
        assert_eq!(merged(nodepool::KIND), json!({"theirs": 1, "containers": wanted["containers"]}));
    }

    #[test]
    fn a_server_side_apply_drops_what_we_owned_and_no_longer_send() {
        let owned = json!({"f:env": {r#"k:{"name":"A"}"#: {".": {}, "f:name": {}}}, "f:ours": {}});
        let metadata = json!({"managedFields": [{"manager": "yurt-manager", "operation": "Apply", "fieldsV1": owned}]});
        let old = json!({"metadata": metadata, "ours": 1, "theirs": 1, "env": [{"name": "A"}, {"name": "B"}]});
        let expected = json!({"metadata": metadata, "theirs": 1, "env": [{"name": "B"}]});
        assert_eq!(apply_shared(POD, &old, &json!({"env": []})), expected);
    }
}
