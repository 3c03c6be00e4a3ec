//! v1alpha1 and v1beta1, which older yurthubs read.

#![expect(dead_code, reason = "these types only give the old versions their schemas")]

use schemars::JsonSchema;
use serde_json::Value;

use super::{Attributes, ELECT_AT_RANDOM};
use crate::{
    condition::Condition,
    conversion::{Conversion, MarkedField},
    json, keys,
    selector::LabelSelector,
};

pub(super) const CONVERSIONS: &[Conversion] = &[
    Conversion {
        version: "v1alpha1",
        to_hub,
        from_hub: to_v1alpha1,
        hub_only: NEWER_SPEC,
        old_only: &[MarkedField::field(&["spec", "selector"])],
    },
    Conversion { version: "v1beta1", to_hub, from_hub: to_v1beta1, hub_only: NEWER_SPEC.split_at(1).1, old_only: &[] },
];

/// The first came with v1beta1, and the others with v1beta2.
const NEWER_SPEC: &[MarkedField] = &[
    MarkedField::field(&["spec", "hostNetwork"]),
    MarkedField::field(&["spec", "interConnectivity"]),
    MarkedField::field(&["spec", "enableLeaderElection"]),
    MarkedField::field(&["spec", "leaderElectionStrategy"]),
    MarkedField::field(&["spec", "leaderNodeLabelSelector"]),
    MarkedField::field(&["spec", "leaderReplicas"]),
    MarkedField::list(&["spec", "poolScopeMetadata"]),
];

const SHARED_SPEC: [&str; 5] = ["type", "hostNetwork", "labels", "annotations", "taints"];
const SHARED_STATUS: [&str; 5] = ["readyNodeNum", "unreadyNodeNum", "nodes", "observedGeneration", "conditions"];

fn keep_shared_fields(pool: &mut Value) {
    for (part, shared) in [("spec", SHARED_SPEC.as_slice()), ("status", &SHARED_STATUS)] {
        if let Some(Value::Object(fields)) = pool.get_mut(part) {
            fields.retain(|field, _| shared.contains(&field.as_str()));
        }
    }
}

fn to_hub(pool: &mut Value) {
    keep_shared_fields(pool);
    let annotated = json::text(&pool["metadata"]["annotations"][keys::HOST_NETWORK]).eq_ignore_ascii_case("true");
    let spec = json::object_at(pool, &["spec"]);
    if annotated {
        spec.insert("hostNetwork".into(), true.into());
    }
    spec.insert("leaderElectionStrategy".into(), ELECT_AT_RANDOM.into());
    spec.insert("leaderReplicas".into(), 1.into());
}

fn to_v1beta1(pool: &mut Value) {
    keep_shared_fields(pool);
    // v1beta1 gets the annotation too: after a rollback, upstream reads nothing else from a pool stored in it.
    if pool["spec"]["hostNetwork"] == true {
        json::object_at(pool, &["metadata", "annotations"]).insert(keys::HOST_NETWORK.into(), "true".into());
    }
}

fn to_v1alpha1(pool: &mut Value) {
    to_v1beta1(pool);
    json::take(pool, &["spec", "hostNetwork"]);
}

/// A NodePool is the nodes of one site, such as a shop or a factory. It gives them labels, annotations and taints, and
/// workloads are placed by it. A node joins the pool when its label `apps.openyurt.io/nodepool` has the pool's name.
/// This is an older version, which lacks the fields for hub leaders.
#[derive(JsonSchema)]
pub(super) struct Pool<Spec> {
    /// What the pool is, and what it gives to its nodes.
    spec: Option<Spec>,
    /// What the manager last saw of the pool's nodes.
    status: Option<Status>,
}

pub(super) type V1alpha1 = Pool<V1alpha1Spec>;
pub(super) type V1beta1 = Pool<V1beta1Spec>;

#[derive(JsonSchema)]
pub(super) struct V1alpha1Spec {
    /// The type is `Edge`, the default, for nodes at a remote site, or `Cloud` for nodes beside the control plane. A
    /// node that joins an Edge pool gets yurthub, the agent that lets it work offline. The type cannot change.
    r#type: Option<String>,
    /// This selector is stored but has no effect. A node joins a pool by its label `apps.openyurt.io/nodepool` alone.
    selector: Option<LabelSelector>,
    #[serde(flatten)]
    attributes: Attributes,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct V1beta1Spec {
    /// The type is `Edge`, the default, for nodes at a remote site, or `Cloud` for nodes beside the control plane. A
    /// node that joins an Edge pool gets yurthub, the agent that lets it work offline. The type cannot change.
    r#type: Option<String>,
    /// Set this to true if the site has no pod network, so that only pods on the host network can run there. Its nodes
    /// then get the label `nodepool.openyurt.io/hostnetwork=true`. The default is false. It cannot change, and a Cloud
    /// pool cannot have it.
    host_network: Option<bool>,
    #[serde(flatten)]
    attributes: Attributes,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Status {
    /// The number of the pool's nodes that are Ready.
    ready_node_num: Option<i32>,
    /// The number of the pool's nodes that are not Ready, offline ones included.
    unready_node_num: Option<i32>,
    /// The names of the pool's nodes, in alphabetical order.
    nodes: Option<Vec<String>>,
    /// The `metadata.generation` of the pool that this status describes. It is -1 until the manager has seen the pool.
    observed_generation: Option<i64>,
    /// The conditions say whether the pool is in order and its nodes are Ready. A pool with site autonomy also has
    /// `SiteConnected`, and one that elects hub leaders has `LeaderReady`.
    conditions: Option<Vec<Condition>>,
}
