//! What an operator asks of a rollout.

use fastrand::Rng;
use serde_json::{Value, json};
use yurt_api::json::{items, text};

use super::{ModelRun, POOLS, STORES, WAVES};
use crate::fleet::TICK;

/// A `&str` is a pool. The revision 0 is the spec's, good or not. 1 is the last good one, and 2 the one before.
#[derive(Clone, Copy, Debug)]
pub(super) enum ModelVerb {
    Approve { wave: usize },
    ApproveRemovals,
    Promote { wave: usize },
    PromoteFull,
    Pause,
    Resume,
    Abort,
    Undo { to: Option<usize> },
    Retry(Option<&'static str>),
    Pin { pool: &'static str, to: Option<usize>, seconds: Option<u64> },
    Unpin(&'static str),
}

impl ModelVerb {
    /// Any verb, whether or not it makes sense now.
    pub(super) fn any(random: &mut Rng) -> Option<Self> {
        let (pool, wave, to) = (random.choice(POOLS)?, random.usize(..WAVES.len()), random.usize(..3));
        let to = random.bool().then_some(to);
        Some(match random.u8(..14) {
            0 => Self::Approve { wave },
            1 => Self::ApproveRemovals,
            2 => Self::Promote { wave },
            3 => Self::PromoteFull,
            4 => Self::Pause,
            5 => Self::Resume,
            6 => Self::Abort,
            7..9 => Self::Undo { to },
            9 => Self::Retry(random.bool().then_some(pool)),
            10..13 => Self::Pin { pool, to, seconds: random.bool().then(|| TICK * random.u64(1..20)) },
            _ => Self::Unpin(pool),
        })
    }

    /// One that the status gives a cause for.
    pub(super) fn fitting(run: &ModelRun, random: &mut Rng) -> Option<Self> {
        let rollout = run.fleet.rollout();
        let promote = WAVES.iter().position(|wave| rollout["wave"] == *wave).map(|wave| Self::Promote { wave });
        let failed = POOLS.into_iter().filter(|pool| items(&rollout["failedPools"]).contains(&json!(pool)));
        let mut verbs: Vec<_> = failed.map(|pool| Self::Retry(Some(pool))).collect();
        verbs.extend(run.checker.actions.pinned_pools().first().map(|pool| Self::Unpin(pool)));
        match text(&rollout["reason"]) {
            "Complete" if run.good_revisions.len() > 1 => {
                let pin =
                    Self::Pin { pool: random.choice(POOLS)?, to: Some(2), seconds: random.bool().then_some(9 * TICK) };
                verbs.extend([pin, Self::Undo { to: None }, Self::Undo { to: Some(2) }]);
            }
            "Complete" => {}
            "AwaitingApproval" => verbs.extend([Self::Approve { wave: STORES }, Self::PromoteFull, Self::Abort]),
            "TooManyRemovals" => verbs.push(Self::ApproveRemovals),
            "OutsideWindow" | "Frozen" | "Paused" => verbs.extend([Self::PromoteFull, Self::Abort]),
            "Aborted" | "Undone" => verbs.push(Self::Retry(None)),
            "Failed" | "RollingBack" => verbs.extend([Self::Retry(None), Self::Abort]),
            _ => {
                let pin = Self::Pin { pool: "lab", to: Some(1), seconds: Some(9 * TICK) };
                verbs.extend(promote.into_iter().chain([Self::Abort, pin]));
            }
        }
        random.choice(verbs)
    }

    pub(super) fn to_spec(self, run: &ModelRun) -> Value {
        let own = text(&run.checker.rollout["revision"]).to_owned();
        let revision = |age: Option<usize>| [&own].into_iter().chain(run.good_revisions.iter().rev()).nth(age?);
        let mut spec = match self {
            Self::Approve { wave } => json!({"action": "Approve", "wave": WAVES[wave]}),
            Self::ApproveRemovals => json!({"action": "Approve", "removals": true}),
            Self::Promote { wave } => json!({"action": "Promote", "wave": WAVES[wave]}),
            Self::PromoteFull => json!({"action": "Promote", "full": true}),
            Self::Pause => json!({"action": "Pause"}),
            Self::Resume => json!({"action": "Resume"}),
            Self::Abort => json!({"action": "Abort"}),
            Self::Undo { to } => json!({"action": "Undo", "revision": revision(to)}),
            Self::Retry(pool) => json!({"action": "Retry", "pool": pool}),
            Self::Pin { pool, to, seconds } => {
                let until = seconds.map(|seconds| run.fleet.time_in(seconds));
                json!({"action": "Pin", "pool": pool, "revision": revision(to), "until": until})
            }
            Self::Unpin(pool) => json!({"action": "Unpin", "pool": pool}),
        };
        spec.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        spec
    }
}
