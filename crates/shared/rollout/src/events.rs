//! The Events that a change of a rollout's status deserves.

use yurt_api::rolloutpolicy::{State, WorkloadStatus};

/// The reason and the message, if there is news.
pub(crate) fn news(before: Option<&WorkloadStatus>, now: &WorkloadStatus) -> Option<(&'static str, String)> {
    let WorkloadStatus { revision, wave, message, .. } = now;
    let same_cause = before.is_some_and(|before| (before.state, &before.reason) == (now.state, &now.reason));
    let same_wave = before.is_none_or(|before| before.wave == *wave);
    let has_advanced = before.is_some_and(|before| !before.wave.is_empty() && !before.state.needs_attention());
    match now.state {
        State::Complete if has_advanced => {
            Some(("RolloutComplete", format!("every pool that is online runs revision {revision}")))
        }
        State::Complete => None,
        State::Progressing if wave.is_empty() || (same_wave && has_advanced) => None,
        State::Progressing => Some(("WaveStarted", format!("revision {revision} has reached wave {wave}"))),
        _ if same_cause => None,
        State::Waiting => Some(("RolloutWaiting", message.clone())),
        State::Blocked => Some(("RolloutBlocked", message.clone())),
        State::Halted => Some(("RolloutHalted", message.clone())),
        State::RolledBack => Some(("RolledBack", message.clone())),
    }
}
