//! The two writes that the reconcilers have in common.

use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{Object, Reason, condition::whole_seconds, taint::Taint};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::Change;

/// JSON patch operations that give the condition at `position` a new status, and maybe a reason and message.
pub(crate) fn set_condition(
    position: usize,
    status: &str,
    cause: Option<(Reason, &str)>,
    now: Timestamp,
) -> Vec<Value> {
    let cause =
        cause.into_iter().flat_map(|(reason, message)| [("reason", json!(reason)), ("message", json!(message))]);
    let fields =
        [("status", json!(status)), ("lastTransitionTime", json!(whole_seconds(now)))].into_iter().chain(cause);
    fields
        .map(|(field, value)| json!({"op": "add", "path": format!("/status/conditions/{position}/{field}"), "value": value}))
        .collect()
}

/// Drops the taints that are `unwanted` and appends `added`. The change is empty if that leaves them as they are.
pub(crate) fn retaint(
    node: &Object<Node>,
    unwanted: impl Fn(&Taint) -> bool,
    added: impl IntoIterator<Item = Taint>,
    reason: impl Into<String>,
) -> Change {
    let kept = node.spec.taints.iter().filter(|taint| !unwanted(taint)).cloned();
    let taints: Box<[Taint]> = kept.chain(added).collect();
    let patch = if taints == node.spec.taints { json!({}) } else { json!({"spec": {"taints": taints}}) };
    Change::merge(node, patch, reason)
}
