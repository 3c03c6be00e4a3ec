//! The three-way merge of `kubectl apply`.

use serde_json::Value;
use yurt_api::{Kind, json};

use super::{ManagedFields, MergeKey, OBJECT_MERGE_KEYS, OUR_FIELD_MANAGER, POD_MERGE_KEYS};

/// Gives `live` what `wanted` has, and takes from it what only `last`, the last applied configuration, had.
pub fn client_side_apply(kind: &Kind, live: &mut Value, last: &Value, wanted: &Value) {
    let merge_keys = if kind.is_built_in() { [POD_MERGE_KEYS, OBJECT_MERGE_KEYS].concat() } else { Vec::new() };
    merge(&merge_keys, "", live, last, wanted);
}

/// What `live` becomes when a controller of ours applies `wanted`. The fields that we own stand in for the last applied
/// configuration, so this also works on an object that has no `managedFields` yet.
pub fn reapply(kind: &Kind, live: &Value, wanted: &Value) -> Value {
    let mut result = live.clone();
    client_side_apply(kind, &mut result, &ManagedFields::of(live).outline_of(OUR_FIELD_MANAGER), wanted);
    result
}

/// `field` is the name under which the three values stand.
fn merge(merge_keys: &[MergeKey], field: &str, live: &mut Value, last: &Value, wanted: &Value) {
    let keys = || merge_keys.iter().filter(|(list, _)| *list == field).map(|(_, key)| key);
    match wanted {
        Value::Object(wanted) => {
            let fields = json::object_at(live, &[]);
            fields.retain(|name, _| wanted.get(name).map_or(last.get(name).is_none(), |value| !value.is_null()));
            for (name, value) in wanted.iter().filter(|(_, value)| !value.is_null()) {
                merge(merge_keys, name, fields.entry(name).or_insert(Value::Null), &last[name], value);
            }
        }
        Value::Array(wanted) if keys().next().is_some() => {
            let same = |left: &Value, right: &Value| keys().all(|key| left[key] == right[key]);
            let mut others = json::items(live).to_vec();
            let mut merged = Vec::new();
            for wanted_item in wanted {
                let position = others.iter().position(|item| same(item, wanted_item));
                let mut item = position.map(|position| others.remove(position)).unwrap_or_default();
                let earlier = json::items(last).iter().find(|earlier| same(earlier, wanted_item));
                merge(merge_keys, "", &mut item, earlier.unwrap_or(&Value::Null), wanted_item);
                merged.push(item);
            }
            others.retain(|item| !json::items(last).iter().any(|earlier| same(earlier, item)));
            *live = merged.into_iter().chain(others).collect();
        }
        _ => *live = wanted.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_api::{kind::POD, nodepool};

    use super::*;

    #[test]
    fn only_what_was_applied_before_is_taken_away() {
        let last = json!({"old": 1, "containers": [{"name": "a", "args": ["x"]}, {"name": "b"}]});
        let live = json!({"old": 1, "theirs": 1, "unset": 1, "containers": [
            {"name": "a", "args": ["x"], "default": 1}, {"name": "b"}, {"name": "injected"},
        ]});
        let wanted = json!({"unset": null, "containers": [{"name": "a", "image": "2"}]});
        let merged = |kind| {
            let mut live = live.clone();
            client_side_apply(kind, &mut live, &last, &wanted);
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
        assert_eq!(reapply(POD, &old, &json!({"env": []})), expected);
    }
}
