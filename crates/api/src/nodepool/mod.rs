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
    crd::{CustomKind, ServedVersion},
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

fn versions() -> Vec<ServedVersion> {
    let with_columns = |version: ServedVersion| {
        version.column("Type", "string", ".spec.type").column("ReadyNodes", "integer", ".status.readyNodeNum").column(
            "NotReadyNodes",
            "integer",
            ".status.unreadyNodeNum",
        )
    };
    vec![
        with_columns(ServedVersion::of::<old_versions::V1alpha1>("v1alpha1")).deprecated(),
        with_columns(ServedVersion::of::<old_versions::V1beta1>("v1beta1")),
        with_columns(ServedVersion::of::<NodePool>("v1beta2"))
            .column("LeaderNodes", "integer", ".status.leaderNum")
            .column("LeaderElectionAge", "date", ".status.leaderLastElectedTime"),
    ]
}

/// A NodePool is the nodes of one site, such as a shop or a factory. It gives them labels, annotations and taints, and
/// workloads are placed by it. A node joins the pool when its label `apps.openyurt.io/nodepool` has the pool's name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NodePool {
    /// What the pool is, and what it gives to its nodes.
    pub spec: Spec,
    /// What the manager last saw of the pool's nodes.
    pub status: Status,
}

impl Record for NodePool {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The type is `Edge`, the default, for nodes at a remote site, or `Cloud` for nodes beside the control plane. A
    /// node that joins an Edge pool gets yurthub, the agent that lets it work offline. The type cannot change.
    #[serde(rename = "type")]
    pub pool_type: String,
    /// Set this to true if the site has no pod network, so that only pods on the host network can run there. Its nodes
    /// then get the label `nodepool.openyurt.io/hostnetwork=true`. The default is false. It cannot change, and a Cloud
    /// pool cannot have it.
    pub host_network: bool,
    #[serde(flatten)]
    pub attributes: Attributes,
    /// Set this to true if the pool's nodes can reach each other directly. The yurthubs of the pool are told so. The
    /// default is false, and it cannot change.
    pub inter_connectivity: bool,
    /// Set this to true to elect hub leaders: nodes whose yurthub fetches the resources in `poolScopeMetadata` once,
    /// and serves them to the pool's other nodes. The default is false.
    pub enable_leader_election: bool,
    /// This says which nodes may be hub leaders. With `random`, the default, any Ready node of the pool may. With
    /// `mark`, only those that have the labels in `leaderNodeLabelSelector` may.
    pub leader_election_strategy: String,
    /// A node must have all of these labels to be a hub leader. They count only if `leaderElectionStrategy` is `mark`.
    pub leader_node_label_selector: BTreeMap<String, String>,
    /// This many hub leaders are elected. The default is 1.
    pub leader_replicas: i32,
    /// Hub leaders fetch these resources for the whole pool. A new pool always gets Services and EndpointSlices here.
    /// Each resource must also be in the manager's flag `--allowed-pool-scope-resources`, and Secrets are refused.
    pub pool_scope_metadata: Vec<ScopedResource>,
}

// Serialised, this is the record on a node that upstream reads too: the order of the fields is part of the format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Attributes {
    /// Every node of the pool gets these labels, and loses them when it leaves. A node's own value for the same key is
    /// overwritten, and restored later. Labels that the system sets, such as `kubernetes.io/hostname`, are refused.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Every node of the pool gets these annotations, and loses them when it leaves. A node's own value for the same
    /// key is overwritten, and restored later.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// Every node of the pool gets these taints, and loses them when it leaves. If a node has a taint of its own with
    /// the same key and effect, it keeps that one. Taints that the system sets, such as `node.kubernetes.io/not-ready`,
    /// are refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub struct ScopedResource {
    /// The resource's API group, such as `discovery.k8s.io`. It is empty for the core group.
    pub group: String,
    /// The resource's API version, such as `v1`.
    pub version: String,
    /// The resource's plural name in lower case, such as `services`. Wildcards and subresources are refused.
    pub resource: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The number of the pool's nodes that are Ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_node_num: Option<i32>,
    /// The number of the pool's nodes that are not Ready, offline ones included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unready_node_num: Option<i32>,
    /// The names of the pool's nodes, in alphabetical order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
    /// The pool's present hub leaders. A leader stays in this list for as long as it qualifies.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leader_endpoints: Vec<LeaderEndpoint>,
    /// The number of hub leaders. It is absent while there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leader_num: Option<i32>,
    /// The time at which the list of hub leaders last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::crd::date_time")]
    pub leader_last_elected_time: Option<Timestamp>,
    /// The `metadata.generation` of the pool that this status describes. It is -1 until the manager has seen the pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The conditions say whether the pool is in order and its nodes are Ready. A pool with site autonomy also has
    /// `SiteConnected`, and one that elects hub leaders has `LeaderReady`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LeaderEndpoint {
    /// The name of the leader's node.
    pub node_name: String,
    /// The node's first InternalIP, at which the pool's other yurthubs reach it.
    pub address: String,
}
