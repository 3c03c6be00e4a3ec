//! Which pool a node counts for. One that reverts has lost its label, but still runs that pool's pods.

use serde_json::{Value, json};
use yurt_api::{Object, json::object_at, keys::LAST_POOL};
use yurt_kubernetes::cached::node::{Node, pool_of};
use yurt_runtime::Change;

/// `None` only for a node that an earlier manager converted, and that left its pool unseen by the Node webhook.
pub(crate) fn of(node: &Object<Node>) -> Option<&str> {
    pool_of(&node.meta).or(node.meta.annotations.non_empty(LAST_POOL))
}

/// The Node webhook notes the pool as well, when the node leaves it, but that fails open.
pub(crate) fn record(node: &Object<Node>) -> Option<Change> {
    let pool = pool_of(&node.meta).filter(|pool| node.meta.annotations.get(LAST_POOL) != Some(pool))?;
    let patch = json!({"metadata": {"annotations": {LAST_POOL: pool}}});
    Some(Change::merge(node, patch, "a later revert must take turns with its pool's other nodes"))
}

/// Adds the record's removal to a merge patch of the node.
pub(crate) fn forget(node: &Object<Node>, patch: &mut Value) {
    if node.meta.annotations.contains(LAST_POOL) {
        object_at(patch, &["metadata", "annotations"]).insert(LAST_POOL.into(), Value::Null);
    }
}
