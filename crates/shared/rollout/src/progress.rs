//! What a rollout remembers. How it is stored is in [`crate::record`].

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use yurt_api::Uid;

use crate::{
    Digest, ReadyPods, SiteContent,
    clock::{Millis, RolloutClock},
    history::HistoryEntry,
};

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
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
    /// The number of the last rollout that passed every wave.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) completed: Option<u64>,
    /// The waves that the present rollout has passed.
    pub(crate) passed: BTreeSet<String>,
    pub(crate) clock: RolloutClock,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) consents: RolloutConsents,
    /// Who has paused the workload, and why.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) paused_by: Option<String>,
    /// The pauses and pins that have been lifted and do not say so yet, each with who lifted it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) lifted: BTreeMap<Uid, String>,
    /// Oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) history: Vec<HistoryEntry>,
}

/// What people have allowed the present rollout. The next one starts without it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct RolloutConsents {
    /// The waves that may start.
    pub(crate) approved: BTreeSet<String>,
    /// The waves that wait for no soak, reading or proof.
    pub(crate) promoted: BTreeSet<String>,
    /// No wave waits for a soak, window, freeze or approval.
    pub(crate) urgent: bool,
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
    /// Grows with each rollout, retry and undo. It makes the rollout's ID differ from every earlier one.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) sequence: u64,
    /// The last value of the retry annotation.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) attempt: Digest,
    /// The last revision that passed every wave, or was seen to be available where no change was under way.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) last_good: Option<SmolStr>,
    /// The last good revisions before that one, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) earlier_good: Vec<SmolStr>,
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

impl RolloutCheckpoint {
    /// The revisions that were seen to be good, oldest first.
    pub(crate) fn good_revisions(&self) -> impl DoubleEndedIterator<Item = &SmolStr> {
        self.earlier_good.iter().chain(&self.last_good)
    }
}

/// A site at which a change failed, or one of those from which a person called it back.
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
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) recall: Option<Recall>,
}

/// How a person called a change back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) enum Recall {
    Abort,
    Undo,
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

/// One site on its way to some content. It is stored before the site is touched.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TargetUpdate {
    pub(crate) content: Digest,
    pub(crate) purpose: UpdatePurpose,
    pub(crate) phase: UpdatePhase,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) write: UpdateWrite,
    /// When the phase began.
    pub(crate) since: Millis,
    /// The earlier spells of being unavailable. They count towards the deadline, or a flapping site would never fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) spent: Millis,
    /// It has been available through its soak.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) soaked: bool,
    /// A site that lacked a ready pod before cannot fail the change, and one that had none cannot prove it either.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) ready_before: ReadyPods,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) checks: Option<Box<CheckProgress>>,
}

/// Whether an update has reached its site. A long queue, a crash or a pause can come between the record and the write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) enum UpdateWrite {
    /// It follows the record at once, as it usually does, so nothing need be stored.
    #[default]
    Prompt,
    /// It has yet to be sent, and no deadline runs.
    Pending,
    /// It was tried. This is final, so a deadline starts late at most once.
    Sent,
}

/// What the policy's checks have found at one site.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CheckProgress {
    /// Only readings taken after this count. `None` while the site is not judged.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) ready_at: Option<Timestamp>,
    /// For a node, its pool.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) pool: Option<SmolStr>,
    /// By [`crate::ParsedCheck::digest`].
    pub(crate) results: BTreeMap<Digest, CheckResult>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CheckResult {
    /// The latest reading since the site turned ready has passed. A lack of data after its soak does not end that.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) passed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) failures: u32,
    /// When the last failed reading was taken, so that it counts once.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) last_failure: Option<Timestamp>,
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
        Self {
            content,
            purpose,
            phase,
            write: UpdateWrite::Prompt,
            since: now.reading,
            spent: 0,
            soaked: false,
            ready_before: ReadyPods::All,
            checks: None,
        }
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
