//! An adopted object's own settings: those that it has apart from the ClusterConfiguration.
//!
//! They are read from the live object, so a hand edit stays. A copy is recorded, which brings a setting back when the
//! ClusterConfiguration stops overriding it, or when the object has to be made again.

use serde_json::Value;
use yurt_api::{json, keys};
use yurt_runtime::Change;
use yurt_takeover::AnnotationRecord;

use crate::{live::LiveObject, overlay::same_amounts};

/// On every adopted object. It names the settings that are not the object's own, and is written together with them.
const OVERRIDDEN: AnnotationRecord<Vec<String>> = AnnotationRecord::list(keys::OVERRIDDEN_FIELDS);

// The record is on the namespace, which many may read, so `env` and `args` are not among these.
const OF_SERVICE: &[&str] = &["type", "ports", "selector"];
const OF_WORKLOAD: &[&str] = &["replicas", "selector", "strategy"];
const OF_POD: &[&str] = &[
    "affinity",
    "dnsPolicy",
    "hostNetwork",
    "imagePullSecrets",
    "nodeSelector",
    "priorityClassName",
    "serviceAccountName",
    "tolerations",
];
const OF_CONTAINER: &[&str] = &["image", "imagePullPolicy", "ports", "resources", "securityContext"];

pub(super) fn is_adopted(live_object: &LiveObject<'_>) -> bool {
    OVERRIDDEN.read_json(live_object.object).is_some()
}

/// The position of the container of this name, or else of the first.
pub(super) fn container_index(workload: &Value, name: &str) -> usize {
    let containers = json::items(&workload["spec"]["template"]["spec"]["containers"]);
    containers.iter().position(|container| container["name"] == name).unwrap_or(0)
}

/// Each setting's name, after the JSON pointer of the block that holds it.
fn places(object: &Value, container: &str) -> Vec<(String, &'static str)> {
    let blocks = if object["spec"]["template"].is_null() {
        vec![("/spec".to_owned(), OF_SERVICE)]
    } else {
        vec![
            ("/spec".to_owned(), OF_WORKLOAD),
            ("/spec/template/metadata".to_owned(), &["labels"][..]),
            ("/spec/template/spec".to_owned(), OF_POD),
            (format!("/spec/template/spec/containers/{}", container_index(object, container)), OF_CONTAINER),
        ]
    };
    blocks.iter().flat_map(|(block, names)| names.iter().map(|name| (block.clone(), *name))).collect()
}

/// The own settings of a workload or Service, by name.
pub(super) fn settings(live_object: &LiveObject<'_>, container: &str, recorded: &Value) -> Value {
    if !live_object.exists() {
        return recorded.clone();
    }
    let overridden = OVERRIDDEN.read_json(live_object.object).unwrap_or_default();
    let read = |(block, name): (String, &'static str)| {
        let is_overridden = recorded.is_object() && overridden.iter().any(|listed| listed == name);
        let holder = if is_overridden { recorded } else { live_object.object.pointer(&block)? };
        Some((name, holder.get(name)?.clone()))
    };
    places(live_object.object, container).into_iter().filter_map(read).collect()
}

/// Writes `object` with the `wanted` settings, and notes which of them are not its `own`.
pub(super) fn keep(
    live_object: &LiveObject<'_>,
    container: &str,
    mut object: Value,
    own: &Value,
    wanted: &Value,
) -> Option<Change> {
    let mut overridden = Vec::new();
    for (block, name) in places(&object, container) {
        if wanted[name] != own[name] {
            overridden.push(name.to_owned());
        }
        let Some(block) = object.pointer_mut(&block).and_then(Value::as_object_mut) else { continue };
        match &wanted[name] {
            Value::Null => drop(block.remove(name)),
            value if name == "resources" && block.get(name).is_some_and(|had| same_amounts(had, value)) => {}
            value => drop(block.insert(name.to_owned(), value.clone())),
        }
    }
    OVERRIDDEN.write(&mut object, &overridden);
    live_object.keep_whole(object)
}
