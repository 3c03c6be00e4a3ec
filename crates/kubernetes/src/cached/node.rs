//! Nodes.

use jiff::Timestamp;
use serde::Deserialize;
use smol_str::SmolStr;
use yurt_api::{
    Index, Kind, Meta, NotCompared, Object, Record,
    json::null_as_default,
    keys, kind,
    taint::{NO_EXECUTE, Taint},
};

/// The ValidatingAdmissionPolicy, and its binding, that limit what a node may change with its own credentials.
pub const SELF_EDIT_POLICY: &str = "yurt-manager-node-self-edits";

/// The members of a pool, by its name.
pub static BY_POOL: Index<Node> = Index::of_metadata(|node| pool_of(node).map(Into::into).into_iter().collect());

/// The pool that a node's labels put it in.
pub fn pool_of(node: &Meta) -> Option<&str> {
    node.labels.non_empty(keys::NODE_POOL)
}

/// A node without its images and capacities. A heartbeat leaves it equal.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Node {
    pub spec: Spec,
    pub status: Status,
    /// By our clock: when we first saw the node, or last saw the heartbeat time of its Ready condition change.
    #[serde(skip)]
    pub heard_at: NotCompared<Timestamp>,
    /// By our clock: since when its Ready condition has had its present status. A node's own clock may be wrong.
    #[serde(skip)]
    pub transitioned_at: NotCompared<Timestamp>,
    /// By our clock: since when the node has had its present NoExecute taints. Not every taint has a `timeAdded`.
    #[serde(skip)]
    pub tainted_at: NotCompared<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Spec {
    /// Each taint has all its fields, so that writing the list back loses nothing.
    #[serde(deserialize_with = "null_as_default")]
    pub taints: Box<[Taint]>,
    pub unschedulable: bool,
    #[serde(rename = "podCIDR")]
    pub pod_cidr: SmolStr,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Status {
    /// In the server's order, so that a position here is a position in a JSON patch.
    #[serde(deserialize_with = "null_as_default")]
    pub conditions: Box<[Condition]>,
    #[serde(deserialize_with = "null_as_default")]
    pub addresses: Box<[Address]>,
}

/// The status of a Kubernetes condition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum ConditionStatus {
    True,
    False,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub name: SmolStr,
    pub status: ConditionStatus,
    pub reason: SmolStr,
    pub last_transition_time: Option<Timestamp>,
    pub last_heartbeat_time: NotCompared<Option<Timestamp>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Address {
    #[serde(rename = "type")]
    pub role: SmolStr,
    pub address: SmolStr,
}

impl Node {
    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.name == name)
    }

    /// A node with no Ready condition is not ready.
    pub fn is_ready(&self) -> bool {
        self.condition("Ready").is_some_and(|ready| ready.status == ConditionStatus::True)
    }

    pub fn evicting_taints(&self) -> impl Iterator<Item = &Taint> {
        self.spec.taints.iter().filter(|taint| taint.effect == NO_EXECUTE)
    }

    /// Its addresses of one type, such as `InternalIP`.
    pub fn addresses(&self, role: &str) -> impl Iterator<Item = &str> {
        self.status.addresses.iter().filter(move |entry| entry.role == role).map(|entry| entry.address.as_str())
    }
}

impl Record for Node {
    const KIND: &'static Kind = kind::NODE;
    const PROTOBUF: Option<yurt_api::protobuf::Message> = Some(crate::cached::field_numbers::NODE);

    fn compact(node: &mut Object<Self>, previous: Option<&Object<Self>>, now: Timestamp) {
        let heartbeat = |node: &Self| node.condition("Ready").and_then(|ready| ready.last_heartbeat_time.0);
        let unchanged = previous.filter(|previous| heartbeat(previous) == heartbeat(node));
        node.body.heard_at = unchanged.map_or(NotCompared(now), |previous| previous.heard_at);
        let status = |node: &Self| node.condition("Ready").map(|ready| ready.status);
        let unchanged = previous.filter(|previous| status(previous) == status(node));
        node.body.transitioned_at = unchanged.map_or(NotCompared(now), |previous| previous.transitioned_at);
        let unchanged = previous.filter(|previous| previous.evicting_taints().eq(node.evicting_taints()));
        node.body.tainted_at = unchanged.map_or(NotCompared(now), |previous| previous.tainted_at);
        node.meta.owners = Box::default();
    }
}
