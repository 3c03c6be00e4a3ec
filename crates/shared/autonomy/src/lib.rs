//! Decides whether the pods of a node that is out of touch stay on it and in service. This is called autonomy.
//!
//! A node has autonomy by its own annotations, or because its pool is an autonomous site. A site holds all its nodes in
//! advance. Only the controller `podbinding` decides that one of them is dead, and it records that on the node as
//! [`RELEASED`]. So every reader on every replica agrees, and a manager that is stopped or cut off releases nothing.
//!
//! [`Autonomy`] is the answer for one node or pod. [`node_lease`] says how long a node has been silent, and [`reasons`]
//! declares a site's condition.

pub mod node_lease;
pub mod reasons;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use yurt_api::{
    Meta, Object, condition,
    keys::{self, AUTONOMY_DURATION, POOL_AUTONOMY, RELEASED},
    nodepool::NodePool,
};
use yurt_runtime::{Delta, View, Watch, flags};

use yurt_kubernetes::cached::{
    node::{self, ConditionStatus, Node},
    pod::{Outage, Pod},
};

/// On an edge node: `true` for autonomy without limit.
pub const UNLIMITED_ANNOTATIONS: [&str; 2] = [keys::NODE_AUTONOMY, keys::NODE_BINDING];
/// The value of [`POOL_AUTONOMY`] that makes a pool an autonomous site.
pub const SITE: &str = "Site";

/// How long a node's pods stay on it after it stops being Ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AutonomyDuration {
    Unlimited,
    /// Whole seconds from when the node stopped being Ready.
    Seconds(i64),
}

/// What protects the pods of one node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Autonomy {
    /// What its own annotations ask for.
    pub own: Option<AutonomyDuration>,
    /// It belongs to an autonomous site that has not released it.
    pub held_by_site: bool,
}

/// Whether the pods of a node keep getting traffic while it is not Ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndpointRetention {
    Withdrawn,
    Kept,
    /// They get traffic until this time, at which the caller must plan again.
    KeptUntil(Timestamp),
}

impl Autonomy {
    /// This reads the node's pool, so the caller needs [`watch_sites`]. While pools cannot be read, a plan for a node
    /// that is in a pool fails and is retried.
    pub fn of(node: &Object<Node>, view: &View<'_>) -> Self {
        let pool = node::pool_of(&node.meta).and_then(|pool| view.get::<NodePool>(pool));
        let held_by_site = pool.is_some_and(|pool| is_site(&pool.meta)) && !is_released(node);
        Self { own: own_duration(&node.meta).ok().flatten(), held_by_site }
    }

    /// The autonomy of one pod. While `podbinding` is off, nothing would ever release a dead node, so a site then
    /// protects only the pods whose tolerations are still unlimited.
    pub fn of_pod(pod: &Pod, node: &Object<Node>, view: &View<'_>) -> Self {
        let autonomy = Self::of(node, view);
        let is_held = || {
            let toleration = pod.tolerations.governing(&Outage::Unreachable.taint());
            pod.tolerations.saved(Outage::Unreachable).is_some() && toleration.is_some_and(|it| it.seconds.is_none())
        };
        let pool = || node::pool_of(&node.meta).and_then(|pool| view.get::<NodePool>(pool));
        let held_by_site = autonomy.held_by_site && (pool().is_some_and(|pool| is_monitored(&pool)) || is_held());
        Self { held_by_site, ..autonomy }
    }

    /// How long pods should tolerate the node's absence. `None` leaves that to each pod.
    pub fn duration(self) -> Option<AutonomyDuration> {
        if self.held_by_site { Some(AutonomyDuration::Unlimited) } else { self.own }
    }

    /// Call this for a node that is not Ready. A site keeps traffic going only to a silent node, because a node that
    /// reports a fault still has its link.
    pub fn endpoint_retention(self, node: &Node, now: Timestamp) -> EndpointRetention {
        match self.own {
            _ if self.held_by_site && silent_since(node).is_some() => EndpointRetention::Kept,
            None => EndpointRetention::Withdrawn,
            Some(AutonomyDuration::Unlimited) => EndpointRetention::Kept,
            Some(AutonomyDuration::Seconds(seconds)) => {
                match ready_changed(node).checked_add(Duration::from_secs(seconds.unsigned_abs())) {
                    Ok(end) if end <= now => EndpointRetention::Withdrawn,
                    Ok(end) => EndpointRetention::KeptUntil(end),
                    Err(_) => EndpointRetention::Kept,
                }
            }
        }
    }
}

/// What a node's own annotations ask for, or why its duration cannot be read.
pub fn own_duration(node: &Meta) -> Result<Option<AutonomyDuration>, String> {
    if node.labels.get(keys::EDGE_WORKER) != Some("true") {
        return Ok(None);
    }
    if UNLIMITED_ANNOTATIONS.into_iter().any(|key| node.annotations.is_true(key)) {
        return Ok(Some(AutonomyDuration::Unlimited));
    }
    parse_duration(node.annotations.get(AUTONOMY_DURATION).unwrap_or_default())
}

/// Reads a value of [`AUTONOMY_DURATION`]. An empty one asks for nothing.
pub fn parse_duration(text: &str) -> Result<Option<AutonomyDuration>, String> {
    let text = text.trim();
    if text.is_empty() {
        return Ok(None);
    }
    let length = flags::duration(text.strip_prefix('-').unwrap_or(text))?;
    if length.is_zero() || text.starts_with('-') {
        return Ok(Some(AutonomyDuration::Unlimited));
    }
    // Rounded up, because 0 seconds would evict at once.
    Ok(Some(
        length
            .as_nanos()
            .div_ceil(1_000_000_000)
            .try_into()
            .map_or(AutonomyDuration::Unlimited, AutonomyDuration::Seconds),
    ))
}

pub fn is_site(pool: &Meta) -> bool {
    pool.annotations.get(POOL_AUTONOMY).is_some_and(|mode| mode.trim().eq_ignore_ascii_case(SITE))
}

/// Whether `podbinding` runs for the site, which it shows by setting the condition.
fn is_monitored(pool: &Object<NodePool>) -> bool {
    condition::find(&pool.status.conditions, reasons::SITE_CONNECTED).is_some()
}

/// Whether the kubelet last reported that the node is not Ready.
pub fn reports_fault(node: &Node) -> bool {
    node.condition("Ready").is_some_and(|ready| ready.status == ConditionStatus::False)
}

/// When a node lifecycle controller found the node silent, if it still is.
pub fn silent_since(node: &Node) -> Option<Timestamp> {
    node.condition("Ready").filter(|ready| ready.status == ConditionStatus::Unknown).map(|_| ready_changed(node))
}

pub fn ready_changed(node: &Node) -> Timestamp {
    node.condition("Ready").and_then(|ready| ready.last_transition_time).unwrap_or_default()
}

/// Whether the site has given the node up. The annotation holds [`ready_changed`], so it counts for one outage only.
pub fn is_released(node: &Object<Node>) -> bool {
    (silent_since(node).is_some() || reports_fault(node))
        && node.meta.annotations.get(RELEASED).and_then(|since| since.parse().ok()) == Some(ready_changed(node))
}

/// All that [`Autonomy::of`] reads of a node, for [`Delta::changes`].
pub fn inputs(node: &Object<Node>) -> (Result<Option<AutonomyDuration>, String>, Option<&str>, bool) {
    (own_duration(&node.meta), node::pool_of(&node.meta), is_released(node))
}

/// The nodes of a pool that starts or stops being a site, or being monitored by `podbinding`. The caller must watch
/// nodes with [`node::BY_POOL`].
pub fn members_affected(delta: &Delta<'_, NodePool>, view: &View<'_>) -> Vec<Arc<Object<Node>>> {
    let [was, is] = [delta.old, delta.new].map(|pool| pool.filter(|pool| is_site(&pool.meta)).map(is_monitored));
    let pool = delta.both().next().filter(|_| was != is);
    pool.map(|pool| view.find(&node::BY_POOL, pool.meta.name())).unwrap_or_default()
}

/// Enqueues the keys of [`members_affected`].
pub fn watch_sites() -> Watch<NodePool> {
    Watch::<NodePool>::all().optional().enqueues(|delta, view, enqueue| {
        enqueue.all(members_affected(&delta, view).iter().map(|node| node.meta.key.clone()));
    })
}
