//! How a node joins and leaves a pool.

use std::sync::Arc;

use anyhow::Result;
use serde::de::IgnoredAny;
use yurt_api::{
    Key, Meta, Object,
    field::FieldError,
    json::object_at,
    keys::{DESIRED_NODE_POOL, EDGE_WORKER, HOST_NETWORK, NODE_POOL},
    kind::NODE,
    nodepool::{self, NodePool},
};
use yurt_records::node::{Node, pool_of};
use yurt_runtime::{
    Hook, OwnUser, SERVICE_ACCOUNT, Settings, View, Watch,
    admission::{
        Operation::{Create, Update},
        Request, Verdict,
    },
};

use crate::attributes;

/// Still accepted, because upstream may be the leader while we answer admission.
const UPSTREAM_CONVERTER: &str = "yurt-manager-yurt-node-conversion-controller";

pub(crate) fn defaulting(gives_attributes: bool) -> Hook {
    let label = move |request: &Request, view: &View<'_>| label(request, view, gives_attributes);
    Hook::new("mutate.core.v1.node.openyurt.io", "/mutate-core-openyurt-io-v1-node", NODE, &[Create, Update], label)
        .reads(Watch::<NodePool>::all())
}

/// Who converts nodes.
struct Converters {
    accounts: [String; 2],
    own_user: OwnUser,
}

impl Converters {
    /// Outside a cluster our user may also be a person, so it counts only for a node that is being converted.
    fn made(&self, request: &Request) -> bool {
        let is_under_way = |node: Object<Node>| {
            node.condition("YurtNodeConversionFailed")
                .is_some_and(|it| matches!(&*it.reason, "Converting" | "Reverting"))
        };
        let user = &request.user_info.username;
        self.accounts.contains(user) || (self.own_user.is(user) && request.old_object().is_some_and(is_under_way))
    }
}

pub(crate) fn validation(Settings { namespace, user, .. }: &Settings) -> Hook {
    let accounts =
        [SERVICE_ACCOUNT, UPSTREAM_CONVERTER].map(|name| format!("system:serviceaccount:{namespace}:{name}"));
    let converters = Converters { accounts, own_user: user.clone() };
    let path = "/validate-core-openyurt-io-v1-node";
    Hook::new("validate.core.v1.node.openyurt.io", path, NODE, &[Update], move |request, _| check(request, &converters))
}

fn old_and_new(request: &Request) -> Result<(Meta, Meta)> {
    let old = request.old_object::<IgnoredAny>().map(|node| node.meta).unwrap_or_default();
    Ok((old, request.object::<IgnoredAny>()?.meta))
}

fn fault(label: &str, message: impl std::fmt::Display) -> FieldError {
    FieldError::new(format!("metadata.labels.{label}"), message)
}

fn label(request: &Request, view: &View<'_>, gives_attributes: bool) -> Result<Verdict> {
    let (old, node) = old_and_new(request)?;
    let mut edits: Vec<(&str, Option<&str>)> = Vec::new();
    let (mut warning, mut first_attributes) = (None, None);
    match pool_of(&node).or(node.labels.non_empty(DESIRED_NODE_POOL)) {
        None if pool_of(&old).is_some() => edits.push((HOST_NETWORK, None)),
        None => {}
        Some(pool) => {
            let asked_for = [pool_of(&old), old.labels.non_empty(DESIRED_NODE_POOL)].contains(&Some(pool));
            let joining = !asked_for || (pool_of(&node).is_some() && pool_of(&old) != Some(pool));
            match find_pool(pool, joining, view)? {
                None if joining => {
                    return Ok(Verdict::invalid([fault(NODE_POOL, format!("there is no NodePool {pool}"))]));
                }
                // A node whose pool has vanished can still be cordoned, tainted and moved.
                None => return Ok(Verdict::admit()),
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
    if edits.is_empty() && first_attributes.is_none() {
        return Ok(Verdict::admit());
    }
    let verdict = request.admit_edited(|object| {
        if let Some(patch) = &first_attributes {
            json_patch::merge(object, patch);
        }
        let labels = object_at(object, &["metadata", "labels"]);
        for (key, value) in edits {
            match value {
                Some(value) => labels.insert(key.into(), value.into()),
                None => labels.remove(key),
            };
        }
    })?;
    Ok(verdict.with_warnings(warning))
}

/// `None` if there is no such pool. A joining node is refused on the server's word only: the pool may be brand new.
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

fn check(request: &Request, converters: &Converters) -> Result<Verdict> {
    let (old, node) = old_and_new(request)?;
    let changed = |key| old.labels.get(key) != node.labels.get(key);
    let mut errors = Vec::new();
    if pool_of(&old).is_some() && pool_of(&node).is_some() && changed(NODE_POOL) {
        errors.push(fault(NODE_POOL, "a node cannot go straight to another pool; remove the label, then set it"));
    }
    let stays_in_pool = pool_of(&old).is_some() && pool_of(&node).is_some();
    if stays_in_pool && old.labels.non_empty(HOST_NETWORK).is_some() && changed(HOST_NETWORK) {
        errors.push(fault(HOST_NETWORK, "cannot change while the node is in its pool"));
    }
    if changed(EDGE_WORKER) && !request.user_info.username.starts_with("system:node:") && !converters.made(request) {
        errors.push(fault(EDGE_WORKER, "only the node and node conversion set this; change the pool label instead"));
    }
    Ok(Verdict::invalid(errors))
}
