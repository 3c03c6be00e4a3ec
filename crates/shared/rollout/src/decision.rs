//! What a rollout tells a controller.

use std::collections::BTreeSet;

use smol_str::SmolStr;
use yurt_api::{
    condition::Readiness,
    rolloutpolicy::{RolloutFields, WorkloadStatus},
};

use crate::SiteContent;

#[derive(Debug)]
pub struct RolloutDecision {
    /// What to write now. A move is repeated until the target has that content.
    pub moves: Vec<TargetMove>,
    /// The positions in [`crate::RolloutWorkload::leaving`] of the pools that lose their workload now.
    pub removals: Vec<usize>,
    /// The positions of the targets that are to have pods which pull their desired images. Any other such pod is to go.
    pub pulls: Vec<usize>,
    /// The positions of the targets that a failure, an abort, an undo or a pin keeps from their desired content. A write of
    /// it that can still be taken back is to be.
    pub stopped: Vec<usize>,
    /// `None` if no policy, failure, pause or pin governs the workload, so that every site gets the spec.
    pub retained: Option<RetainedRevisions>,
    pub status: WorkloadStatus,
    pub readiness: Readiness,
    /// To be stored on the workload, and handed to the next [`crate::Rollout::of`].
    pub checkpoint: Option<String>,
}

impl RolloutDecision {
    /// For the status of a workload of our own kinds.
    pub fn fields(&self) -> RolloutFields {
        RolloutFields { rollout: Some(self.status.clone()), rollout_checkpoint: self.checkpoint.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetMove {
    /// The position in [`crate::RolloutWorkload::targets`].
    pub target: usize,
    pub content: SiteContent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveDirection {
    Forward,
    /// Away from a change that failed or was withdrawn. The nodes that this change broke must not use up the budget for
    /// it.
    Back,
}

/// The revisions that a rollout may still give to a site.
#[derive(Debug, Default)]
pub struct RetainedRevisions {
    /// These must not be pruned.
    pub revisions: BTreeSet<SmolStr>,
    /// The revision for a node that joins now, if any is known to be fit for it.
    pub for_new_nodes: Option<SmolStr>,
}
