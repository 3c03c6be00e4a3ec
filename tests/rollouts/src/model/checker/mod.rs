//! Judges the manager by the rules of `docs/reference/rollout-rules.md`, from its own account of what ran where and for
//! how long.
//!
//! It does not predict the manager's next write. It knows what would justify one, and objects when nothing does.

mod actions;
mod history;
mod pulls;
mod recall;
mod status;
mod tolerance;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use self::{
    actions::{ActionAccount, Consents},
    history::FleetHistory,
    pulls::PullAges,
};
use super::{setup::RunSetup, step::ModelStep};
use crate::{
    fleet::{PodContent, SimulatedFleet, SiteWrite, state_in},
    kubernetes::pool_of,
};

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
    /// No update starts without its approval or its images, and no more pools pull than may.
    Gate,
    /// A rollout goes on without as many failed pools as it may, and no more.
    Tolerance,
    /// What was aborted or undone leaves every site at once, and goes nowhere until a retry.
    Recall,
    /// A pinned site gets nothing but what its pin names.
    Pin,
    /// Every action is answered, changes no spec, and does nothing if it is stale or created again.
    Action,
    /// Nothing is written while nothing happens.
    Quiet,
    /// Every plan succeeds, and none undoes another.
    Settles,
    /// A good release reaches every site in the end.
    Liveness,
}

#[derive(Clone)]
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
    setup: RunSetup,
    pub(super) holds: OperatorHolds,
    pub(super) actions: ActionAccount,
    /// The status when it last looked.
    pub(super) rollout: Value,
    history: FleetHistory,
    pulls: PullAges,
    /// By the name that the status gave each when it was the spec.
    releases: BTreeMap<String, ReleaseImages>,
    /// What the status calls last good. Each change of it is checked.
    last_good: ReleaseImages,
    /// Every revision that the status has called last good.
    good_revisions: BTreeSet<String>,
    /// The images of each revision that an undo went to. A pool that never ran it gets the tweak that its labels choose.
    undone_to: ReleaseImages,
    /// What may have passed every wave while a failure held other sites, and so be last good for some.
    good_beside_failure: ReleaseImages,
    /// What halted a rollout since the last retry, and the sites at one of which it did.
    failed: BTreeMap<PodContent, BTreeSet<String>>,
    /// What was aborted or undone since the last retry.
    recalled: BTreeSet<PodContent>,
    needs_new_id: bool,
    is_restarting: bool,
    /// The step changes nothing but what the manager remembers.
    is_forgetting: bool,
    step: usize,
    /// The seconds for which nothing but time has happened.
    undisturbed: u64,
    pub(super) violations: BTreeMap<RolloutRule, RuleViolation>,
    pub(super) reached: BTreeSet<String>,
}

impl RuleChecker {
    /// For a fleet whose workload has just been created.
    pub(super) fn new(fleet: &mut SimulatedFleet, setup: RunSetup) -> Self {
        let mut checker = Self { history: FleetHistory::installed(&fleet.spec.image), setup, ..Self::default() };
        checker.check(fleet, 0);
        checker
    }

    /// Takes note of what is about to be done.
    pub(super) fn begin(&mut self, number: usize, step: &ModelStep) {
        let loses_records = matches!(
            step,
            ModelStep::RestoreRecords | ModelStep::CopyInRecords | ModelStep::LoseRecords | ModelStep::LoseOneRecord(_)
        );
        (self.step, self.is_restarting) = (number, matches!(step, ModelStep::RestartManager));
        self.is_forgetting = loses_records || self.is_restarting;
        match step {
            ModelStep::Run(_) => return,
            ModelStep::Paused(paused) => self.holds.paused = *paused,
            ModelStep::WindowOpen(open) => self.holds.window_closed = !open,
            ModelStep::PolicyMisspelt(wrong) => self.holds.policy_missing = *wrong,
            ModelStep::Retry => self.note_retry(),
            ModelStep::SetImageByHand(pool) | ModelStep::RolloutUndo(pool) => self.history.note_hand_edit(pool),
            _ if loses_records => self.history.note_lost_record(),
            _ => {}
        }
        self.undisturbed = 0;
    }

    /// Judges all that the manager has done and said since the last call, in which it has seen `seconds` pass.
    pub(super) fn check(&mut self, fleet: &mut SimulatedFleet, seconds: u64) {
        let writes: Vec<_> = fleet.writes.drain(..).map(|write| self.history.without_hand_edit(write)).collect();
        let (all, rollout) = (fleet.sites(), fleet.rollout());
        self.reached.insert(state_in(&rollout));
        self.undisturbed += seconds;
        if let Some(write) = fleet.spec_edits.pop() {
            self.note_violation(RolloutRule::Action, format!("the manager edited a spec: {write}"));
        }
        // A stuck pod is looked for now and then, and so at every start.
        let is_timed = |write: &SiteWrite| matches!(write, SiteWrite::DeletePod { was_ready: false, .. });
        if let Some(write) = writes.iter().find(|write| self.is_restarting && !is_timed(write)) {
            self.note_violation(RolloutRule::Quiet, format!("only a restart brought about {write:?}"));
        }

        let is_pinned = |site: &String| self.actions.pin_of(pool_of(site)).is_some();
        if self.history.sites.keys().all(is_pinned) && self.last_good.is_empty() {
            // Every workload that is not pinned was removed before any was good, so what comes next is a first install again.
            self.history.first_install.clone_from(&fleet.spec.image);
        }
        self.history.pass_time(seconds);
        if self.history.note_desires(fleet, &all) {
            (self.actions.consents, self.needs_new_id) = (Consents::default(), true);
        }
        self.check_actions(fleet, &all, &writes);
        self.check_id(&rollout);
        let (pinned, sites): (Vec<_>, Vec<_>) =
            all.iter().cloned().partition(|site| self.actions.pin_of(site.pool()).is_some());
        self.history.set_aside(&pinned);
        self.history.note_outcomes(&sites, &self.setup, &self.actions.consents);
        self.check_tolerance(fleet, &sites, &rollout);
        self.history.note_skipped_sites(fleet, &sites, &self.actions.consents, &rollout);

        let good_before = self.last_good.clone();
        self.check_last_good(fleet, &sites, &rollout);
        self.check_removals(fleet, &sites, &writes);
        for write in &writes {
            match self.actions.pin_of(pool_of(write.site())).cloned() {
                Some(pin) if fleet.pools.contains_key(pool_of(write.site())) => {
                    self.check_pinned_write(write, &pin.revision);
                }
                _ => self.check_write(fleet, &sites, write, &good_before, &rollout),
            }
            self.history.note_write(fleet, write);
        }
        self.check_failure(fleet, &sites, &rollout);
        self.history.observe(fleet, &all, &pinned, &rollout);
        self.check_nothing_is_overdue(fleet, &all, &rollout);
        self.check_failed_sites(fleet, &all, &rollout);
        self.check_recall(fleet, &all, &rollout);
        self.check_pins(fleet, &all);
        self.check_pulls(fleet, &all, seconds);
        self.check_status(fleet, &sites, &pinned, &rollout);
        self.rollout = rollout;
    }

    fn was_ever_recalled(&self) -> bool {
        self.reached.contains("abort") || self.reached.contains("undo")
    }

    fn is_paused(&self) -> bool {
        self.actions.is_paused() || (self.holds.paused && !self.holds.policy_missing)
    }

    /// Whether the image may be the site's last good one.
    fn is_good_at(&self, site: &str, image: &str) -> bool {
        let older = self.history.sites.get(site).map(|it| &it.older_good);
        [&self.last_good, &self.good_beside_failure].into_iter().chain(older).any(|images| images.contains(image))
    }

    pub(super) fn note_violation(&mut self, rule: RolloutRule, what: impl std::fmt::Display) {
        self.violations.entry(rule).or_insert_with(|| RuleViolation { step: self.step, what: what.to_string() });
    }
}
