//! The holds on a site that is due to move. Each is a function of its own, and a site moves when it has none.

use std::collections::{BTreeMap, BTreeSet};

use yurt_api::{Meta, keys::TIME_ZONE};

use super::{NamedPolicy, RolloutPlanner, proofs::ProvedChanges, site::PlannedSite};
use crate::{Digest, hold::Hold, progress::UpdatePurpose};

/// The updates that are under way. Each one that starts in this decision is added, so that the next site sees it.
pub(super) struct UpdatesUnderWay<'a> {
    pub(super) proofs: ProvedChanges<'a>,
    /// For each wave, the pools that take a share of its budget, and how many may.
    budgets: Vec<(BTreeSet<&'a str>, usize)>,
    /// The pools that try a change ahead of their wave, by its images.
    canaries: BTreeMap<&'a Digest, &'a str>,
    failed_catch_up: Option<&'a str>,
}

/// What the windows and freezes say now, by a pool's time zone.
pub(super) type WindowOpenings<'a> = BTreeMap<Option<&'a str>, Option<Hold<'a>>>;

impl<'a> UpdatesUnderWay<'a> {
    pub(super) fn add(&mut self, site: &PlannedSite<'a>, purpose: UpdatePurpose) {
        self.budgets[site.wave].0.insert(site.target.pool);
        if purpose == UpdatePurpose::Canary && !site.was_down() {
            self.canaries.entry(site.target.images).or_insert(site.target.pool);
        }
    }

    pub(super) fn has_begun(&self, site: &PlannedSite<'_>) -> bool {
        self.budgets[site.wave].0.contains(site.target.pool)
    }

    fn budget(&self, site: &PlannedSite<'_>) -> Option<Hold<'a>> {
        let (busy, allowed) = &self.budgets[site.wave];
        (busy.len() >= *allowed && !self.has_begun(site)).then_some(Hold::WaveBudget)
    }

    /// Only one pool at a time tests a change that nothing has proved. Once part of it is proved, one pool tests each
    /// new set of images.
    fn canary(&self, site: &PlannedSite<'_>) -> Option<Hold<'a>> {
        let any = || self.canaries.values().next().filter(|_| !self.proofs.are_as_new_as(site));
        let canary = self.canaries.get(site.target.images).or_else(any)?;
        (*canary != site.target.pool).then_some(Hold::Canary(canary))
    }
}

impl<'a> RolloutPlanner<'a> {
    pub(super) fn under_way(&self) -> UpdatesUnderWay<'a> {
        let budget = |position: usize| {
            let sites = &self.sites[self.range_of(position)];
            let pools = sites.chunk_by(|a, b| a.target.pool == b.target.pool).count();
            // A failed catch-up may never end. It holds the other catch-ups, and must not hold every later change too.
            let busy = sites.iter().filter(|site| site.is_busy() && !site.has_failed_to_catch_up());
            let busy = busy.map(|site| site.target.pool);
            (busy.collect(), self.policy.waves[position].budget(pools))
        };
        let canaries = self.sites.iter().filter(|site| {
            site.update().is_some_and(|update| update.purpose == UpdatePurpose::Canary)
                && !(site.is_held || site.is_passed_over() || site.was_down() || self.is_proof(site))
        });
        let failed = self.sites.iter().find(|site| site.has_failed_to_catch_up());
        UpdatesUnderWay {
            proofs: self.proofs(),
            budgets: (0..self.policy.waves.len()).map(budget).collect(),
            canaries: canaries.map(|site| (site.target.images, site.target.pool)).collect(),
            failed_catch_up: failed.map(|site| site.target.name),
        }
    }

    /// Why the site cannot start to try its desired content.
    pub(super) fn hold_on_change(&self, site: &PlannedSite<'a>, under_way: &UpdatesUnderWay<'a>) -> Option<Hold<'a>> {
        let is_canary = || self.purpose_for(site, &under_way.proofs) == UpdatePurpose::Canary;
        self.hold_on_begun_update(site)
            .or_else(|| self.empty_wave.map(Hold::EmptyWave))
            .or_else(|| site.pull_hold.clone().filter(|_| site.cannot_pull()))
            .or_else(|| self.earlier_wave(site))
            .or_else(|| self.approval(site.wave))
            .or_else(|| site.pull_hold.clone())
            .or_else(|| under_way.canary(site).filter(|_| is_canary()))
            .or_else(|| under_way.budget(site))
            .or_else(|| self.update_time(site))
    }

    /// Why an update that has begun cannot be written.
    pub(super) fn hold_on_begun_update(&self, site: &PlannedSite<'a>) -> Option<Hold<'a>> {
        site.is_held
            .then_some(Hold::ChangeFailure)
            .or_else(|| site.is_left_out().then_some(Hold::SiteFailure))
            .or_else(|| self.hold_on_any_update(site))
    }

    /// Why the site cannot get the content of a rollout that it missed.
    pub(super) fn hold_on_catch_up(&self, site: &PlannedSite<'a>, under_way: &UpdatesUnderWay<'a>) -> Option<Hold<'a>> {
        self.hold_on_any_update(site)
            .or_else(|| under_way.failed_catch_up.map(Hold::FailedCatchUp))
            .or_else(|| site.pull_hold.clone())
            .or_else(|| under_way.budget(site))
            .or_else(|| self.update_time(site))
    }

    pub(super) fn hold_on_any_update(&self, site: &PlannedSite<'a>) -> Option<Hold<'a>> {
        self.unusable_policy().or_else(|| offline(site)).or_else(|| self.pause())
    }

    pub(super) fn unusable_policy(&self) -> Option<Hold<'a>> {
        if let NamedPolicy::Blocked(hold) = &self.named_policy { Some(hold.clone()) } else { None }
    }

    pub(super) fn pause(&self) -> Option<Hold<'a>> {
        self.progress.paused_by.clone().map(Hold::Paused).or_else(|| self.policy.paused.then_some(Hold::PolicyPaused))
    }

    pub(super) fn earlier_wave(&self, site: &PlannedSite<'_>) -> Option<Hold<'a>> {
        let (current, _) = self.current_wave.filter(|_| !self.has_reached(site.wave))?;
        Some(Hold::EarlierWave(&self.policy.waves[current].name))
    }

    /// The windows and freezes, unless the rollout is urgent.
    pub(super) fn update_time(&self, site: &PlannedSite<'a>) -> Option<Hold<'a>> {
        self.window(site.target.pool_meta).filter(|_| !self.progress.consents.urgent)
    }

    pub(super) fn window(&self, pool: Option<&'a Meta>) -> Option<Hold<'a>> {
        let zone = pool.and_then(|pool| pool.annotations.non_empty(TIME_ZONE));
        let hold = || self.window_in(zone).unwrap_or_else(|fault| Some(Hold::InvalidTimeZone(fault)));
        self.windows.borrow_mut().entry(zone).or_insert_with(hold).clone()
    }

    fn window_in(&self, zone: Option<&str>) -> Result<Option<Hold<'a>>, String> {
        let (policy, zone) = (self.policy, self.policy.zone(zone)?);
        if let Some((freeze, ends)) = policy.freeze_at(zone.as_ref(), self.now) {
            return Ok(Some(Hold::Freeze { reason: &freeze.reason, ends }));
        }
        let opening = policy.opening(zone.as_ref(), self.now)?;
        Ok((opening > self.now).then_some(Hold::Window(opening)))
    }
}

fn offline(site: &PlannedSite<'_>) -> Option<Hold<'static>> {
    (!site.target.online).then_some(Hold::Offline)
}
