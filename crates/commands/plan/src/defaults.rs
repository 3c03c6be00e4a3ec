//! The simulator knows no defaults. Here an update gets back those that the API server would put back, so that
//! neither the diff nor the count of pods takes their absence for a change.

use serde_json::{Map, Value, json};
use yurt_api::{Kind, json};
use yurt_workloads::content;

/// By the field's name, wherever it stands in the spec of a built-in kind.
const TEXTS: &[(&str, &str)] = &[
    ("apiVersion", "v1"),
    ("dnsPolicy", "ClusterFirst"),
    ("kind", "PersistentVolumeClaim"),
    ("maxSurge", "25%"),
    ("maxUnavailable", "25%"),
    ("path", "/"),
    ("phase", "Pending"),
    ("podManagementPolicy", "OrderedReady"),
    ("protocol", "TCP"),
    ("restartPolicy", "Always"),
    ("schedulerName", "default-scheduler"),
    ("scheme", "HTTP"),
    ("sessionAffinity", "None"),
    ("terminationMessagePath", "/dev/termination-log"),
    ("terminationMessagePolicy", "File"),
    ("type", "ClusterIP"),
    ("type", "RollingUpdate"),
    ("volumeMode", "Filesystem"),
    ("whenDeleted", "Retain"),
    ("whenScaled", "Retain"),
];
const NUMBERS: &[(&str, i64)] = &[
    ("defaultMode", 0o644),
    ("expirationSeconds", 3600),
    ("failureThreshold", 3),
    ("maxSurge", 0),
    ("maxUnavailable", 1),
    ("partition", 0),
    ("periodSeconds", 10),
    ("progressDeadlineSeconds", 600),
    ("replicas", 1),
    ("revisionHistoryLimit", 10),
    ("successThreshold", 1),
    ("terminationGracePeriodSeconds", 30),
    ("timeoutSeconds", 1),
];
/// The server makes these, and then fills them.
const STRUCTS: &[&str] = &["persistentVolumeClaimRetentionPolicy", "status", "strategy", "updateStrategy"];
/// Their keys are the user's.
const TEXT_MAPS: &[&str] = &["annotations", "labels", "matchLabels", "nodeSelector", "selector"];

/// `before` is `null` for a new object, which only loses what the server would not store.
pub(crate) fn restore(kind: &Kind, before: &Value, after: &mut Value) {
    if !kind.is_built_in() {
        return;
    }
    let is_void = |value: &Value| value.is_null() || value.as_object().is_some_and(Map::is_empty);
    json::object_at(after, &[]).retain(|field, value| matches!(field.as_str(), "spec" | "status") || !is_void(value));
    if let Some(spec) = after.get_mut("spec") {
        restore_within(before.get("spec").unwrap_or(&json!({})), spec);
    }
}

fn restore_within(before: &Value, after: &mut Value) {
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => {
            new.retain(|name, value| old.get(name) == Some(value) || !means_the_same(name, &Value::Null, value));
            for (name, was) in old {
                let is = new.get(name).unwrap_or(&Value::Null);
                if was == is {
                    continue;
                }
                if means_the_same(name, was, is) || (is.is_null() && is_default(name, was, new)) {
                    new.insert(name.clone(), was.clone());
                } else if let Some(value) = derived(name, new).filter(|_| is.is_null()) {
                    new.insert(name.clone(), value);
                } else if let Some(is) = new.get_mut(name).filter(|_| !TEXT_MAPS.contains(&name.as_str())) {
                    restore_within(was, is);
                }
            }
            for (_, probe) in new.iter_mut().filter(|(name, _)| name.ends_with("Probe") && !old.contains_key(*name)) {
                fill_probe(probe);
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            for (position, item) in new.iter_mut().enumerate() {
                let named = old.iter().find(|was| item["name"].is_string() && was["name"] == item["name"]);
                if let Some(was) = named.or(old.get(position).filter(|_| item["name"].is_null())) {
                    restore_within(was, item);
                }
            }
        }
        _ => {}
    }
}

fn means_the_same(name: &str, left: &Value, right: &Value) -> bool {
    content::equal(&json!({name: left}), &json!({name: right}))
}

/// Whether the server would give `value` to the field `name`, which `holder` lacks.
fn is_default(name: &str, value: &Value, holder: &Map<String, Value>) -> bool {
    let sibling = |field: &str| holder.get(field).unwrap_or(&Value::Null);
    let holds_defaults =
        || value.as_object().is_some_and(|fields| fields.iter().all(|(name, inner)| is_default(name, inner, fields)));
    match name {
        "nodePort" => true,
        "rollingUpdate" => matches!(json::text(sibling("type")), "" | "RollingUpdate") && holds_defaults(),
        _ if STRUCTS.contains(&name) => holds_defaults(),
        _ => {
            value.as_str().is_some_and(|text| TEXTS.contains(&(name, text)))
                || value.as_i64().is_some_and(|number| NUMBERS.contains(&(name, number)))
        }
    }
}

/// A default that follows from another field of `holder`.
fn derived(name: &str, holder: &Map<String, Value>) -> Option<Value> {
    match name {
        "imagePullPolicy" => {
            Some(if floats(holder.get("image")?.as_str()?) { "Always" } else { "IfNotPresent" }.into())
        }
        "serviceAccount" => holder.get("serviceAccountName").cloned(),
        "targetPort" => holder.get("port").cloned(),
        _ => None,
    }
}

fn fill_probe(probe: &mut Value) {
    let mut filled = json!({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3});
    if probe["httpGet"].is_object() {
        filled["httpGet"] = json!({"path": "/", "scheme": "HTTP"});
    }
    json_patch::merge(&mut filled, probe);
    *probe = filled;
}

/// Whether an image is the `latest`, by name or for want of a tag and digest.
fn floats(image: &str) -> bool {
    let last_part = image.rsplit('/').next().unwrap_or(image);
    last_part.split('@').next().is_some_and(|name| name.ends_with(":latest")) || !last_part.contains(':')
}
