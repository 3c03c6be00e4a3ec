//! Judges the manager by the rules of `docs/reference/rollout-rules.md`, from its own account of what ran where and for
//! how long.
//!
//! It does not predict the manager's next write. It knows what would justify one, and objects when nothing does.

mod history;
mod status;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use self::history::FleetHistory;
use super::step::ModelStep;
use crate::fleet::{PodContent, SimulatedFleet, state_in};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RolloutRule {
    /// 1. Only evidence passes a wave.
    Evidence,
    /// 2. Whatever changes what a site is given is a change, and obeys the policy.
    Change,
    /// 3. Last good was seen to be good, and is never a guess.
    LastGood,
    /// 4. A failed or withdrawn change goes nowhere, and going back is immediate.
    GoingBack,
    /// 5. Status is something a pipeline can trust.
    Status,
    /// A good release reaches every site in the end.
    Liveness,
}

pub(super) struct RuleViolation {
    pub(super) step: usize,
    pub(super) what: String,
}

/// What the operator has put in the way of every update.
#[derive(Default)]
pub(super) struct OperatorHolds {
    pub(super) paused: bool,
    pub(super) window_closed: bool,
    pub(super) policy_missing: bool,
}

/// The images that a spec names: in its template, and for `channel=next`.
type ReleaseImages = BTreeSet<String>;

#[derive(Default)]
pub(super) struct RuleChecker {
    pub(super) holds: OperatorHolds,
    history: FleetHistory,
    /// By the name that the status gave each when it was the spec.
    releases: BTreeMap<String, ReleaseImages>,
    /// What the status calls last good. Each change of it is checked.
    last_good: ReleaseImages,
    /// What may have passed every wave while a failure held other sites, and so be last good for some.
    good_beside_failure: ReleaseImages,
    /// What halted a rollout since the last retry, and the sites at one of which it did.
    failed: BTreeMap<PodContent, BTreeSet<String>>,
    /// The step changes nothing but what the manager remembers.
    is_forgetting: bool,
    step: usize,
    /// The seconds for which nothing but time has happened.
    undisturbed: u64,
    pub(super) violations: BTreeMap<RolloutRule, RuleViolation>,
    pub(super) states: BTreeSet<String>,
}

impl RuleChecker {
    /// For a fleet whose workload has just been created.
    pub(super) fn new(fleet: &mut SimulatedFleet) -> Self {
        let mut checker = Self { history: FleetHistory::installed(&fleet.spec.image), ..Self::default() };
        checker.check(fleet, 0);
        checker
    }

    /// Takes note of what is about to be done.
    pub(super) fn begin(&mut self, number: usize, step: &ModelStep) {
        self.step = number;
        self.is_forgetting = matches!(
            step,
            ModelStep::RestartManager
                | ModelStep::RestoreRecords
                | ModelStep::CopyInRecords
                | ModelStep::LoseRecords
                | ModelStep::LoseOneRecord(_)
        );
        match step {
            ModelStep::Run(_) => return,
            ModelStep::Paused(paused) => self.holds.paused = *paused,
            ModelStep::WindowOpen(open) => self.holds.window_closed = !open,
            ModelStep::PolicyMisspelt(wrong) => self.holds.policy_missing = *wrong,
            ModelStep::Retry => self.failed.clear(),
            ModelStep::SetImageByHand(pool) | ModelStep::RolloutUndo(pool) => self.history.note_hand_edit(pool),
            _ => {}
        }
        self.undisturbed = 0;
    }

    /// Judges all that the manager has done and said since the last call, in which it has seen `seconds` pass.
    pub(super) fn check(&mut self, fleet: &mut SimulatedFleet, seconds: u64) {
        let writes: Vec<_> = fleet.writes.drain(..).map(|write| self.history.without_hand_edit(write)).collect();
        let (sites, rollout) = (fleet.sites(), fleet.rollout());
        self.states.insert(state_in(&rollout));
        self.undisturbed += seconds;
        self.history.pass_time(seconds);
        self.history.note_desires(fleet, &sites);
        self.history.note_skipped_sites(fleet, &sites);

        let good_before = self.last_good.clone();
        self.check_last_good(fleet, &sites, &rollout);
        self.check_removals(fleet, &sites, &writes);
        for write in &writes {
            self.check_write(fleet, &sites, write, &good_before);
            self.history.note_write(fleet, write);
        }
        self.check_failure(fleet, &sites, &rollout);
        self.history.observe(fleet, &sites, rollout["state"] == "Complete");
        self.check_nothing_is_overdue(fleet, &sites);
        self.check_status(fleet, &sites, &rollout);
    }

    pub(super) fn note_violation(&mut self, rule: RolloutRule, what: impl std::fmt::Display) {
        self.violations.entry(rule).or_insert_with(|| RuleViolation { step: self.step, what: what.to_string() });
    }
}
