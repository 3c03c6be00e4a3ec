//! The holds on a site that is due to move. Each is a function of its own, and a site moves when it has none.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use yurt_api::{Meta, keys::TIME_ZONE};

use super::{Governance, RolloutPlanner, proofs::Proofs, site::Site};
use crate::{Digest, hold::Hold, progress::Purpose};

/// What is under way, which each start adds to.
pub(super) struct UnderWay<'a> {
    pub(super) proofs: Proofs<'a>,
    /// For each wave, the pools that take a share of its budget, and how many may.
    budgets: Vec<(BTreeSet<&'a str>, usize)>,
    /// The pools that try a change ahead of their wave, by its images.
    canaries: BTreeMap<&'a Digest, &'a str>,
    failed_catch_up: Option<&'a str>,
    pub(super) windows: Windows<'a>,
}

/// When an update may next start, by a pool's time zone.
pub(super) type Windows<'a> = BTreeMap<Option<&'a str>, Result<Timestamp, String>>;

impl<'a> UnderWay<'a> {
    pub(super) fn add(&mut self, site: &Site<'a>, purpose: Purpose) {
        self.budgets[site.wave].0.insert(site.target.pool);
        if purpose == Purpose::Canary {
            self.canaries.entry(site.target.images).or_insert(site.target.pool);
        }
    }

    pub(super) fn has_begun(&self, site: &Site<'_>) -> bool {
        self.budgets[site.wave].0.contains(site.target.pool)
    }

    fn budget(&self, site: &Site<'_>) -> Option<Hold<'a>> {
        let (busy, allowed) = &self.budgets[site.wave];
        (busy.len() >= *allowed && !self.has_begun(site)).then_some(Hold::WaveBudget)
    }

    /// One pool at a time tries an unproved change. Once any part of it is proved, one for each new set of images.
    fn canary(&self, site: &Site<'_>) -> Option<Hold<'a>> {
        let any = || self.canaries.values().next().filter(|_| !self.proofs.reach(site));
        let canary = self.canaries.get(site.target.images).or_else(any)?;
        (*canary != site.target.pool).then_some(Hold::Canary(canary))
    }
}

impl<'a> RolloutPlanner<'a> {
    pub(super) fn under_way(&self) -> UnderWay<'a> {
        let budget = |position: usize| {
            let sites = &self.sites[self.range_of(position)];
            let pools = sites.chunk_by(|a, b| a.target.pool == b.target.pool).count();
            let busy = sites.iter().filter(|site| site.is_busy()).map(|site| site.target.pool);
            (busy.collect(), self.policy.waves[position].budget(pools))
        };
        let has_purpose = |site: &Site<'_>, purpose| site.update().is_some_and(|update| update.purpose == purpose);
        let canaries = self.sites.iter().filter(|site| {
            has_purpose(site, Purpose::Canary)
                && !(site.is_held || site.target.is_idle() || site.trial().is_some_and(|trial| self.is_proof(trial)))
        });
        let failed = self.sites.iter().find(|site| site.failure.is_some() && has_purpose(site, Purpose::CatchUp));
        UnderWay {
            proofs: self.proofs(),
            budgets: (0..self.policy.waves.len()).map(budget).collect(),
            canaries: canaries.map(|site| (site.target.images, site.target.pool)).collect(),
            failed_catch_up: failed.map(|site| site.target.name),
            windows: Windows::new(),
        }
    }

    /// Why the site cannot start to try its desired content.
    pub(super) fn hold_on_change(&self, site: &Site<'a>, under_way: &mut UnderWay<'a>) -> Option<Hold<'a>> {
        let is_canary = || self.purpose_for(site, &under_way.proofs) == Purpose::Canary;
        self.hold_on_trial(site)
            .or_else(|| self.empty_wave.map(Hold::EmptyWave))
            .or_else(|| self.earlier_wave(site))
            .or_else(|| under_way.canary(site).filter(|_| is_canary()))
            .or_else(|| under_way.budget(site))
            .or_else(|| self.window(site.target.pool_meta, &mut under_way.windows))
    }

    /// Why an update that has begun cannot be written.
    pub(super) fn hold_on_trial(&self, site: &Site<'a>) -> Option<Hold<'a>> {
        site.is_held.then_some(Hold::Failure).or_else(|| self.hold_on_any_update(site))
    }

    /// Why the site cannot get the content of a rollout that it missed.
    pub(super) fn hold_on_catch_up(&self, site: &Site<'a>, under_way: &mut UnderWay<'a>) -> Option<Hold<'a>> {
        self.hold_on_any_update(site)
            .or_else(|| under_way.failed_catch_up.map(Hold::FailedCatchUp))
            .or_else(|| under_way.budget(site))
            .or_else(|| self.window(site.target.pool_meta, &mut under_way.windows))
    }

    pub(super) fn hold_on_any_update(&self, site: &Site<'a>) -> Option<Hold<'a>> {
        self.unusable_policy().or_else(|| offline(site)).or_else(|| self.pause())
    }

    pub(super) fn unusable_policy(&self) -> Option<Hold<'a>> {
        if let Governance::Blocked(hold) = &self.governance { Some(hold.clone()) } else { None }
    }

    pub(super) fn pause(&self) -> Option<Hold<'a>> {
        self.policy.paused.then_some(Hold::Paused)
    }

    fn earlier_wave(&self, site: &Site<'_>) -> Option<Hold<'a>> {
        let (current, _) = self.current_wave.filter(|_| !self.has_reached(site.wave))?;
        Some(Hold::EarlierWave(&self.policy.waves[current].name))
    }

    pub(super) fn window(&self, pool: Option<&'a Meta>, windows: &mut Windows<'a>) -> Option<Hold<'a>> {
        let zone = pool.and_then(|pool| pool.annotations.non_empty(TIME_ZONE));
        match windows.entry(zone).or_insert_with(|| self.policy.opening(zone, self.now)) {
            Ok(opening) => (*opening > self.now).then_some(Hold::Window(*opening)),
            Err(fault) => Some(Hold::InvalidTimeZone(fault.clone())),
        }
    }
}

fn offline(site: &Site<'_>) -> Option<Hold<'static>> {
    (!site.target.online).then_some(Hold::Offline)
}
