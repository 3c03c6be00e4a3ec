//! Where one site stands in a rollout. It is worked out on request and never stored, so it may list any fleet.

use jiff::Timestamp;
use serde::Serialize;

use crate::Reason;

/// One pool's workload, or one node's pod.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SiteStatus {
    /// Empty for a node in no pool.
    pub pool: String,
    /// For a DaemonSet or a static set.
    pub node: Option<String>,
    /// Empty without a policy.
    pub wave: String,
    pub state: SiteState,
    /// When it entered that state, if the rollout knows.
    pub since: Option<Timestamp>,
    /// `None` if there is nothing to explain.
    pub reason: Option<Reason>,
    pub message: String,
    /// The name of its Deployment or StatefulSet, if it has one.
    pub workload: Option<String>,
    /// The images in that workload's live template.
    pub images: Vec<String>,
}

/// Ordered by how much each needs a person. A pool stands where the first of its nodes does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SiteState {
    Failed,
    /// Its pod template was edited by hand.
    Drifted,
    Updating,
    /// A hold keeps it from being updated, or its workload from being removed.
    #[default]
    Waiting,
    /// It had been updated, and its pods are not available now.
    Unready,
    Soaking,
    /// A RolloutAction keeps it out of the rollout.
    Pinned,
    Updated,
    /// It is offline, and does not run the spec.
    Offline,
}

impl SiteState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Drifted => "drifted",
            Self::Updating => "updating",
            Self::Waiting => "waiting",
            Self::Unready => "unready",
            Self::Soaking => "soaking",
            Self::Pinned => "pinned",
            Self::Updated => "updated",
            Self::Offline => "offline",
        }
    }
}
