//! Puts back the defaults that the API server would put back into an update. The simulator knows no defaults, and
//! would otherwise take their absence for a change.

use serde_json::{Map, Value, json};
use yurt_api::{Kind, json};

use super::{
    default_pull_policy,
    table::{self, FieldDefaults},
};
use crate::content;

/// These are looked up by the field's name, wherever it stands in the spec of a built-in kind.
const RESTORED: &[FieldDefaults] = &[
    table::POD_SPEC,
    table::POD_TERMINATION,
    table::CONTAINER,
    table::PORT,
    table::PROBE,
    table::HTTP_GET,
    table::FIELD_REF,
    table::FILES_VOLUME,
    table::SERVICE_ACCOUNT_TOKEN,
    table::CLAIM_SPEC,
    table::CLAIM_TEMPLATE,
    table::WORKLOAD,
    table::DEPLOYMENT,
    table::DAEMON_SET,
    table::STATEFUL_SET,
    table::SERVICE_SPEC,
];
/// The server makes these structs if they are absent, and then fills them.
const STRUCTS: &[&str] = &["persistentVolumeClaimRetentionPolicy", "status", "strategy", "updateStrategy"];
/// Maps whose keys are the user's, and so are no field names.
const TEXT_MAPS: &[&str] = &["annotations", "labels", "matchLabels", "nodeSelector", "selector"];

/// Edits `after`, which replaces `before`. For a new object `before` is `null`, and `after` only loses what the server
/// would not store.
pub fn restore(kind: &Kind, before: &Value, after: &mut Value) {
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
        _ => table::contains(RESTORED, name, value),
    }
}

/// A default that follows from another field of `holder`.
fn derived(name: &str, holder: &Map<String, Value>) -> Option<Value> {
    match name {
        "imagePullPolicy" => Some(default_pull_policy(holder.get("image")?.as_str()?).into()),
        "serviceAccount" => holder.get("serviceAccountName").cloned(),
        "targetPort" => holder.get("port").cloned(),
        _ => None,
    }
}

fn fill_probe(probe: &mut Value) {
    let mut filled = json!({});
    table::fill_absent(&mut filled, table::PROBE);
    if probe["httpGet"].is_object() {
        filled["httpGet"] = json!({});
        table::fill_absent(&mut filled["httpGet"], table::HTTP_GET);
    }
    json_patch::merge(&mut filled, probe);
    *probe = filled;
}
