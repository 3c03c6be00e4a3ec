//! Why a site does not move. Each hold has one reason, which status, Events and `plan` all show.

use std::fmt;

use jiff::Timestamp;
use yurt_api::{
    Reason,
    keys::{ROLLOUT_POLICY, ROLLOUT_RETRY},
    rolloutpolicy::RolloutState,
};

use crate::reasons;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Hold<'a> {
    PolicyMissing(&'a str),
    PolicyInvalid(&'a str),
    /// No NodePool matches this wave.
    EmptyWave(&'a str),
    /// Its desired content is part of a change that failed.
    ChangeFailure,
    Paused,
    /// This wave has not passed.
    EarlierWave(&'a str),
    Offline,
    /// This pool tries the change first.
    Canary(&'a str),
    /// This site has failed to catch up.
    FailedCatchUp(&'a str),
    /// As many pools of its wave are updating as may.
    WaveBudget,
    Window(Timestamp),
    InvalidTimeZone(String),
    /// The workload's own `maxUnavailable`.
    OwnBudget,
    TooManyRemovals {
        due: usize,
        allowed: usize,
    },
}

impl Hold<'_> {
    pub(crate) fn reason(&self) -> Reason {
        match self {
            Self::PolicyMissing(_) => reasons::POLICY_MISSING,
            Self::PolicyInvalid(_) => reasons::POLICY_INVALID,
            Self::EmptyWave(_) => reasons::EMPTY_WAVE,
            Self::ChangeFailure | Self::FailedCatchUp(_) => reasons::FAILED,
            Self::Paused => reasons::PAUSED,
            Self::EarlierWave(_) => reasons::EARLIER_WAVE,
            Self::Offline => reasons::OFFLINE,
            Self::Canary(_) => reasons::CANARY,
            Self::WaveBudget | Self::OwnBudget => reasons::NO_BUDGET,
            Self::Window(_) => reasons::OUTSIDE_WINDOW,
            Self::InvalidTimeZone(_) => reasons::INVALID_TIME_ZONE,
            Self::TooManyRemovals { .. } => reasons::TOO_MANY_REMOVALS,
        }
    }

    /// When it ends by itself, if it is a window's.
    pub(crate) fn opening(&self) -> Option<Timestamp> {
        if let Self::Window(opening) = self { Some(*opening) } else { None }
    }

    /// The state of a rollout that waits for this.
    pub(crate) fn state(&self) -> RolloutState {
        match self {
            Self::ChangeFailure | Self::FailedCatchUp(_) => RolloutState::Halted,
            Self::PolicyMissing(_)
            | Self::PolicyInvalid(_)
            | Self::EmptyWave(_)
            | Self::InvalidTimeZone(_)
            | Self::TooManyRemovals { .. } => RolloutState::Blocked,
            Self::Paused | Self::Offline | Self::Window(_) | Self::OwnBudget => RolloutState::Waiting,
            Self::EarlierWave(_) | Self::Canary(_) | Self::WaveBudget => RolloutState::Progressing,
        }
    }
}

impl fmt::Display for Hold<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PolicyMissing(name) => {
                write!(
                    f,
                    "this namespace has no RolloutPolicy {name:?}; create it, or correct the annotation {ROLLOUT_POLICY}"
                )
            }
            Self::PolicyInvalid(fault) => f.write_str(fault),
            Self::EmptyWave(wave) => {
                write!(f, "no NodePool matches wave {wave}; correct its pools or selector, or give it optional: true")
            }
            Self::ChangeFailure => {
                write!(f, "this change has failed; fix the spec, or change the annotation {ROLLOUT_RETRY}")
            }
            Self::Paused => f.write_str("the policy is paused"),
            Self::EarlierWave(wave) => write!(f, "wave {wave} has not passed yet"),
            Self::Offline => f.write_str("it is offline, and is updated when it returns"),
            Self::Canary(pool) => write!(f, "no earlier wave has proved this change, so pool {pool} tries it first"),
            Self::FailedCatchUp(site) => write!(f, "{site} has failed to catch up, and must recover first"),
            Self::WaveBudget => f.write_str("as many pools of its wave are updating as maxConcurrentPools allows"),
            Self::Window(opening) => write!(f, "the next window opens at {opening}"),
            Self::InvalidTimeZone(fault) => f.write_str(fault),
            Self::OwnBudget => f.write_str("the workload's own budget allows no further update"),
            Self::TooManyRemovals { due, allowed } => write!(
                f,
                "{due} workloads are due to be removed, and the policy allows {allowed}; \
                 correct the choice of pools, or raise its maxRemovedPools"
            ),
        }
    }
}
