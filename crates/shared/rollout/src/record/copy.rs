//! The copy of the checkpoint that a workload carries, for those who may read the workload and not its ConfigMaps.

use yurt_api::{Meta, keys::ROLLOUT_RETRY};

use crate::{planner::attempt_digest, progress::RolloutCheckpoint};

#[derive(Debug, Default)]
pub struct CheckpointCopy(Option<RolloutCheckpoint>);

impl CheckpointCopy {
    /// One that is damaged, or was written for another workload, reads as absent.
    pub fn parse(text: &str, workload: &Meta) -> Self {
        Self(serde_json::from_str(text).ok().filter(|copy: &RolloutCheckpoint| copy.owner == workload.uid))
    }

    /// The revisions that an undo or a pin may name, oldest first.
    pub fn good_revisions(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().flat_map(RolloutCheckpoint::good_revisions).map(AsRef::as_ref)
    }

    /// It is false from when the retry annotation gets a new value until the rollout has noted that.
    pub fn has_seen_retry(&self, workload: &Meta) -> bool {
        let asked = workload.annotations.get(ROLLOUT_RETRY).and_then(attempt_digest);
        self.0.as_ref().zip(asked).is_none_or(|(copy, asked)| copy.attempt == asked)
    }

    /// The ID of the rollout of a DaemonSet whose template has this digest. `None` if it has no record.
    pub fn daemon_set_id(&self, template_digest: &str) -> Option<String> {
        let copy = self.0.as_ref()?;
        Some(crate::planner::rollout_id(copy.sequence, copy.owner, template_digest, Vec::new()))
    }
}
