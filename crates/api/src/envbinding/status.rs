//! What a binding reports.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::Condition;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    /// preparing, rendering, scheduling or finished: the step of the environment that is furthest behind.
    pub phase: String,
    pub conditions: Vec<Condition>,
    pub author: AuthorStatus,
    /// The first 500 destinations.
    pub cluster_decisions: Vec<ClusterDecision>,
    pub environments: Vec<EnvironmentStatus>,
    /// The engines that may still hold a delivery.
    pub engines: Vec<String>,
    /// What single-cluster may have made. An object is listed before it is made.
    pub inventory: Vec<InventoryEntry>,
    /// The components, and their traits as COMPONENT/TYPE, that stay as an earlier release rendered them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<String>>")]
    pub earlier_rendering: Option<BTreeSet<String>>,
}

/// With whose rights the binding acts.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AuthorStatus {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// From then on, only the rights that the author has by name count.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::crd::date_time")]
    pub groups_expire_at: Option<Timestamp>,
    /// Proves that the manager saw the author's signature on this object while it was new.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub receipt: String,
    /// Where the spec keeps the meaning that an earlier release gave it. A copy from the author's annotation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retains: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BindingPhase {
    Preparing,
    Rendering,
    Scheduling,
    Finished,
}

impl BindingPhase {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Preparing => "preparing",
            Self::Rendering => "rendering",
            Self::Scheduling => "scheduling",
            Self::Finished => "finished",
        }
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ClusterDecision {
    pub env: String,
    pub cluster: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct InventoryEntry {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub env: String,
    /// The namespace that the environment chose.
    pub destination: String,
}

/// Destinations are clusters, or namespaces for single-cluster.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct EnvironmentStatus {
    pub name: String,
    /// How many destinations were chosen.
    pub clusters: i32,
    pub applied: i32,
    pub ready: i32,
    pub offline: i32,
    pub failed: i32,
    /// What is wrong.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// At most 20 destinations, those that need attention first.
    pub details: Vec<DestinationStatus>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DestinationStatus {
    pub name: String,
    /// Failed, Pending, Applied, Offline, Ready or Recorded.
    pub state: String,
    pub replicas: i64,
    pub ready_replicas: i64,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

impl EnvironmentStatus {
    /// An offline cluster does not hold the others back, but one cluster at least must be ready.
    pub fn is_ready(&self) -> bool {
        self.ready > 0 && self.ready + self.offline == self.clusters
    }
}
