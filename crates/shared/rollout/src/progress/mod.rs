//! What a rollout remembers. How it is stored is in [`crate::record`].

mod site;
mod update;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use yurt_api::Uid;

pub(crate) use self::{
    site::{ChangeState, ImagePull, SitePin, SiteProgress, ToleratedFailure},
    update::{CheckProgress, TargetUpdate, UpdatePhase, UpdatePurpose, UpdateWrite},
};
use crate::{Digest, clock::RolloutClock, history::HistoryEntry};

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
    /// A pool whose content has changed since the last good revision passed, with no new revision.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) changed_pool: Option<SmolStr>,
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
