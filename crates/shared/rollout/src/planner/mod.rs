//! The decision itself: a function of the policy, the stored progress, the sites and the time.

mod changes;
mod failures;
mod holds;
mod last_good;
mod moves;
mod proofs;
mod removals;
mod site;
mod site_status;
mod summary;
mod updates;
mod waves;

use std::{borrow::Cow, ops::Range};

use jiff::Timestamp;
use yurt_api::{
    Reason,
    condition::Readiness,
    rolloutpolicy::{SiteStatus, WorkloadStatus},
};

pub(crate) use self::changes::attempt_digest;
use self::{site::PlannedSite, waves::WaveHold};
use crate::{
    MoveDirection, ParsedPolicy, RetainedRevisions, RolloutWorkload, TargetMove,
    clock::{RolloutClock, RolloutTimers},
    hold::Hold,
    policy::ParsedWave,
    progress::{RolloutProgress, SiteProgress},
};

/// What the workload's annotation leads to.
#[derive(Clone)]
pub(crate) enum NamedPolicy<'a> {
    Policy(&'a ParsedPolicy),
    /// It names a policy that cannot be followed.
    Blocked(Hold<'a>),
    /// It names no policy. A site is held only by a change that failed while it still named one.
    None,
}

pub(crate) struct PlannerInput<'a> {
    pub(crate) named_policy: NamedPolicy<'a>,
    pub(crate) workload: &'a RolloutWorkload<'a>,
    pub(crate) progress: RolloutProgress,
    /// What is stored of each target, in their order.
    pub(crate) sites: Vec<Option<&'a SiteProgress>>,
    /// The value of the retry annotation.
    pub(crate) attempt: &'a str,
    /// Whether any NodePool of the cluster matches a listed wave.
    pub(crate) matches_a_pool: &'a dyn Fn(&ParsedWave) -> bool,
    pub(crate) now: Timestamp,
    /// Fill in [`PlannerOutput::site_statuses`].
    pub(crate) explains: bool,
}

pub(crate) struct PlannerOutput<'a> {
    pub(crate) moves: Vec<TargetMove>,
    pub(crate) removals: Vec<usize>,
    /// `None` if there is nothing to remember.
    pub(crate) retained: Option<RetainedRevisions>,
    pub(crate) progress: RolloutProgress,
    /// In the order of the targets. One that is borrowed has not changed.
    pub(crate) sites: Vec<Cow<'a, SiteProgress>>,
    pub(crate) status: WorkloadStatus,
    /// The reason that `status` holds as text.
    pub(crate) reason: Reason,
    pub(crate) readiness: Readiness,
    pub(crate) site_statuses: Vec<SiteStatus>,
    pub(crate) timers: RolloutTimers,
    pub(crate) next_window: Option<Timestamp>,
}

/// The workload's own budget: whether the target at this position may be disturbed now.
pub(crate) type BudgetCheck<'f> = dyn FnMut(usize, MoveDirection) -> bool + 'f;

/// The working state of one decision. Its methods are spread over this module's files, one for each step.
struct RolloutPlanner<'a> {
    named_policy: NamedPolicy<'a>,
    /// The default one, unless `named_policy` has one.
    policy: &'a ParsedPolicy,
    workload: &'a RolloutWorkload<'a>,
    now: Timestamp,
    /// The clock as it was stored. `progress` has it as it reads now.
    stored_clock: RolloutClock,
    progress: RolloutProgress,
    /// By wave, pool and name.
    sites: Vec<PlannedSite<'a>>,
    timers: RolloutTimers,
    /// The first wave that matches a pool.
    first_wave: usize,
    empty_wave: Option<&'a str>,
    /// The first wave that has not passed, and why not.
    current_wave: Option<(usize, WaveHold)>,
    moves: Vec<TargetMove>,
    /// What keeps each leaving pool's workload, in their order.
    removal_holds: Vec<Option<Hold<'a>>>,
}

pub(crate) fn decide<'a>(inputs: PlannerInput<'a>, admit: &mut BudgetCheck<'_>) -> PlannerOutput<'a> {
    let PlannerInput { named_policy, workload, progress, sites, attempt, matches_a_pool, now, explains } = inputs;
    let mut planner = RolloutPlanner::new(named_policy, workload, progress, sites, now);
    planner.note_changes(attempt);
    if matches!(planner.named_policy, NamedPolicy::None) && planner.progress.checkpoint.failures.is_empty() {
        planner.move_at_once(admit);
    } else {
        planner.find_last_good();
        planner.clear_new_sites();
        planner.hold_failed_changes();
        if matches!(planner.named_policy, NamedPolicy::Policy(_)) {
            planner.match_waves(matches_a_pool);
            planner.review_updates();
            planner.pass_waves();
        }
        planner.settle_last_good();
        planner.choose_moves(admit);
    }
    planner.hold_removals();
    planner.finish(explains)
}

impl<'a> RolloutPlanner<'a> {
    fn new(
        named_policy: NamedPolicy<'a>,
        workload: &'a RolloutWorkload<'a>,
        mut progress: RolloutProgress,
        stored: Vec<Option<&'a SiteProgress>>,
        now: Timestamp,
    ) -> Self {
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
            now,
            stored_clock,
            progress,
            sites,
            timers: RolloutTimers::default(),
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

    /// A policy, or a failure under one, decides what the sites get.
    fn is_governed(&self) -> bool {
        !matches!(self.named_policy, NamedPolicy::None) || self.sites.iter().any(|site| site.is_held)
    }

    fn finish(mut self, explains: bool) -> PlannerOutput<'a> {
        let retained = self.is_governed().then(|| self.retain_last_good());
        let (status, reason, readiness) = self.summarize();
        let site_statuses = if explains { self.site_statuses() } else { Vec::new() };
        let next_window = self.holds().filter_map(|(_, hold)| hold.opening()).min();
        let removals = self.removal_holds.iter().enumerate().filter(|(_, hold)| hold.is_none());
        self.sites.sort_unstable_by_key(|site| site.position);
        PlannerOutput {
            moves: self.moves,
            removals: removals.map(|(position, _)| position).collect(),
            retained,
            progress: self.progress,
            sites: self.sites.into_iter().map(|site| site.progress).collect(),
            status,
            reason,
            readiness,
            site_statuses,
            timers: self.timers,
            next_window,
        }
    }

    /// Every hold that is in force, with the pool that it holds.
    fn holds(&self) -> impl Iterator<Item = (&'a str, &Hold<'a>)> {
        let updates = self.sites.iter().filter_map(|site| Some((site.target.pool, site.hold.as_ref()?)));
        let removals = self.workload.leaving.iter().zip(&self.removal_holds);
        updates.chain(removals.filter_map(|(pool, hold)| Some((pool.name(), hold.as_ref()?))))
    }
}
