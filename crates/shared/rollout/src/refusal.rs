//! How a workload reports that the API server refuses its record. Every other state is reported through the record
//! itself.

use yurt_api::rolloutpolicy::{RolloutState, WorkloadStatus};

use crate::reasons;

/// `status`, blocked by a refusal.
pub fn status(message: &str, status: WorkloadStatus) -> WorkloadStatus {
    WorkloadStatus {
        state: RolloutState::Blocked,
        reason: reasons::RECORD_REFUSED.to_string(),
        message: message.into(),
        ..status
    }
}
