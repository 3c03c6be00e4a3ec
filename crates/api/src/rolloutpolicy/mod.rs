//! RolloutPolicy: the order and pace in which a workload's new revision reaches the pools.

mod site;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Meta, Record,
    condition::Condition,
    crd::{CustomKind, Version},
    selector::LabelSelector,
    yurtstaticset::MaxUnavailable,
};

pub use site::{SiteState, SiteStatus};

pub const KIND: &Kind = &Kind::namespaced("fleet.yurtmanager.io", "v1alpha1", "RolloutPolicy", "rolloutpolicies");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["rop"],
    reporter: Some("rollout-policy-controller"),
    versions,
    conversions: &[],
};

/// An annotation on a workload: the policy, in its namespace, that its revisions follow.
pub const POLICY: &str = "fleet.yurtmanager.io/rollout-policy";
/// An annotation on a workload: each new value starts its rollout afresh.
pub const RETRY: &str = "fleet.yurtmanager.io/rollout-retry";
/// An annotation on a pool: the time zone in which windows are read for it.
pub const TIME_ZONE: &str = "fleet.yurtmanager.io/time-zone";
/// An annotation on a DaemonSet, whose status is not ours: what `status.rolloutCheckpoint` holds on the other kinds.
pub const CHECKPOINT: &str = "fleet.yurtmanager.io/rollout-checkpoint";

/// The policy that a workload opts in to.
pub fn named_by(workload: &Meta) -> Option<&str> {
    workload.annotations.get(POLICY).map(str::trim).filter(|name| !name.is_empty())
}

/// Adds the columns that show a workload's `status.rollout`.
pub(crate) fn with_columns(version: Version) -> Version {
    version
        .column("Rollout", "string", ".status.rollout.state")
        .column("Reason", "string", ".status.rollout.reason")
        .column("Waiting", "integer", ".status.rollout.waiting")
        .column("Offline", "integer", ".status.rollout.offline")
        .column("Failed", "integer", ".status.rollout.failed")
}

fn versions() -> Vec<Version> {
    let healthy = |field: &str| format!(".status.conditions[?(@.type==\"Healthy\")].{field}");
    vec![
        Version::of::<RolloutPolicy>("v1alpha1")
            .column("Workloads", "integer", ".status.totalWorkloads")
            .column("State", "string", &healthy("reason"))
            .column("Detail", "string", &healthy("message")),
    ]
}

/// Takes each new revision of a workload through the pools in waves. A workload opts in with the annotation
/// fleet.yurtmanager.io/rollout-policy.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RolloutPolicy {
    pub spec: Spec,
    pub status: Status,
}

impl Record for RolloutPolicy {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// In order. A pool belongs to the first wave that names or selects it; the others form a last wave.
    pub waves: Vec<Wave>,
    /// How long a pool may be unready or silent after its update starts; 10m by default.
    pub progress_deadline: String,
    /// Halt (the default), or Rollback to return the updated pools to the last good revision.
    pub on_failure: String,
    /// Updates start only within one of these. None means at any time.
    pub windows: Vec<Window>,
    /// Starts no update.
    pub paused: bool,
    /// If more workloads than this are due to be taken out of pools that still exist, none is. A number, or a
    /// percentage of the workloads rounded down; 10%, and at least 1, by default.
    pub max_removed_pools: Option<MaxUnavailable>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Wave {
    pub name: String,
    pub pools: Vec<String>,
    pub nodepool_selector: Option<LabelSelector>,
    /// How long each pool must stay healthy before the next wave starts, such as 10m; 0 by default.
    pub soak: String,
    /// A number, or a percentage of the wave's pools rounded up; all at once by default.
    pub max_concurrent_pools: Option<MaxUnavailable>,
    /// Skips the wave while no NodePool matches it. Otherwise such a wave blocks the rollout.
    pub optional: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Window {
    /// The days on which it opens, such as Sat; every day by default.
    pub days: Vec<String>,
    /// The local time at which it opens, such as "02:00".
    pub start: String,
    /// How long it stays open, such as 3h.
    pub duration: String,
    /// Such as Europe/Berlin; UTC by default. A pool's annotation fleet.yurtmanager.io/time-zone goes first.
    pub time_zone: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// How many workloads follow the policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_workloads: Option<i32>,
    /// At most 100 of them, those that need attention first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workloads: Vec<WorkloadStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

/// Where one workload's rollout stands. Each of its pools is in exactly one count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadStatus {
    pub kind: String,
    pub name: String,
    pub revision: String,
    pub last_good_revision: String,
    pub state: State,
    /// The wave that it has reached; absent once complete.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub wave: String,
    pub updated: i32,
    pub updating: i32,
    pub waiting: i32,
    pub offline: i32,
    pub failed: i32,
    /// The pools whose pod template was edited by hand.
    pub drifted: i32,
    /// The pods of a DaemonSet that Kubernetes recreated from the new template before their wave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recreated_early: Option<i32>,
    /// One word for what it is doing or waiting for.
    pub reason: String,
    pub message: String,
}

// What every kind of workload reports of its rollout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutFields {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<WorkloadStatus>,
    /// For the manager: what it must still know if the rollout's record is lost, or replaced by an older one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout_checkpoint: Option<String>,
}

// Ordered by how much each needs a person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub enum State {
    Halted,
    RolledBack,
    Blocked,
    Waiting,
    #[default]
    Progressing,
    Complete,
}

impl State {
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
