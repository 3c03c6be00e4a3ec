//! Cordons a node for its Job, and afterwards undoes that cordon and no other.

use serde_json::{Value, json};
use yurt_api::{
    Object,
    json::{items, object_at, text},
    keys::UNCORDON_AFTER_CONVERSION,
    kind::NODE,
};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::{Change, FetchPending, View};

/// How this program and upstream's both appear in `managedFields`.
const FIELD_MANAGER: &str = "yurt-manager";

pub(crate) fn impose(node: &Object<Node>) -> Option<Change> {
    let mark = node.meta.annotations.get(UNCORDON_AFTER_CONVERSION).unwrap_or("true");
    let patch =
        json!({"metadata": {"annotations": {UNCORDON_AFTER_CONVERSION: mark}}, "spec": {"unschedulable": true}});
    (!node.spec.unschedulable).then(|| Change::merge(node, patch, "a Job is about to change its kubelet's setup"))
}

/// The merge patch that ends our cordon, if there is one.
pub(crate) fn lifted(node: &Object<Node>, view: &View<'_>) -> Result<Value, FetchPending> {
    let mut patch = json!({});
    if node.spec.unschedulable && is_ours(node, view)? {
        object_at(&mut patch, &["spec"]).insert("unschedulable".into(), Value::Null);
    }
    if node.meta.annotations.contains(UNCORDON_AFTER_CONVERSION) {
        object_at(&mut patch, &["metadata", "annotations"]).insert(UNCORDON_AFTER_CONVERSION.into(), Value::Null);
    }
    Ok(patch)
}

/// Whether we made the cordon. `managedFields` counts for more than our annotation, because it also shows a cordon that
/// upstream made, and one that an administrator put in place of ours.
fn is_ours(node: &Object<Node>, view: &View<'_>) -> Result<bool, FetchPending> {
    let is_marked = node.meta.annotations.contains(UNCORDON_AFTER_CONVERSION);
    if is_marked && !node.meta.annotations.is_true(UNCORDON_AFTER_CONVERSION) {
        return Ok(false);
    }
    let entries = view.fetch(NODE, &node.meta.key)?.map_or(&[][..], |whole| items(&whole["metadata"]["managedFields"]));
    let setters: Vec<&str> = entries
        .iter()
        .filter(|entry| entry["fieldsV1"]["f:spec"].get("f:unschedulable").is_some())
        .map(|entry| text(&entry["manager"]))
        .collect();
    Ok(if setters.is_empty() { is_marked } else { setters.iter().all(|name| name.starts_with(FIELD_MANAGER)) })
}
