//! How a workload says that the API server refuses its record. The record, which says everything else, cannot.

use yurt_api::rolloutpolicy::{State, WorkloadStatus};

use crate::reasons;

/// `status`, blocked by a refusal.
pub fn status(message: &str, status: WorkloadStatus) -> WorkloadStatus {
    WorkloadStatus {
        state: State::Blocked,
        reason: reasons::RECORD_REFUSED.to_string(),
        message: message.into(),
        ..status
    }
}
