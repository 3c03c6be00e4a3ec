//! What a node may not change with its own credentials once it has registered.
//!
//! The Node webhook judges by [`faults`] on every Kubernetes version, but fails open. So [`policy`] states the same
//! rules for the API server to apply by itself.

pub(crate) mod expressions;
pub(crate) mod policy;

use std::collections::BTreeSet;

use yurt_api::{Labels, Meta, field::FieldError, keys::EDGE_WORKER, names, nodepool::NodePool};
use yurt_runtime::{View, admission::UserInfo};

/// A kubelet and its yurthub have the same user name and group.
const NODE_USER_PREFIX: &str = "system:node:";
const NODE_GROUP: &str = "system:nodes";

/// Only the cloud may set keys in these domains and in those below them.
const OUR_DOMAINS: [&str; 2] = ["openyurt.io", "yurtmanager.io"];

/// A kubelet that restarts puts these back, and would never register if that were refused. `--node-labels` adds no others
/// to a Node that exists.
const KUBELET_LABELS: [&str; 12] = [
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "node.kubernetes.io/instance-type",
    "node.kubernetes.io/windows-build",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

const REFUSAL: &str = "a node cannot change this after it has registered; an administrator can";

pub(crate) fn is_node(user: &UserInfo) -> bool {
    user.username.starts_with(NODE_USER_PREFIX) || user.groups.iter().any(|group| group == NODE_GROUP)
}

/// What is wrong with an update that a node makes.
pub(crate) fn faults(old: &Meta, new: &Meta, view: &View<'_>) -> Vec<FieldError> {
    let mut labels = changed_keys(&old.labels, &new.labels);
    // A node gains nothing by saying that it runs yurthub. If it could deny that, it would attract the pods that must
    // stay off edge nodes.
    if new.labels.get(EDGE_WORKER) == Some("true") {
        labels.remove(EDGE_WORKER);
    }
    if !labels.is_empty() {
        let of_pools = pool_label_keys(view);
        labels.retain(|key| is_ours(key) || of_pools.contains(*key));
    }
    let annotations = changed_keys(&old.annotations, &new.annotations).into_iter().filter(|key| is_ours(key));
    let paths = labels.into_iter().map(|key| format!("metadata.labels.{key}"));
    // With an owner that does not exist the Node is collected, and its kubelet may then register in any pool.
    let owners = (old.owners != new.owners).then(|| "metadata.ownerReferences".to_owned());
    let paths = paths.chain(annotations.map(|key| format!("metadata.annotations.{key}"))).chain(owners);
    paths.map(|path| FieldError::new(path, REFUSAL)).collect()
}

fn changed_keys<'m>(old: &'m Labels, new: &'m Labels) -> BTreeSet<&'m str> {
    old.iter().chain(new.iter()).map(|(key, _)| key).filter(|key| old.get(key) != new.get(key)).collect()
}

fn is_ours(key: &str) -> bool {
    let Some((domain, _)) = key.split_once('/') else { return false };
    OUR_DOMAINS.iter().filter_map(|ours| domain.strip_suffix(ours)).any(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The further labels that say which site a node is at, or that make it a hub leader. Each is a valid key.
fn pool_label_keys(view: &View<'_>) -> BTreeSet<String> {
    let pools = if view.is_synced::<NodePool>() { view.list_readable::<NodePool>() } else { Vec::new() };
    let keys: BTreeSet<&str> = pools.iter().flat_map(|pool| label_keys_of(pool)).collect();
    let is_guarded = |key: &&str| !is_ours(key) && !KUBELET_LABELS.contains(key) && names::check_key(key).is_ok();
    keys.into_iter().filter(is_guarded).map(str::to_owned).collect()
}

fn label_keys_of(pool: &NodePool) -> impl Iterator<Item = &str> {
    pool.spec.attributes.labels.keys().chain(pool.spec.leader_node_label_selector.keys()).map(String::as_str)
}
