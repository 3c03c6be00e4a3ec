//! How a node joins and leaves a pool.

use std::sync::Arc;

use anyhow::Result;
use serde::de::IgnoredAny;
use yurt_api::{
    Key, Meta, Object, Reason,
    field::FieldError,
    json::object_at,
    keys::{DESIRED_NODE_POOL, EDGE_WORKER, HOST_NETWORK, LAST_POOL, NODE_POOL},
    kind::NODE,
    node_conversion::{CONVERSION_FAILED, CONVERTED, CONVERTING, REVERTING},
    nodepool::{self, NodePool},
};
use yurt_kubernetes::cached::node::{Node, pool_of};
use yurt_runtime::{
    Hook, ManagerSettings, OwnUser, SERVICE_ACCOUNT, View, Watch,
    admission::{
        AdmissionRequest, AdmissionResponse,
        Operation::{Create, Update},
    },
};

use crate::{attributes, autonomy_values, self_edits};

/// Still accepted, because upstream may be the leader while we answer admission.
const UPSTREAM_CONVERTER: &str = "yurt-manager-yurt-node-conversion-controller";

/// This mutating webhook validates too. Before Kubernetes 1.18.18, 1.19.10 and 1.20.6, a validating webhook is given
/// the new metadata of a Node in place of the old, and so cannot see what changed.
pub(crate) fn defaulting(settings: &ManagerSettings, gives_attributes: bool) -> Hook {
    let conversion_users = ConversionUsers::new(settings);
    let admit = move |request: &AdmissionRequest, view: &View<'_>| {
        let verdict = check(request, view, &conversion_users)?;
        // Validation would take our edits for the node's own, and refuse the whole update.
        let is_self_edit = request.operation == Update && self_edits::is_node(&request.user_info);
        if verdict.refusal.is_some() || is_self_edit { Ok(verdict) } else { label(request, view, gives_attributes) }
    };
    Hook::new("mutate.core.v1.node.openyurt.io", "/mutate-core-openyurt-io-v1-node", NODE, &[Create, Update], admit)
        .reads(Watch::<NodePool>::all())
}

/// A write to a node's status can carry labels and annotations too. This hook edits nothing, and is a mutating one only
/// in order to see the old metadata.
pub(crate) fn status_validation(settings: &ManagerSettings) -> Hook {
    let (conversion_users, path) = (ConversionUsers::new(settings), "/mutate-core-openyurt-io-v1-node-status");
    let admit = move |request: &AdmissionRequest, view: &View<'_>| check(request, view, &conversion_users);
    Hook::new("mutate.core.v1.node-status.openyurt.io", path, NODE, &[Update], admit)
        .on("status")
        .only_if(self_edits::expressions::metadata_changes())
        .reads(Watch::<NodePool>::all())
}

/// Judges an update as all mutating webhooks have left it.
pub(crate) fn validation(settings: &ManagerSettings) -> Hook {
    let (conversion_users, path) = (ConversionUsers::new(settings), "/validate-core-openyurt-io-v1-node");
    let admit = move |request: &AdmissionRequest, view: &View<'_>| {
        let host_network = check_host_network(request)?;
        Ok(check(request, view, &conversion_users)?.and_then(|| host_network))
    };
    Hook::new("validate.core.v1.node.openyurt.io", path, NODE, &[Update], admit).reads(Watch::<NodePool>::all())
}

/// The users that node conversion runs as.
struct ConversionUsers {
    accounts: [String; 2],
    own_user: OwnUser,
}

impl ConversionUsers {
    fn new(ManagerSettings { namespace, user, .. }: &ManagerSettings) -> Self {
        let account = |name| format!("system:serviceaccount:{namespace}:{name}");
        Self { accounts: [SERVICE_ACCOUNT, UPSTREAM_CONVERTER].map(account), own_user: user.clone() }
    }

    /// Outside a cluster our user may also be a person, so it counts only for a node that is being converted.
    fn made(&self, request: &AdmissionRequest) -> bool {
        let user = &request.user_info.username;
        self.accounts.contains(user) || (self.own_user.is(user) && was_in_phase(request, &[CONVERTING, REVERTING]))
    }
}

/// Whether the stored node's conversion condition has one of these reasons.
fn was_in_phase(request: &AdmissionRequest, reasons: &[Reason]) -> bool {
    request.old_object::<Node>().is_some_and(|node| {
        node.condition(CONVERSION_FAILED.name)
            .is_some_and(|condition| reasons.iter().any(|reason| reason.name == condition.reason))
    })
}

fn old_and_new(request: &AdmissionRequest) -> Result<(Meta, Meta)> {
    let old = request.old_object::<IgnoredAny>().map(|node| node.meta).unwrap_or_default();
    Ok((old, request.object::<IgnoredAny>()?.meta))
}

fn fault(label: &str, message: impl std::fmt::Display) -> FieldError {
    FieldError::new(format!("metadata.labels.{label}"), message)
}

fn label(request: &AdmissionRequest, view: &View<'_>, gives_attributes: bool) -> Result<AdmissionResponse> {
    let (old, node) = old_and_new(request)?;
    let mut edits: Vec<(&str, Option<&str>)> = Vec::new();
    let (mut warning, mut first_attributes, mut last_pool) = (None, None, None);
    match pool_of(&node).or(node.labels.non_empty(DESIRED_NODE_POOL)) {
        None if pool_of(&old).is_some() => {
            edits.push((HOST_NETWORK, None));
            // The revert that follows takes turns with the pool's other nodes.
            last_pool = pool_of(&old).filter(|_| was_in_phase(request, &[CONVERTING, CONVERTED]));
        }
        None => {}
        Some(pool) => {
            let asked_for = [pool_of(&old), old.labels.non_empty(DESIRED_NODE_POOL)].contains(&Some(pool));
            let joining = !asked_for || (pool_of(&node).is_some() && pool_of(&old) != Some(pool));
            match find_pool(pool, joining, view)? {
                None if joining => {
                    return Ok(AdmissionResponse::invalid([fault(NODE_POOL, format!("there is no NodePool {pool}"))]));
                }
                // A node whose pool has vanished can still be cordoned, tainted and moved.
                None => return Ok(AdmissionResponse::admit()),
                Some(found) => {
                    edits.extend(found.spec.host_network.then_some((HOST_NETWORK, Some("true"))));
                    if gives_attributes && request.operation == Create {
                        first_attributes = attributes::at_creation(&request.object()?, &found.spec.attributes);
                    }
                }
            }
            edits.push((NODE_POOL, Some(pool)));
            warning = (pool_of(&node).is_none() && pool_of(&old).is_some())
                .then(|| format!("the node stays in pool {pool} until its label {DESIRED_NODE_POOL} is removed too"));
        }
    }
    edits.retain(|(key, value)| node.labels.get(key) != *value);
    if edits.is_empty() && first_attributes.is_none() && last_pool.is_none() {
        return Ok(AdmissionResponse::admit());
    }
    let verdict = request.admit_edited(|object| {
        if let Some(patch) = &first_attributes {
            json_patch::merge(object, patch);
        }
        if let Some(pool) = last_pool {
            object_at(object, &["metadata", "annotations"]).insert(LAST_POOL.into(), pool.into());
        }
        for (key, value) in edits {
            let labels = object_at(object, &["metadata", "labels"]);
            match value {
                Some(value) => labels.insert(key.into(), value.into()),
                None => labels.remove(key),
            };
        }
    })?;
    Ok(verdict.with_warnings(warning))
}

/// `None` if there is no such pool. Before a joining node is refused, the API server is asked, because the pool may be
/// too new for the cache.
fn find_pool(pool: &str, joining: bool, view: &View<'_>) -> Result<Option<Arc<Object<NodePool>>>> {
    match view.is_synced::<NodePool>().then(|| view.get::<NodePool>(pool)).flatten() {
        Some(pool) => Ok(Some(pool)),
        None if joining => {
            let fetched = view.fetch(nodepool::KIND, &Key::cluster(pool))?;
            Ok(fetched.map(Object::<NodePool>::from_value).transpose()?.map(Arc::new))
        }
        None => Ok(None),
    }
}

fn check(request: &AdmissionRequest, view: &View<'_>, conversion_users: &ConversionUsers) -> Result<AdmissionResponse> {
    let (old, node) = old_and_new(request)?;
    // The server is about to answer with a conflict, on which its clients read the node again.
    if request.operation == Update && ![0, old.version].contains(&node.version) {
        return Ok(AdmissionResponse::admit());
    }
    if self_edits::is_node(&request.user_info) {
        // A node registers as it likes.
        let faults = if request.operation == Update { self_edits::faults(&old, &node, view) } else { Vec::new() };
        return Ok(AdmissionResponse::forbidden(faults));
    }
    let mut errors: Vec<_> = autonomy_values::in_node(&old, &node).collect();
    if pool_of(&old).zip(pool_of(&node)).is_some_and(|(old, new)| old != new) {
        errors.push(fault(NODE_POOL, "a node cannot go straight to another pool; remove the label, then set it"));
    }
    let [was_edge, is_edge] = [&old, &node].map(|meta| meta.labels.get(EDGE_WORKER) == Some("true"));
    if request.operation == Update && was_edge != is_edge && !conversion_users.made(request) {
        errors.push(fault(EDGE_WORKER, "only the node and node conversion set this; change the pool label instead"));
    }
    Ok(AdmissionResponse::invalid(errors))
}

/// This must run after the mutating webhook, which puts the label back if the pool is known.
fn check_host_network(request: &AdmissionRequest) -> Result<AdmissionResponse> {
    let (old, node) = old_and_new(request)?;
    let stays_in_pool = pool_of(&old).is_some() && pool_of(&node).is_some();
    let changed = old.labels.non_empty(HOST_NETWORK).is_some_and(|value| node.labels.get(HOST_NETWORK) != Some(value));
    let error = fault(HOST_NETWORK, "cannot change while the node is in its pool");
    Ok(AdmissionResponse::invalid((stays_in_pool && changed).then_some(error)))
}
