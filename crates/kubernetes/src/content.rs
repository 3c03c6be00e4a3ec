//! Whether two templates mean the same, however they were spelled.
//!
//! A pass through Go's types adds empty structs and nulls, drops zero values and respells quantities, differently in
//! each release. Only differences that are known to mean nothing are removed here: `runAsUser: 0`, `emptyDir: {}`, an
//! empty selector and the value of a patch all stay.

use serde_json::{Map, Value};
use yurt_api::names;

use crate::quantity::Quantity;

/// The length of a [`digest`].
pub const DIGEST_LENGTH: usize = 10;

/// Fields that mean the same when they are `{}` as when they are absent.
const EMPTY_STRUCTS: &[&str] =
    &["metadata", "resources", "securityContext", "spec", "status", "strategy", "template", "tweaks", "updateStrategy"];
/// Fields that mean the same when they are `false` or `0` as when they are absent.
const ZERO_VALUES: &[&str] = &[
    "failureThreshold",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "minReadySeconds",
    "paused",
    "periodSeconds",
    "readOnly",
    "stdin",
    "stdinOnce",
    "successThreshold",
    "timeoutSeconds",
    "tty",
];
/// Maps whose keys are the user's, and whose empty values count.
const TEXT_MAPS: &[&str] = &["annotations", "labels", "matchLabels", "nodeSelector", "options", "volumeAttributes"];
const QUANTITY_MAPS: &[&str] = &["limits", "overhead", "requests"];

/// `value`, a template or any part of a spec, in the one spelling that all equal values share. It is for comparing, and
/// is not fit to be sent to the API server.
pub fn normal_form(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().filter_map(|(name, value)| Some((name.clone(), normal_field(name, value)?))).collect()
        }
        Value::Array(items) => items.iter().map(normal_form).collect(),
        other => other.clone(),
    }
}

pub fn equal(left: &Value, right: &Value) -> bool {
    normal_form(left) == normal_form(right)
}

/// Ten lower-case letters and digits that equal values share. It is stored in clusters, so it may never change.
pub fn digest(value: &Value) -> String {
    names::digest(normal_form(value).to_string(), DIGEST_LENGTH)
}

/// `None` if the field means the same as its absence.
fn normal_field(name: &str, value: &Value) -> Option<Value> {
    let unless_empty = |map: Map<String, Value>| (!map.is_empty()).then_some(Value::Object(map));
    match value {
        Value::Null => None,
        _ if name == "$patch" => None,
        _ if name == "sizeLimit" => Some(normal_quantity(value)),
        _ if name == "divisor" => Some(normal_quantity(value)).filter(|divisor| divisor != "0n"),
        Value::String(text) if text.is_empty() => (name == "storageClassName").then(|| value.clone()),
        Value::Array(items) if items.is_empty() => None,
        Value::Array(patches) if name == "patches" => Some(patches.iter().map(normal_patch).collect()),
        Value::Object(map) if TEXT_MAPS.contains(&name) => unless_empty(map.clone()),
        Value::Object(map) if QUANTITY_MAPS.contains(&name) => {
            unless_empty(map.iter().map(|(resource, amount)| (resource.clone(), normal_quantity(amount))).collect())
        }
        _ if (*value == false || *value == 0) && ZERO_VALUES.contains(&name) => None,
        _ => Some(normal_form(value))
            .filter(|normal| !(EMPTY_STRUCTS.contains(&name) && normal.as_object().is_some_and(Map::is_empty))),
    }
}

fn normal_patch(patch: &Value) -> Value {
    let fields = patch.as_object().into_iter().flatten();
    fields.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// What is not a quantity stays as it is.
fn normal_quantity(quantity: &Value) -> Value {
    let nanos = Quantity::from_json(quantity).and_then(Quantity::nanos);
    nanos.map_or_else(|| quantity.clone(), |nanos| format!("{nanos}n").into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_go_adds_drops_or_respells_makes_no_difference() {
        let typed = json!({"spec": {"hostNetwork": false, "volumes": [], "containers": [
            {"name": "a", "workingDir": "", "resources": {"limits": {"cpu": 0.5, "memory": "1.5Gi", "x": "1e3"}}},
            {"name": "b"},
        ]}});
        let from_go = json!({"$patch": "replace", "metadata": {"creationTimestamp": null}, "spec": {"containers": [
            {"name": "a", "resources": {"limits": {"cpu": "500m", "memory": "1536Mi", "x": "1k"}}},
            {"name": "b", "resources": {}},
        ]}});
        assert_eq!(normal_form(&typed), normal_form(&from_go));
        assert!(equal(&json!({"patches": [{"path": "/a", "value": null}]}), &json!({"patches": [{"path": "/a"}]})));
    }

    #[test]
    fn zeros_and_empties_that_mean_something_count() {
        for meaningful in [
            json!({"replicas": 0}),
            json!({"emptyDir": {}}),
            json!({"nodepoolSelector": {}}),
            json!({"nodepoolSelector": {"matchLabels": {}}}),
            json!({"securityContext": {"runAsUser": 0}}),
            json!({"automountServiceAccountToken": false}),
            json!({"storageClassName": ""}),
            json!({"labels": {"edge": ""}}),
            json!({"limits": {"cpu": "1e999999999"}}),
        ] {
            assert!(!equal(&meaningful, &json!({})), "{meaningful}");
        }
        let patch = |value: Value| json!({"patches": [{"value": value}]});
        assert!(!equal(&patch(json!({"resources": {}})), &patch(json!({}))));
        assert!(!equal(&json!({"limits": {"memory": "1M"}}), &json!({"limits": {"memory": "1Mi"}})));
    }
}
