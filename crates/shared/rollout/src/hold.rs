//! Why a site does not move. Each hold has one reason, which status, Events and `plan` all show.

use std::fmt;

use jiff::Timestamp;
use yurt_api::{Reason, keys::ROLLOUT_POLICY, rolloutpolicy::RolloutState};

use crate::reasons;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Hold<'a> {
    PolicyMissing(&'a str),
    PolicyInvalid(&'a str),
    /// No NodePool matches this wave.
    EmptyWave(&'a str),
    /// Its desired content is part of a change that failed.
    ChangeFailure,
    /// The rollout goes on without it, because the change has failed there.
    SiteFailure,
    PolicyPaused,
    /// Who paused the workload, and why.
    Paused(String),
    /// Who pinned it, why, and until when.
    Pinned(String),
    /// Nobody has approved this wave.
    Approval(&'a str),
    /// Its images have yet to arrive, perhaps with a problem that may pass.
    Pulling(Option<String>),
    /// As many pools are pulling as may.
    PullBudget,
    /// Its images cannot be pulled, or have taken too long.
    PullFailed(String),
    /// This check has taken no passing reading since the site turned ready.
    Check(&'a str),
    NoData {
        check: &'a str,
        problem: &'a str,
    },
    Freeze {
        reason: &'a str,
        ends: Timestamp,
    },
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
            Self::ChangeFailure | Self::SiteFailure | Self::FailedCatchUp(_) => reasons::FAILED,
            Self::PolicyPaused | Self::Paused(_) => reasons::PAUSED,
            Self::Pinned(_) => reasons::PINNED,
            Self::Approval(_) => reasons::AWAITING_APPROVAL,
            Self::Pulling(_) | Self::PullBudget => reasons::PULLING,
            Self::PullFailed(_) => reasons::PULL_FAILED,
            Self::Check(_) => reasons::CHECKING,
            Self::NoData { .. } => reasons::NO_DATA,
            Self::Freeze { .. } => reasons::FROZEN,
            Self::EarlierWave(_) => reasons::EARLIER_WAVE,
            Self::Offline => reasons::OFFLINE,
            Self::Canary(_) => reasons::CANARY,
            Self::WaveBudget | Self::OwnBudget => reasons::NO_BUDGET,
            Self::Window(_) => reasons::OUTSIDE_WINDOW,
            Self::InvalidTimeZone(_) => reasons::INVALID_TIME_ZONE,
            Self::TooManyRemovals { .. } => reasons::TOO_MANY_REMOVALS,
        }
    }

    /// When it ends by itself, if it is a window's or a freeze's.
    pub(crate) fn opening(&self) -> Option<Timestamp> {
        if let Self::Window(opening) | Self::Freeze { ends: opening, .. } = self { Some(*opening) } else { None }
    }

    /// The state of a rollout that waits for this.
    pub(crate) fn state(&self) -> RolloutState {
        match self {
            Self::ChangeFailure | Self::SiteFailure | Self::FailedCatchUp(_) => RolloutState::Halted,
            Self::PolicyMissing(_)
            | Self::PolicyInvalid(_)
            | Self::EmptyWave(_)
            | Self::InvalidTimeZone(_)
            | Self::PullFailed(_)
            | Self::TooManyRemovals { .. } => RolloutState::Blocked,
            Self::PolicyPaused
            | Self::Paused(_)
            | Self::Pinned(_)
            | Self::Approval(_)
            | Self::NoData { .. }
            | Self::Freeze { .. }
            | Self::Offline
            | Self::Window(_)
            | Self::OwnBudget => RolloutState::Waiting,
            Self::EarlierWave(_)
            | Self::Canary(_)
            | Self::WaveBudget
            | Self::Pulling(_)
            | Self::PullBudget
            | Self::Check(_) => RolloutState::Progressing,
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
                f.write_str("this change has failed or was called back; fix the spec, or run `rollout retry`")
            }
            Self::SiteFailure => f.write_str("this change has failed there; to try again, run `rollout retry --pool`"),
            Self::PolicyPaused => f.write_str("the policy is paused"),
            Self::Paused(by) => write!(f, "the workload was paused by {by}; to go on, run `rollout resume`"),
            Self::Pinned(by) => write!(f, "it was pinned by {by}"),
            Self::Approval(wave) => write!(f, "wave {wave} needs approval; run `rollout approve --wave {wave}`"),
            Self::Pulling(None) => f.write_str("its new images are being pulled"),
            Self::Pulling(Some(trouble)) => write!(f, "its new images are being pulled: {trouble}"),
            Self::PullBudget => f.write_str("as many pools are pulling images as prePull.maxConcurrentPools allows"),
            Self::PullFailed(cause) => write!(f, "it is left as it is, because {cause}"),
            Self::Check(check) => write!(f, "it needs a passing reading of check {check}"),
            Self::NoData { check, problem } => write!(f, "check {check} has no data: {problem}"),
            Self::Freeze { reason: "", ends } => write!(f, "a freeze lasts until {ends}"),
            Self::Freeze { reason, ends } => write!(f, "a freeze lasts until {ends} ({reason})"),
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
                 correct the choice of pools, run `rollout approve --removals`, or raise its maxRemovedPools"
            ),
        }
    }
}
