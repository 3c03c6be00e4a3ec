//! What happened to a workload's last revisions, and who did what.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yurt_api::Uid;

/// One attempt to release one revision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HistoryEntry {
    pub revision: String,
    pub images: Vec<String>,
    /// The workload's annotation `kubernetes.io/change-cause`.
    pub change_cause: String,
    /// `None` if it began before the workload named a policy.
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    pub outcome: RolloutOutcome,
    /// Oldest first.
    pub actions: Vec<AppliedAction>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum RolloutOutcome {
    #[default]
    InProgress,
    Complete,
    /// The spec changed again before it ended.
    Superseded,
    Failed,
    RolledBack,
    Aborted,
    Undone,
}

/// A RolloutAction that took effect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct AppliedAction {
    pub name: String,
    pub uid: Uid,
    /// The rollout ID that it named.
    pub rollout: String,
    /// As the command spells it, such as `approve --wave eu`.
    pub action: String,
    pub author: String,
    pub reason: String,
    pub at: Timestamp,
    /// What it did, if it happened once.
    pub effect: String,
}
