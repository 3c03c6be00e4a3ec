//! NodeBucket: a pool's members in slices, so that one node joining sends the edge one small object.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    crd::{CustomKind, Version},
};

pub const KIND: &Kind = &Kind::cluster("apps.openyurt.io", "v1alpha1", "NodeBucket", "nodebuckets");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["nb"],
    reporter: None,
    versions: || vec![Version::of::<NodeBucket>("v1alpha1").column("Num-Nodes", "integer", ".numNodes")],
    conversions: &[],
};

/// Some of the members of the pool that the label openyurt.io/pool-name names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeBucket {
    /// The length of `nodes`.
    pub num_nodes: i32,
    /// In no meaningful order.
    pub nodes: Vec<Member>,
}

impl Record for NodeBucket {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Member {
    /// The node's name.
    pub name: String,
}
