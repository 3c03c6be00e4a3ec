//! What a rollout tells a controller.

use std::collections::BTreeSet;

use smol_str::SmolStr;
use yurt_api::{
    condition::Readiness,
    rolloutpolicy::{RolloutFields, WorkloadStatus},
};

use crate::Content;

#[derive(Debug)]
pub struct Decision {
    /// What to write now. A move is repeated until the target has that content.
    pub moves: Vec<Move>,
    /// The positions in [`crate::Workload::leaving`] of the pools that lose their workload now.
    pub removals: Vec<usize>,
    /// `None` if no rollout governs the workload, so that every site gets the spec.
    pub retained: Option<Retained>,
    pub status: WorkloadStatus,
    pub readiness: Readiness,
    /// To be stored on the workload, and handed to the next [`crate::Rollout::of`].
    pub checkpoint: Option<String>,
}

impl Decision {
    /// For the status of a workload of our own kinds.
    pub fn fields(&self) -> RolloutFields {
        RolloutFields { rollout: Some(self.status.clone()), rollout_checkpoint: self.checkpoint.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    /// The position in [`crate::Workload::targets`].
    pub target: usize,
    pub content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    /// Away from a change that failed or was withdrawn. The harm that it undoes must not hold it up.
    Back,
}

/// What a rollout may still send a site to.
#[derive(Debug, Default)]
pub struct Retained {
    /// These must not be pruned.
    pub revisions: BTreeSet<SmolStr>,
    /// The revision for a node that joins now, if any is known to be fit for it.
    pub for_new_nodes: Option<SmolStr>,
}
