//! NodePool: the nodes of one site, and what they have in common.

mod old_versions;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    condition::Condition,
    crd::{CustomKind, Version},
    taint::Taint,
};

pub const KIND: &Kind = &Kind::cluster("apps.openyurt.io", "v1beta2", "NodePool", "nodepools");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["np"],
    reporter: Some("nodepool-controller"),
    versions,
    conversions: old_versions::CONVERSIONS,
};

pub const EDGE: &str = "Edge";
pub const CLOUD: &str = "Cloud";
pub const ELECT_AT_RANDOM: &str = "random";
pub const ELECT_BY_MARK: &str = "mark";

fn versions() -> Vec<Version> {
    let with_columns = |version: Version| {
        version.column("Type", "string", ".spec.type").column("ReadyNodes", "integer", ".status.readyNodeNum").column(
            "NotReadyNodes",
            "integer",
            ".status.unreadyNodeNum",
        )
    };
    vec![
        with_columns(Version::of::<old_versions::V1alpha1>("v1alpha1")).deprecated(),
        with_columns(Version::of::<old_versions::V1beta1>("v1beta1")),
        with_columns(Version::of::<NodePool>("v1beta2")).column("LeaderNodes", "integer", ".status.leaderNum").column(
            "LeaderElectionAge",
            "date",
            ".status.leaderLastElectedTime",
        ),
    ]
}

/// The nodes whose label apps.openyurt.io/nodepool names this pool.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NodePool {
    pub spec: Spec,
    pub status: Status,
}

impl Record for NodePool {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// Edge (the default) or Cloud. It cannot change.
    #[serde(rename = "type")]
    pub pool_type: String,
    /// The pool has no pod network. It cannot change, and a Cloud pool cannot have it.
    pub host_network: bool,
    #[serde(flatten)]
    pub attributes: Attributes,
    /// The members can reach each other. It cannot change.
    pub inter_connectivity: bool,
    /// Elect leaders, whose yurthub fetches `poolScopeMetadata` for the whole pool.
    pub enable_leader_election: bool,
    /// random (the default), or mark to elect only among `leaderNodeLabelSelector`.
    pub leader_election_strategy: String,
    /// The labels that a leader must have under the mark strategy.
    pub leader_node_label_selector: BTreeMap<String, String>,
    /// How many leaders to elect; 1 by default.
    pub leader_replicas: i32,
    /// The resources that leaders fetch for the pool.
    pub pool_scope_metadata: Vec<ScopedResource>,
}

// Serialised, this is the record on a node that upstream reads too: the order of the fields is part of the format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Attributes {
    /// Labels for every member.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Annotations for every member.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// Taints for every member.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub struct ScopedResource {
    /// Empty for the core group.
    pub group: String,
    pub version: String,
    /// The plural name, such as services.
    pub resource: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The members that are Ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_node_num: Option<i32>,
    /// The other members.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unready_node_num: Option<i32>,
    /// Every member, sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leader_endpoints: Vec<Leader>,
    /// The length of `leaderEndpoints`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leader_num: Option<i32>,
    /// When the set of leaders last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::crd::date_time")]
    pub leader_last_elected_time: Option<Timestamp>,
    /// The generation that the conditions describe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Leader {
    pub node_name: String,
    /// The node's InternalIP.
    pub address: String,
}
