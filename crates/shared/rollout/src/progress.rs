//! What a rollout remembers. How it is stored is in [`crate::record`].

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use yurt_api::Uid;

use crate::{
    Digest, SiteContent,
    clock::{Millis, RolloutClock},
};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What is known of the workload as a whole. Its size does not depend on the fleet's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RolloutProgress {
    pub(crate) checkpoint: RolloutCheckpoint,
    /// The number of the present rollout. It grows when a site is to get other content, and with each retry.
    pub(crate) rollout: u64,
    pub(crate) started: Option<Timestamp>,
    /// The waves that the present rollout has passed.
    pub(crate) passed: BTreeSet<String>,
    pub(crate) clock: RolloutClock,
}

/// The part of the progress that cannot be worked out again from the cluster. The workload itself carries a copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RolloutCheckpoint {
    /// The workload that it was written for.
    pub(crate) owner: Uid,
    /// Grows with each change of the progress, so that a record which was restored from an older copy can be
    /// recognized.
    pub(crate) serial: i64,
    /// The last value of the retry annotation.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) attempt: Digest,
    /// The last revision that passed every wave, or was seen to be available where no change was under way.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) last_good: Option<SmolStr>,
    /// Some of the sites' last good contents; all of them, unless the sites differ a lot.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) good_contents: BTreeSet<Digest>,
    /// Some of the changes that sites have, or are being given, and that have not passed every wave. Without them, a
    /// site on a change that was withdrawn or overtaken would look like one that has missed a rollout.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unfinished_contents: BTreeSet<Digest>,
    /// Since the last retry, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) failures: Vec<ChangeFailure>,
}

/// A site at which a change failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ChangeFailure {
    pub(crate) site: SmolStr,
    pub(crate) wave: String,
    pub(crate) content: Digest,
    pub(crate) images: Digest,
    pub(crate) spec_digest: Digest,
    pub(crate) cause: String,
    pub(crate) at: Option<Timestamp>,
}

/// What is known of one site.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SiteProgress {
    /// What it goes back to, and catches up with.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) last_good: Option<SiteContent>,
    /// Its desired content, and the rollout in which it became that.
    pub(crate) desired: Digest,
    pub(crate) rollout: u64,
    #[serde(rename = "verdict", skip_serializing_if = "is_default")]
    pub(crate) change_state: ChangeState,
    /// It was given a change that has not passed every wave, and has not been ready on its last good content since.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) ahead: bool,
    /// Its pool has begun, and it waits for the workload's own budget. The pool keeps its share of the wave's meanwhile.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) queued: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) update: Option<TargetUpdate>,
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

/// One site on its way to some content. It is stored before the site is touched.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) struct TargetUpdate {
    pub(crate) content: Digest,
    pub(crate) purpose: UpdatePurpose,
    pub(crate) phase: UpdatePhase,
    /// When the phase began.
    pub(crate) since: Millis,
    /// The earlier spells of being unavailable. They count towards the deadline, or a flapping site would never fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) spent: Millis,
    /// It has been available through its soak.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) soaked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) enum UpdatePurpose {
    /// It tries a change in its wave.
    Wave,
    /// It tries a change that no earlier wave has proved, ahead of the rest of its own.
    Canary,
    /// It missed a rollout that has completed.
    CatchUp,
    /// It is new, or goes back. Nothing waits for it.
    Immediate,
}

impl UpdatePurpose {
    /// Whether a failure of this site counts as a failure of the change.
    pub(crate) fn tries_a_change(self) -> bool {
        matches!(self, Self::Wave | Self::Canary)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) enum UpdatePhase {
    /// The deadline runs.
    Unavailable,
    /// The soak runs.
    Available,
    /// Neither runs.
    NoEvidence,
}

impl TargetUpdate {
    pub(crate) fn new(content: &Digest, purpose: UpdatePurpose, now: RolloutClock) -> Self {
        let (content, phase) = (content.clone(), UpdatePhase::Unavailable);
        Self { content, purpose, phase, since: now.reading, spent: 0, soaked: false }
    }

    pub(crate) fn enter(&mut self, phase: UpdatePhase, now: RolloutClock) {
        // A crash may have kept this write and lost the clock's.
        self.since = self.since.min(now.reading);
        if phase != self.phase {
            let spell = if self.phase == UpdatePhase::Unavailable { now.reading.saturating_sub(self.since) } else { 0 };
            (self.phase, self.since, self.spent) = (phase, now.reading, self.spent.saturating_add(spell));
        }
    }
}
