//! RolloutPolicy: the order and pace in which a workload's new revision reaches the pools.

mod gates;
mod site;
mod wave;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Meta, Record,
    condition::Condition,
    crd::{CustomKind, ServedVersion},
    keys,
    selector::LabelSelector,
    yurtstaticset::MaxUnavailable,
};

pub use gates::{Check, Freeze, PrePull, Threshold};
pub use site::{SiteState, SiteStatus};
pub use wave::{WaveGate, WaveSchedule, WaveStart};

pub const KIND: &Kind = &Kind::namespaced("fleet.yurtmanager.io", "v1alpha1", "RolloutPolicy", "rolloutpolicies");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["rop"],
    reporter: Some("rollout-policy-controller"),
    versions,
    conversions: &[],
};

/// The policy that a workload opts in to.
pub fn named_by(workload: &Meta) -> Option<&str> {
    workload.annotations.get(keys::ROLLOUT_POLICY).map(str::trim).filter(|name| !name.is_empty())
}

/// Adds the columns that show a workload's `status.rollout`.
pub(crate) fn with_columns(version: ServedVersion) -> ServedVersion {
    version
        .column("Rollout", "string", ".status.rollout.state")
        .column("Reason", "string", ".status.rollout.reason")
        .column("Waiting", "integer", ".status.rollout.waiting")
        .column("Offline", "integer", ".status.rollout.offline")
        .column("Failed", "integer", ".status.rollout.failed")
}

fn versions() -> Vec<ServedVersion> {
    let healthy = |field: &str| format!(".status.conditions[?(@.type==\"Healthy\")].{field}");
    vec![
        ServedVersion::of::<RolloutPolicy>("v1alpha1")
            .column("Workloads", "integer", ".status.totalWorkloads")
            .column("State", "string", &healthy("reason"))
            .column("Detail", "string", &healthy("message")),
    ]
}

/// A RolloutPolicy takes each change to a workload through the pools in waves, and stops when a pool fails. A
/// YurtAppSet, YurtAppDaemon, YurtStaticSet or DaemonSet in the same namespace follows it by naming it in the
/// annotation fleet.yurtmanager.io/rollout-policy.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RolloutPolicy {
    /// The order and pace of updates, and what to do when one fails.
    pub spec: Spec,
    /// Where the rollouts of the workloads that follow this policy stand.
    pub status: Status,
}

impl Record for RolloutPolicy {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The groups of pools that are updated one after another, at most 50. A pool belongs to the first wave that names
    /// or selects it. The remaining pools form a last wave.
    pub waves: Vec<Wave>,
    /// How long a site may be unready or offline after its update starts before it counts as failed. Write a duration
    /// from 1s to 8760h. The default is 10m.
    pub progress_deadline: String,
    /// What happens when a site fails. Halt, the default, updates no further site. Rollback also returns the updated
    /// sites to their last good version, except for a DaemonSet, where it acts as Halt.
    pub on_failure: String,
    /// The times at which an update may start, at most 20. By default an update may start at any time. A rollback does
    /// not wait for a window.
    pub windows: Vec<Window>,
    /// The periods in which no update, pre-pull or removal starts, at most 50. A rollback does not wait for one.
    pub freezes: Vec<Freeze>,
    /// Queries of your own metrics, at most 10, which judge each updated site from the start of its soak.
    pub checks: Vec<Check>,
    /// If this is given, even as {}, a site's new images are pulled ahead of its wave and its window, and its update
    /// starts only when they are there.
    pub pre_pull: Option<PrePull>,
    /// While this is true, no update, pre-pull, rollback or removal starts. An abort or undo still goes through. The
    /// default is false.
    pub paused: bool,
    /// How many existing pools may lose their workload at once. If more are due to, none does. Give a number, or a
    /// percentage of the workloads, which is rounded down but allows at least 1 unless it is 0%. The default is 10%.
    pub max_removed_pools: Option<MaxUnavailable>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Wave {
    /// The name of the wave in status and Events. It is required, and must be unique in the policy and valid as a label
    /// value.
    pub name: String,
    /// The names of the NodePools in this wave. Give these, a nodepoolSelector or both.
    pub pools: Vec<String>,
    /// Chooses further pools for this wave by their labels.
    pub nodepool_selector: Option<LabelSelector>,
    /// How long each updated site must stay healthy before the next wave starts. Write a duration such as 10m. The
    /// default is 0s.
    pub soak: String,
    /// How many of the wave's pools may be updating at once. Give a number from 1, or a percentage of the wave's pools,
    /// which is rounded up. The default is all of them.
    pub max_concurrent_pools: Option<MaxUnavailable>,
    /// How many of the wave's pools may fail without stopping the rollout. Give a number, or a percentage of the wave's
    /// pools, which is rounded down. The default is 0.
    pub max_failed_pools: Option<MaxUnavailable>,
    /// The progress deadline of this wave's sites. The default is the policy's.
    pub progress_deadline: String,
    /// With Manual, the wave starts only after `yurt-manager rollout approve`, once in each rollout. The default is
    /// Automatic.
    pub approval: String,
    /// If this is true, the wave is skipped while no NodePool matches it. By default such a wave blocks the rollout,
    /// because it may be a typo.
    pub optional: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Window {
    /// The days on which the window opens, such as Sat or Saturday. The default is every day.
    pub days: Vec<String>,
    /// The local time at which the window opens, on a 24-hour clock, such as "02:00". It is required.
    pub start: String,
    /// How long the window stays open, from 1s to 168h. It is required.
    pub duration: String,
    /// The time zone of days and start, such as Europe/Berlin. The default is UTC. A pool's annotation
    /// fleet.yurtmanager.io/time-zone overrides it for that pool.
    pub time_zone: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The metadata.generation that this status describes. It is -1 until the manager has seen the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// How many workloads follow the policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_workloads: Option<i32>,
    /// The rollout of each workload, with those that need attention first. At most 100 are listed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workloads: Vec<WorkloadStatus>,
    /// Whether the policy is valid, and whether its rollouts are healthy and complete.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

/// Where one workload's rollout stands. Each of its pools is in exactly one count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadStatus {
    /// The kind of the workload, such as YurtAppSet.
    pub kind: String,
    /// The name of the workload.
    pub name: String,
    /// The ID of this rollout, which a RolloutAction names. It changes when any site is to get other content, and with
    /// each retry or undo. It is absent without a policy, unless the workload is paused or has a pin.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// The revision that the workload's spec asks for.
    pub revision: String,
    /// The last revision that is known to work, because it passed every wave or was running healthily before a change.
    /// It is empty without a policy.
    pub last_good_revision: String,
    /// The state of the rollout: Progressing, Waiting, Complete, Blocked, Halted or RolledBack. The last three need
    /// someone to act.
    pub state: RolloutState,
    /// The wave that the rollout has reached. It is absent once the rollout is complete.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub wave: String,
    /// How many pools run the revision.
    pub updated: i32,
    /// How many pools have begun their update and are not ready yet.
    pub updating: i32,
    /// How many pools are held back from their update, or from the removal of their workload.
    pub waiting: i32,
    /// How many pools are offline and are not known to run the revision.
    pub offline: i32,
    /// How many pools have failed.
    pub failed: i32,
    /// How many pools have a pod template that was edited by hand.
    pub drifted: i32,
    /// How many pools are pinned, and so left out of the rollout.
    pub pinned: i32,
    /// The names of the first 20 pools that have failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_pools: Vec<String>,
    /// It is true while this workload or its policy is paused.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// For a DaemonSet, how many pods Kubernetes recreated from the new template before their wave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recreated_early: Option<i32>,
    /// One word for what the rollout is doing or waiting for, such as Soaking.
    pub reason: String,
    /// What the rollout is doing or waiting for, and what to do if it needs you.
    pub message: String,
}

// What every kind of workload reports of its rollout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutFields {
    /// Where the rollout of the current spec stands, with each pool in exactly one count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<WorkloadStatus>,
    /// The manager's own copy of the rollout's failures and last good revision, in case the ConfigMap that records them
    /// is lost. Do not edit it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout_checkpoint: Option<String>,
}

// Ordered by how much each needs a person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub enum RolloutState {
    Halted,
    RolledBack,
    Blocked,
    Waiting,
    #[default]
    Progressing,
    Complete,
}

impl RolloutState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Halted => "Halted",
            Self::RolledBack => "RolledBack",
            Self::Blocked => "Blocked",
            Self::Waiting => "Waiting",
            Self::Progressing => "Progressing",
            Self::Complete => "Complete",
        }
    }

    pub fn needs_attention(self) -> bool {
        self <= Self::Blocked
    }
}
