//! Judges the manager by the rules of `docs/how-to/rollouts.md`, from its own account of what ran where and for how long.
//!
//! It does not predict the manager's next write. It knows what would justify one, and objects when nothing does.

mod history;
mod status;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use self::history::History;
use super::step::Step;
use crate::fleet::{Content, Fleet, state_in};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rule {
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

pub(super) struct Breach {
    pub(super) step: usize,
    pub(super) what: String,
}

/// What the operator has put in the way of every update.
#[derive(Default)]
pub(super) struct Holds {
    pub(super) paused: bool,
    pub(super) window_closed: bool,
    pub(super) policy_missing: bool,
}

/// The images that a spec names: in its template, and for `channel=next`.
type Release = BTreeSet<String>;

#[derive(Default)]
pub(super) struct Checker {
    pub(super) holds: Holds,
    history: History,
    /// By the name that the status gave each when it was the spec.
    releases: BTreeMap<String, Release>,
    /// What the status calls last good. Each change of it is checked.
    last_good: Release,
    /// What may have passed every wave while a failure held other sites, and so be last good for some.
    good_beside_failure: Release,
    /// What halted a rollout since the last retry, and the sites at one of which it did.
    failed: BTreeMap<Content, BTreeSet<String>>,
    /// The step changes nothing but what the manager remembers.
    is_forgetting: bool,
    step: usize,
    /// The seconds for which nothing but time has happened.
    undisturbed: u64,
    pub(super) breaches: BTreeMap<Rule, Breach>,
    pub(super) states: BTreeSet<String>,
}

impl Checker {
    /// For a fleet whose workload has just been created.
    pub(super) fn new(fleet: &mut Fleet) -> Self {
        let mut checker = Self { history: History::installed(&fleet.spec.image), ..Self::default() };
        checker.check(fleet, 0);
        checker
    }

    /// Takes note of what is about to be done.
    pub(super) fn begin(&mut self, number: usize, step: &Step) {
        self.step = number;
        self.is_forgetting = matches!(
            step,
            Step::RestartManager
                | Step::RestoreRecords
                | Step::CopyInRecords
                | Step::LoseRecords
                | Step::LoseOneRecord(_)
        );
        match step {
            Step::Run(_) => return,
            Step::Paused(paused) => self.holds.paused = *paused,
            Step::WindowOpen(open) => self.holds.window_closed = !open,
            Step::PolicyMisspelt(wrong) => self.holds.policy_missing = *wrong,
            Step::Retry => self.failed.clear(),
            Step::SetImageByHand(pool) | Step::RolloutUndo(pool) => self.history.note_hand_edit(pool),
            _ => {}
        }
        self.undisturbed = 0;
    }

    /// Judges all that the manager has done and said since the last call, in which it has seen `seconds` pass.
    pub(super) fn check(&mut self, fleet: &mut Fleet, seconds: u64) {
        let writes: Vec<_> = fleet.writes.drain(..).map(|write| self.history.without_hand_edit(write)).collect();
        let (sites, rollout) = (fleet.sites(), fleet.rollout());
        self.states.insert(state_in(&rollout));
        self.undisturbed += seconds;
        self.history.pass_time(seconds);
        self.history.note_desires(fleet, &sites);
        self.history.note_excuses(fleet, &sites);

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

    pub(super) fn breach(&mut self, rule: Rule, what: impl std::fmt::Display) {
        self.breaches.entry(rule).or_insert_with(|| Breach { step: self.step, what: what.to_string() });
    }
}
