//! The decision itself: a function of the policy, the stored progress, the actions, the sites and the time.

mod actions;
mod changes;
mod checks;
mod consents;
mod earlier_good;
mod failures;
mod history;
mod holds;
mod last_good;
mod lasting;
mod moves;
mod proofs;
mod pulls;
mod readiness;
mod recall;
mod removals;
mod retries;
mod schedule;
mod site;
mod site_status;
mod state;
mod summary;
mod tolerance;
mod unsent;
mod updates;
mod waves;

use std::{
    borrow::Cow,
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
    ops::Range,
};

use jiff::Timestamp;
use smol_str::SmolStr;
use yurt_api::{
    Meta, Reason,
    condition::Readiness,
    keys::ROLLOUT_RETRY,
    rolloutpolicy::{SiteStatus, WaveSchedule, WorkloadStatus},
};

pub(crate) use self::{actions::rollout_id, retries::attempt_digest};
use self::{holds::WindowOpenings, site::PlannedSite, tolerance::FailedPools, waves::WaveHold};
use crate::{
    Digest, MoveDirection, ParsedPolicy, RetainedRevisions, RolloutWorkload, TargetMove,
    action::{ActionAnswer, ActionRequest},
    clock::{RolloutClock, RolloutTimers},
    hold::Hold,
    policy::ParsedWave,
    progress::{RolloutProgress, SiteProgress},
    record::CheckReadings,
};

/// What the workload's annotation leads to.
#[derive(Clone)]
pub(crate) enum NamedPolicy<'a> {
    Policy(&'a ParsedPolicy),
    /// It names a policy that cannot be followed.
    Blocked(Hold<'a>),
    /// It names no policy. A site is held only by a pause, a pin, or a change that failed while it still named one.
    None,
}

pub(crate) struct PlannerInput<'a> {
    pub(crate) named_policy: NamedPolicy<'a>,
    pub(crate) workload: &'a RolloutWorkload<'a>,
    pub(crate) progress: RolloutProgress,
    /// What is stored of each target, in their order.
    pub(crate) sites: Vec<Option<&'a SiteProgress>>,
    /// The same of each pool that is leaving.
    pub(crate) leaving: Vec<Option<&'a SiteProgress>>,
    /// The last decision was stored for some sites, and not for the workload as a whole.
    pub(crate) was_interrupted: bool,
    /// The workload's own.
    pub(crate) meta: &'a Meta,
    /// Those whose status is not final, oldest first. `None` if they cannot be read.
    pub(crate) actions: Option<&'a [ActionRequest]>,
    pub(crate) readings: Option<&'a CheckReadings>,
    /// The status that people last saw.
    pub(crate) reported: Option<&'a WorkloadStatus>,
    /// Whether any NodePool of the cluster matches a listed wave.
    pub(crate) matches_a_pool: &'a dyn Fn(&ParsedWave) -> bool,
    pub(crate) now: Timestamp,
    /// Fill in [`PlannerOutput::site_statuses`] and [`PlannerOutput::schedule`].
    pub(crate) explains: bool,
}

pub(crate) struct PlannerOutput<'a> {
    pub(crate) moves: Vec<TargetMove>,
    pub(crate) removals: Vec<usize>,
    pub(crate) pulls: Vec<usize>,
    pub(crate) stopped: Vec<usize>,
    pub(crate) answers: Vec<ActionAnswer>,
    /// What has happened in this decision, beside any change of the status.
    pub(crate) news: Vec<(Reason, String)>,
    /// A failure holds some site.
    pub(crate) is_halted: bool,
    /// `None` if there is nothing to remember.
    pub(crate) retained: Option<RetainedRevisions>,
    pub(crate) progress: RolloutProgress,
    /// In the order of the targets. One that is borrowed has not changed.
    pub(crate) sites: Vec<Cow<'a, SiteProgress>>,
    pub(crate) leaving: Vec<Cow<'a, SiteProgress>>,
    pub(crate) status: WorkloadStatus,
    /// The reason that `status` holds as text.
    pub(crate) reason: Reason,
    pub(crate) readiness: Readiness,
    pub(crate) site_statuses: Vec<SiteStatus>,
    pub(crate) schedule: Vec<WaveSchedule>,
    pub(crate) timers: RolloutTimers,
    /// When a window next opens, or a freeze or pin ends.
    pub(crate) next_opening: Option<Timestamp>,
}

/// The workload's own budget: whether the target at this position may be disturbed now.
pub(crate) type BudgetCheck<'f> = dyn FnMut(usize, MoveDirection) -> bool + 'f;

/// The working state of one decision. Its methods are spread over this module's files, one for each step.
struct RolloutPlanner<'a> {
    named_policy: NamedPolicy<'a>,
    /// The default one, unless `named_policy` has one.
    policy: &'a ParsedPolicy,
    workload: &'a RolloutWorkload<'a>,
    meta: &'a Meta,
    actions: Option<&'a [ActionRequest]>,
    readings: Option<&'a CheckReadings>,
    reported: Option<&'a WorkloadStatus>,
    now: Timestamp,
    /// The last good revision as it was stored.
    stored_last_good: Option<SmolStr>,
    /// The clock as it was stored. `progress` has it as it reads now.
    stored_clock: RolloutClock,
    progress: RolloutProgress,
    /// Those that are not pinned, by wave, pool and name.
    sites: Vec<PlannedSite<'a>>,
    pinned: Vec<PlannedSite<'a>>,
    /// See [`Self::once_good`].
    once_good: OnceCell<BTreeSet<Digest>>,
    /// When the first pin ends.
    pins_end: Option<Timestamp>,
    /// What is known of each pool that is leaving, in their order.
    leaving: Vec<Cow<'a, SiteProgress>>,
    /// An abort or undo holds the spec.
    is_recalled: bool,
    answers: Vec<ActionAnswer>,
    news: Vec<(Reason, String)>,
    timers: RolloutTimers,
    windows: RefCell<WindowOpenings<'a>>,
    /// Of the wave in which a site last failed, so that many failures need one count.
    failed_pools: Option<FailedPools<'a>>,
    /// The first wave that matches a pool, or must.
    first_wave: usize,
    empty_wave: Option<&'a str>,
    /// The first wave that has not passed, and why not.
    current_wave: Option<(usize, WaveHold)>,
    moves: Vec<TargetMove>,
    /// What keeps each leaving pool's workload, in their order.
    removal_holds: Vec<Option<Hold<'a>>>,
}

pub(crate) fn decide<'a>(input: PlannerInput<'a>, admit: &mut BudgetCheck<'_>) -> PlannerOutput<'a> {
    let (matches_a_pool, explains, was_interrupted) = (input.matches_a_pool, input.explains, input.was_interrupted);
    let mut planner = RolloutPlanner::new(input);
    let is_retry = planner.note_attempt(planner.meta.annotations.get(ROLLOUT_RETRY).unwrap_or_default());
    planner.note_changes(is_retry);
    planner.apply_lasting_actions();
    planner.move_pinned(admit);
    if matches!(planner.named_policy, NamedPolicy::None) && planner.progress.checkpoint.failures.is_empty() {
        planner.apply_actions(|verb| !verb.lifts());
        planner.forget_progress();
        planner.move_at_once(admit);
    } else {
        planner.find_last_good();
        planner.clear_new_sites();
        if was_interrupted {
            planner.recover_failure();
        }
        planner.hold_failed_changes();
        planner.apply_actions(|verb| !verb.lifts());
        if !planner.is_governed() {
            planner.forget_progress();
        }
        if matches!(planner.named_policy, NamedPolicy::Policy(_)) {
            planner.note_promotions();
            planner.match_waves(matches_a_pool);
            planner.review_updates();
            planner.review_pulls();
            planner.pass_waves();
        } else {
            // Kubernetes goes on recreating a DaemonSet's pods while the policy is missing.
            (0..planner.sites.len()).for_each(|index| planner.note_position(index));
        }
        planner.settle_last_good();
        planner.end_pulls();
        planner.start_pulls();
        planner.choose_moves(admit);
    }
    planner.set_leaving_pools_aside();
    planner.hold_removals();
    planner.finish(explains)
}

impl<'a> RolloutPlanner<'a> {
    fn new(input: PlannerInput<'a>) -> Self {
        let PlannerInput { named_policy, workload, mut progress, sites: stored, leaving, now, .. } = input;
        let policy = if let NamedPolicy::Policy(policy) = named_policy { Some(policy) } else { None };
        let stored_clock = progress.clock;
        progress.clock = stored_clock.advanced(now, workload.watched_since, policy.is_some());
        let policy = policy.unwrap_or(ParsedPolicy::unrestricted());

        let targets = workload.targets.iter().enumerate().zip(stored);
        let mut sites: Vec<PlannedSite<'a>> = targets
            .map(|((position, target), stored)| {
                PlannedSite::new(
                    position,
                    target,
                    policy.wave_of(target.pool, target.pool_meta),
                    stored,
                    progress.rollout,
                )
            })
            .collect();
        sites.sort_unstable_by_key(|site| (site.wave, site.target.pool, site.target.name));
        Self {
            named_policy,
            policy,
            workload,
            meta: input.meta,
            actions: input.actions,
            readings: input.readings,
            reported: input.reported,
            now,
            stored_last_good: progress.checkpoint.last_good.clone(),
            stored_clock,
            progress,
            sites,
            pinned: Vec::new(),
            once_good: OnceCell::new(),
            pins_end: None,
            leaving: leaving.into_iter().map(|stored| stored.map_or_else(Cow::default, Cow::Borrowed)).collect(),
            is_recalled: false,
            answers: Vec::new(),
            news: Vec::new(),
            timers: RolloutTimers::default(),
            windows: RefCell::default(),
            failed_pools: None,
            first_wave: 0,
            empty_wave: None,
            current_wave: None,
            moves: Vec::new(),
            removal_holds: Vec::new(),
        }
    }

    /// Where a wave's sites stand in `sites`.
    fn range_of(&self, wave: usize) -> Range<usize> {
        self.sites.partition_point(|site| site.wave < wave)..self.sites.partition_point(|site| site.wave <= wave)
    }

    fn all_sites(&self) -> impl Iterator<Item = &PlannedSite<'a>> {
        self.sites.iter().chain(&self.pinned)
    }

    /// A failure, an abort or an undo holds some site.
    fn is_halted(&self) -> bool {
        self.sites.iter().any(|site| site.is_held)
    }

    /// A policy, or a failure under one, decides what the sites get.
    fn is_governed(&self) -> bool {
        !matches!(self.named_policy, NamedPolicy::None) || self.is_halted()
    }

    fn needs_record(&self) -> bool {
        self.is_governed()
            || self.has_actions_in_effect()
            || self.progress.paused_by.is_some()
            || !self.pinned.is_empty()
    }

    /// The site's change has passed every wave without it, as when it was pinned or its failure was tolerated.
    fn has_passed_elsewhere(&self, site: &PlannedSite<'_>) -> bool {
        let is_good = || self.progress.checkpoint.good_contents.contains(&site.target.desired.digest);
        self.progress.completed >= Some(site.progress.rollout) || (self.revision_has_passed() && is_good())
    }

    /// The spec's revision has passed every wave. A change of a pool's labels may still give a site untried content.
    fn revision_has_passed(&self) -> bool {
        self.progress.checkpoint.last_good.as_deref() == Some(self.workload.revision)
    }

    fn finish(mut self, explains: bool) -> PlannerOutput<'a> {
        let (mut status, reason, readiness) = self.summarize();
        let retained = self.needs_record().then(|| {
            status.id = self.id();
            self.note_outcome(status.state, reason);
            self.note_earlier_good();
            self.retain_last_good()
        });
        let (site_statuses, schedule) =
            if explains { (self.site_statuses(), self.schedule()) } else { Default::default() };
        let next_opening = self.holds().filter_map(|(_, hold)| hold.opening());
        let next_pull = self.sites.iter().filter_map(|site| site.pull_hold.as_ref()?.opening());
        let next_opening = next_opening.chain(next_pull).chain(self.pins_end).min();
        let is_halted = self.is_halted();
        let removals = self.removal_holds.iter().enumerate().filter(|(_, hold)| hold.is_none());
        let stopped = self.sites.iter().filter(|site| site.is_left_out()).chain(&self.pinned);
        let stopped = stopped.map(|site| site.position).collect();
        self.sites.append(&mut self.pinned);
        self.sites.sort_unstable_by_key(|site| site.position);
        PlannerOutput {
            moves: self.moves,
            removals: removals.map(|(position, _)| position).collect(),
            pulls: self.sites.iter().filter(|site| site.progress.pull.is_some()).map(|site| site.position).collect(),
            stopped,
            answers: self.answers,
            news: self.news,
            is_halted,
            retained,
            progress: self.progress,
            sites: self.sites.into_iter().map(|site| site.progress).collect(),
            leaving: self.leaving,
            status,
            reason,
            readiness,
            site_statuses,
            schedule,
            timers: self.timers,
            next_opening,
        }
    }

    /// Every hold that is in force, with the pool that it holds.
    fn holds(&self) -> impl Iterator<Item = (&'a str, &Hold<'a>)> {
        let updates = self.sites.iter().filter_map(|site| Some((site.target.pool, site.hold.as_ref()?)));
        let removals = self.workload.leaving.iter().zip(&self.removal_holds);
        updates.chain(removals.filter_map(|(pool, hold)| Some((pool.name(), hold.as_ref()?))))
    }
}
