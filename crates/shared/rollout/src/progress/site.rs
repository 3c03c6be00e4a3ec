//! What a rollout remembers of each site.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use yurt_api::Uid;

use super::{TargetUpdate, is_default};
use crate::{Digest, ReadyPods, SiteContent, clock::Millis};

/// What is known of one site.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "any may hold with any other")]
pub(crate) struct SiteProgress {
    /// What it goes back to, and catches up with.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) last_good: Option<SiteContent>,
    /// What it last had of a few earlier good revisions, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) earlier_good: Vec<SiteContent>,
    /// A later revision than that of its last good content has passed every wave.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) outdated: bool,
    /// What it was to get when a rollout last completed, if that is not its last good content and needs no further trial.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) cleared: Option<Digest>,
    /// Its desired content, and the rollout in which it became that.
    pub(crate) desired: Digest,
    pub(crate) rollout: u64,
    #[serde(rename = "verdict", skip_serializing_if = "is_default")]
    pub(crate) change_state: ChangeState,
    /// It was given a change that has not passed every wave, and has not been ready on its last good content since.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) ahead: bool,
    /// How ready it was before an update, if it has not been available since. No later change is to blame for that.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unready: ReadyPods,
    /// Its pool has begun, and it waits for the workload's own budget. The pool keeps its share of the wave's meanwhile.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) queued: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) update: Option<TargetUpdate>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) tolerated: Option<Box<ToleratedFailure>>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) pin: Option<Box<SitePin>>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) pull: Option<ImagePull>,
    /// Its pool is no longer chosen, and someone has approved the removal of its workload.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) removal_approved: bool,
}

impl SiteProgress {
    /// Whether the site has a failure or a deadline of its own, apart from the change's.
    pub(crate) fn is_behind(&self) -> bool {
        self.tolerated.is_some()
            || self.update.as_ref().is_some_and(|update| !update.purpose.tries_a_change())
            || self.pull.as_ref().is_some_and(|pull| pull.since.is_some())
    }
}

/// The site's desired content has failed there, and the rollout goes on without it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ToleratedFailure {
    /// The target that failed: this one, or another node of its pool.
    pub(crate) site: SmolStr,
    pub(crate) cause: String,
    pub(crate) at: Timestamp,
    /// A site that was unready before its update does not count towards `maxFailedPools`.
    pub(crate) ready_before: ReadyPods,
    /// A check failed it, so turning ready is no recovery.
    pub(crate) by_check: bool,
    /// The change has passed every wave elsewhere.
    pub(crate) settled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct SitePin {
    /// The RolloutAction.
    pub(crate) action: Uid,
    /// Who pinned it, why, and until when.
    pub(crate) summary: String,
    /// What it gets if it loses its workload.
    pub(crate) content: Option<SiteContent>,
    /// The action names a revision, so the site goes to that content at once.
    pub(crate) moves: bool,
}

/// A site's pre-pull, from its start until the site runs those images.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) struct ImagePull {
    pub(crate) images: Digest,
    /// When its deadline began to run. `None` while the site has the images or is offline.
    pub(crate) since: Option<Millis>,
}

/// What is known of a site's desired content, while that is not its last good one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) enum ChangeState {
    /// It must go through the waves.
    #[default]
    Untried,
    /// It need not go through the waves, because it is the site's first content or its rollout completed while the site
    /// was offline.
    Cleared,
    /// It is the change that failed, there or elsewhere.
    Failed,
}
