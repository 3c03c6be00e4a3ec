//! What a binding reports.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::Condition;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The generation of the spec that this status describes.
    pub observed_generation: i64,
    /// How far the environment that is furthest behind has come. It is preparing until its destinations are known,
    /// rendering until its objects are made, scheduling until they are all written, and then finished.
    pub phase: String,
    /// The conditions Ready, Reconciling, Stalled and Synced, and Warning while there is something to warn of.
    pub conditions: Vec<Condition>,
    /// The user with whose rights the binding acts.
    pub author: AuthorStatus,
    /// The destinations that the environments have chosen. Only the first 500 are listed.
    pub cluster_decisions: Vec<ClusterDecision>,
    /// How each environment is doing, in the order of spec.envs.
    pub environments: Vec<EnvironmentStatus>,
    /// The engines that may still hold a delivery, so that the manager knows where to withdraw from.
    pub engines: Vec<String>,
    /// The objects that the binding may have created in this cluster. Each is listed before it is created, so that none
    /// is forgotten after a crash.
    pub inventory: Vec<InventoryEntry>,
    /// The components, and their traits in the form COMPONENT/TYPE, that stay as an earlier release of the manager
    /// rendered them, so that an upgrade restarts no pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<String>>")]
    pub earlier_rendering: Option<BTreeSet<String>>,
}

/// With whose rights the binding acts.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AuthorStatus {
    /// The name of the user who last edited the spec or claimed the binding.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// When the author's groups stop counting. From then on, only the rights that are granted to the author by name
    /// count. It is left out if the author has no group that can expire.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::crd::date_time")]
    pub groups_expire_at: Option<Timestamp>,
    /// Proof that the manager saw the author's signature on this very object while the signature was new.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub receipt: String,
    /// The parts of the spec that keep the meaning that an earlier release gave them. This is a copy of the list in the
    /// annotation fleet.yurtmanager.io/author.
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
    /// The name of the environment.
    pub env: String,
    /// The name of the cluster, or single-cluster for a delivery to this cluster.
    pub cluster: String,
    /// The namespace that gets the objects. For another cluster it is left out unless the environment chooses one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct InventoryEntry {
    /// The object's API version.
    pub api_version: String,
    /// The object's kind.
    pub kind: String,
    /// The object's namespace, which is empty if its kind is known to have none.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// The environment that delivers the object.
    pub env: String,
    /// The namespace that the environment chose. The object may name another one itself.
    pub destination: String,
}

/// A destination is a cluster, or a namespace for a delivery to this cluster.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct EnvironmentStatus {
    /// The name of the environment.
    pub name: String,
    /// How many destinations the environment has chosen. A destination is a cluster, or a namespace for a delivery to
    /// this cluster.
    pub clusters: i32,
    /// How many destinations have the present objects, whether or not their pods are ready.
    pub applied: i32,
    /// How many online destinations have the present objects and run all their replicas.
    pub ready: i32,
    /// How many destinations are offline. They keep what they have, and do not keep the binding from being Ready.
    pub offline: i32,
    /// How many destinations the delivery has failed at.
    pub failed: i32,
    /// What is wrong with the environment, if anything is.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The state of at most 20 destinations. Those that need attention come first.
    pub details: Vec<DestinationStatus>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DestinationStatus {
    /// The name of the cluster or namespace.
    pub name: String,
    /// Pending means that the objects are not there yet, Applied that they are, and Ready that their replicas run too.
    /// Failed means that they could not be delivered, and Offline that the cluster does not report. Recorded means that
    /// nothing is to be delivered.
    pub state: String,
    /// How many pods the Deployments, DaemonSets and Jobs should have there.
    pub replicas: i64,
    /// How many of those pods are ready or, for a Job, have succeeded.
    pub ready_replicas: i64,
    /// What is wrong at this destination, if anything is.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

impl EnvironmentStatus {
    /// An offline cluster does not hold the others back, but one cluster at least must be ready.
    pub fn is_ready(&self) -> bool {
        self.ready > 0 && self.ready + self.offline == self.clusters
    }
}
