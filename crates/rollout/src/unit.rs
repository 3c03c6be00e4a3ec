//! What a controller tells a rollout, and what it is told.

use std::collections::BTreeMap;

use yurt_api::rolloutpolicy::WorkloadStatus;

use crate::Progress;

/// The revision that the workload's spec asks for.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    pub revision: &'a str,
    /// A rollout starts afresh when this changes. It is `revision`, unless some revisions differ only in replicas.
    pub content: &'a str,
    /// Kubernetes builds every new pod from the one present template, so no unit can be sent to an older revision.
    pub one_template: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Ready,
    NotReady,
    /// Its update is known to have failed, for this cause. That need not wait for the deadline.
    Failed(String),
}

/// One pool's workload, or one node's pod.
#[derive(Clone, Debug)]
pub struct Unit<'a> {
    /// Unique within the workload: the pool's or the node's name.
    pub name: &'a str,
    /// Empty for a node in no pool.
    pub pool: &'a str,
    /// The node is Ready, or the pool has a node that is.
    pub online: bool,
    /// What it runs; `None` while it runs nothing.
    pub revision: Option<&'a str>,
    pub health: Health,
    /// It runs the target, and the last good revision is the same for it. So it proves nothing and needs no proof.
    pub unaffected: bool,
}

#[derive(Debug)]
pub struct Decision {
    /// The units to act on now, each with the revision that it is to run. A move is repeated until the unit runs it.
    pub moves: BTreeMap<String, String>,
    pub progress: Progress,
    pub status: WorkloadStatus,
    pub(crate) again_at: Option<jiff::Timestamp>,
}
