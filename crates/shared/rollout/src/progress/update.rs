//! What a rollout remembers of one site's update, from before its write to the end of its soak.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::is_default;
use crate::{
    Digest, ReadyPods,
    clock::{Millis, RolloutClock},
};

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
    /// A site that lacked a ready pod before cannot fail the change by its deadline. One that had none cannot fail or
    /// prove it at all.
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
    /// It has yet to be sent, or its pool is leaving. No deadline or soak runs.
    Pending,
    /// It was tried. No later delay of the write starts the deadline again.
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
    /// Its content has turned out to be good, so the site is only catching up with that.
    pub(crate) fn end_trial(&mut self) {
        (self.purpose, self.checks) = (UpdatePurpose::CatchUp, None);
    }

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
