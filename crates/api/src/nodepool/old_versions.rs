//! v1alpha1 and v1beta1, which older yurthubs read.

#![expect(dead_code, reason = "these types only give the old versions their schemas")]

use schemars::JsonSchema;
use serde_json::Value;

use super::{Attributes, ELECT_AT_RANDOM};
use crate::{
    condition::Condition,
    conversion::{Conversion, Marked},
    json, keys,
    selector::LabelSelector,
};

pub(super) const CONVERSIONS: &[Conversion] = &[
    Conversion {
        version: "v1alpha1",
        to_hub,
        from_hub: to_v1alpha1,
        hub_only: NEWER_SPEC,
        old_only: &[Marked::field(&["spec", "selector"])],
    },
    Conversion { version: "v1beta1", to_hub, from_hub: to_v1beta1, hub_only: NEWER_SPEC.split_at(1).1, old_only: &[] },
];

/// The first came with v1beta1, and the others with v1beta2.
const NEWER_SPEC: &[Marked] = &[
    Marked::field(&["spec", "hostNetwork"]),
    Marked::field(&["spec", "interConnectivity"]),
    Marked::field(&["spec", "enableLeaderElection"]),
    Marked::field(&["spec", "leaderElectionStrategy"]),
    Marked::field(&["spec", "leaderNodeLabelSelector"]),
    Marked::field(&["spec", "leaderReplicas"]),
    Marked::list(&["spec", "poolScopeMetadata"]),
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

/// The nodes whose label apps.openyurt.io/nodepool names this pool.
#[derive(JsonSchema)]
pub(super) struct Pool<Spec> {
    spec: Option<Spec>,
    status: Option<Status>,
}

pub(super) type V1alpha1 = Pool<V1alpha1Spec>;
pub(super) type V1beta1 = Pool<V1beta1Spec>;

#[derive(JsonSchema)]
pub(super) struct V1alpha1Spec {
    /// Edge or Cloud.
    r#type: Option<String>,
    /// Kept, and never acted on.
    selector: Option<LabelSelector>,
    #[serde(flatten)]
    attributes: Attributes,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct V1beta1Spec {
    /// Edge or Cloud.
    r#type: Option<String>,
    /// The pool has no pod network.
    host_network: Option<bool>,
    #[serde(flatten)]
    attributes: Attributes,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Status {
    ready_node_num: Option<i32>,
    unready_node_num: Option<i32>,
    /// Every member, sorted.
    nodes: Option<Vec<String>>,
    /// The generation that the conditions describe.
    observed_generation: Option<i64>,
    conditions: Option<Vec<Condition>>,
}
