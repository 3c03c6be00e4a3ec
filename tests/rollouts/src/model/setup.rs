//! What one run starts with. Each part of a policy is left out of some runs, so that it cannot hide the others.

use fastrand::Rng;
use serde_json::json;

use super::{SOAKS, STORES, WAVES, pool_named};
use crate::fleet::{DEADLINE, DesiredSpec, SimulatedFleet, TICK, WorkloadKind};

pub(super) const MAX_PULLING: usize = 2;
pub(super) const PULL_DEADLINE: u64 = 10 * TICK;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RunSetup {
    pub(super) first_image: &'static str,
    pub(super) max_unavailable: &'static str,
    pub(super) rolls_back: bool,
    /// This and the next two are for the stores.
    pub(super) needs_approval: bool,
    pub(super) max_failed_pools: usize,
    pub(super) deadline: u64,
    pub(super) check: Option<CheckSetup>,
    pub(super) pulls_ahead: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CheckSetup {
    /// Otherwise one value judges the whole wave.
    pub(super) by_pool: bool,
    pub(super) failure_limit: u32,
}

impl RunSetup {
    pub(super) fn choose(random: &mut Rng) -> Self {
        Self {
            first_image: if random.u8(..8) == 0 { "broken:first" } else { "app:first" },
            max_unavailable: if random.bool() { "100%" } else { "2" },
            rolls_back: random.bool(),
            needs_approval: random.bool(),
            max_failed_pools: random.usize(..2),
            deadline: if random.bool() { DEADLINE } else { DEADLINE + 5 * TICK },
            check: random.bool().then(|| CheckSetup { by_pool: random.u8(..3) > 0, failure_limit: random.u32(..3) }),
            pulls_ahead: random.bool(),
        }
    }

    pub(super) fn deadline_in(&self, wave: usize) -> u64 {
        if wave == STORES { self.deadline } else { DEADLINE }
    }

    pub(super) fn tolerance_in(&self, wave: usize) -> usize {
        if wave == STORES { self.max_failed_pools } else { 0 }
    }

    pub(super) fn install(&self, workload: WorkloadKind) -> SimulatedFleet {
        let spec = DesiredSpec { max_unavailable: self.max_unavailable, ..DesiredSpec::of(self.first_image) };
        let mut fleet = SimulatedFleet::new(workload, spec);
        let seconds = |seconds: u64| format!("{seconds}s");
        let canary = json!({"name": WAVES[0], "pools": ["lab", "lab2"], "soak": seconds(SOAKS[0])});
        let stores = json!({
            "name": WAVES[STORES],
            "nodepoolSelector": {"matchLabels": {"tier": "store"}},
            "soak": seconds(SOAKS[STORES]),
            "maxConcurrentPools": 1,
            "approval": if self.needs_approval { "Manual" } else { "Automatic" },
            "maxFailedPools": self.max_failed_pools,
            "progressDeadline": seconds(self.deadline),
        });
        fleet.edit_policy(&json!({
            "waves": [canary, stores],
            "onFailure": if self.rolls_back { "Rollback" } else { "Halt" },
            "prePull": self.pulls_ahead.then(|| json!({"maxConcurrentPools": MAX_PULLING, "deadline": seconds(PULL_DEADLINE)})),
        }));
        if let Some(CheckSetup { by_pool, failure_limit }) = self.check {
            fleet.set_check(&json!({"poolLabel": if by_pool { "pool" } else { "" }, "failureLimit": failure_limit}));
        }
        fleet.install(["lab", "shop", "shop2", "depot"].map(|name| (name, pool_named(name))));
        fleet
    }
}
