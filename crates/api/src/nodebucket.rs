//! NodeBucket: a pool's members in slices, so that one node joining sends the edge one small object.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    crd::{CustomKind, ServedVersion},
};

pub const KIND: &Kind = &Kind::cluster("apps.openyurt.io", "v1alpha1", "NodeBucket", "nodebuckets");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["nb"],
    reporter: None,
    versions: || vec![ServedVersion::of::<NodeBucket>("v1alpha1").column("Num-Nodes", "integer", ".numNodes")],
    conversions: &[],
};

/// A NodeBucket lists some of the nodes of one NodePool, which its label `openyurt.io/pool-name` names. The manager
/// writes buckets and yurthub reads them, so that a site is sent one small object when a node joins. Do not edit them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeBucket {
    /// The number of entries in `nodes`.
    pub num_nodes: i32,
    /// The nodes in this bucket, in no particular order. The manager puts at most `--max-nodes-per-bucket` in each,
    /// which is 100 by default.
    pub nodes: Vec<BucketMember>,
}

impl Record for NodeBucket {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct BucketMember {
    /// The name of the node.
    pub name: String,
}
