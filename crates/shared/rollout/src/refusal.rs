//! How a workload says that the API server refuses its record. The record, which says everything else, cannot.

use yurt_api::rolloutpolicy::{State, WorkloadStatus};

/// The reason in `status.rollout`, and of the condition `Stalled`.
pub const REASON: &str = "RecordRefused";
/// An annotation on a DaemonSet, whose status is not ours: the message.
pub const ANNOTATION: &str = "fleet.yurtmanager.io/rollout-refusal";

/// `status`, blocked by a refusal.
pub fn status(message: &str, status: WorkloadStatus) -> WorkloadStatus {
    WorkloadStatus { state: State::Blocked, reason: REASON.into(), message: message.into(), ..status }
}
