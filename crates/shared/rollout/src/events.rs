//! The Events that a change of a rollout's status deserves.

use yurt_api::{
    Reason,
    rolloutpolicy::{RolloutState, WorkloadStatus},
};

use crate::reasons;

/// The reason and the message, if there is news.
pub(crate) fn event_for_change(before: Option<&WorkloadStatus>, now: &WorkloadStatus) -> Option<(Reason, String)> {
    let WorkloadStatus { revision, wave, message, .. } = now;
    let same_cause = before.is_some_and(|before| (before.state, &before.reason) == (now.state, &now.reason));
    let same_wave = before.is_none_or(|before| before.wave == *wave);
    let has_advanced = before.is_some_and(|before| !before.wave.is_empty() && !before.state.needs_attention());
    match now.state {
        RolloutState::Complete if has_advanced => {
            Some((reasons::ROLLOUT_COMPLETE, format!("every pool that is online runs revision {revision}")))
        }
        RolloutState::Complete => None,
        RolloutState::Progressing if wave.is_empty() || (same_wave && has_advanced) => None,
        RolloutState::Progressing => {
            Some((reasons::WAVE_STARTED, format!("revision {revision} has reached wave {wave}")))
        }
        _ if same_cause => None,
        RolloutState::Waiting => Some((reasons::ROLLOUT_WAITING, message.clone())),
        RolloutState::Blocked => Some((reasons::ROLLOUT_BLOCKED, message.clone())),
        RolloutState::Halted => Some((reasons::ROLLOUT_HALTED, message.clone())),
        RolloutState::RolledBack => Some((reasons::ROLLED_BACK, message.clone())),
    }
}
