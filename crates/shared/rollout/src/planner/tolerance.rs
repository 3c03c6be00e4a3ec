//! Whether a site's failure is the change's, or the site's own so that the rollout goes on without it.

use std::{collections::BTreeSet, ops::Range};

use super::{RolloutPlanner, failures::shortened, proofs::ProvedChanges, recall::pools_among, site::PlannedSite};
use crate::{
    ReadyPods,
    progress::{ToleratedFailure, UpdatePurpose},
    reasons,
};

/// What has found a site to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FailureSource {
    Deadline,
    /// Its content cannot be rendered or installed.
    Fault,
    /// A check's value for its own pool.
    SiteCheck,
    /// A check's one value for the whole wave.
    WaveCheck,
}

/// The pools that take a share of one wave's limit.
pub(super) struct FailedPools<'a> {
    wave: usize,
    pools: BTreeSet<&'a str>,
    allowed: usize,
}

impl<'a> RolloutPlanner<'a> {
    pub(super) fn fail_site(&mut self, index: usize, cause: &str, source: FailureSource) {
        let site = &self.sites[index];
        let by_check = matches!(source, FailureSource::SiteCheck | FailureSource::WaveCheck);
        // A site that could have proved the change by passing a check can fail it by failing one.
        let is_excusable = source != FailureSource::Fault && (site.was_down() || !by_check);
        let ready_before = if is_excusable { site.ready_before() } else { ReadyPods::All };
        let was_unready = ready_before != ReadyPods::All;
        if site.is_held || !(was_unready || (source != FailureSource::WaveCheck && self.tolerate(index))) {
            return self.fail(index, cause);
        }
        let site = &self.sites[index];
        let cause = if was_unready { format!("{cause}, and was unready before its update") } else { cause.into() };
        let news = format!("{} failed: {cause}. The rollout goes on without it", self.title(site.target.name));
        let failure = ToleratedFailure {
            site: site.target.name.into(),
            cause: shortened(&cause),
            at: self.now,
            by_check,
            settled: self.has_passed_elsewhere(site),
            ready_before,
        };
        // The limit counts pools, so the pool's other nodes stop too. Otherwise they could all fail as one.
        let stopped = if was_unready { index..index + 1 } else { self.range_of_pool(index) };
        for site in self.sites[stopped].iter_mut().filter(|site| site.is_affected()) {
            let progress = site.edit();
            (progress.tolerated, progress.update) = (Some(Box::new(failure.clone())), None);
        }
        self.news.push((reasons::SITE_FAILED, news));
    }

    /// Takes a share of the wave's limit for this site, if one is left and another site may still prove the change.
    fn tolerate(&mut self, index: usize) -> bool {
        let (counted, site) = (self.failed_pools.take(), &self.sites[index]);
        let wave = &self.policy.waves[site.wave];
        if wave.max_failed.is_none() {
            return false;
        }
        let members = &self.sites[self.range_of(site.wave)];
        let may_prove = |other: &PlannedSite<'_>| {
            other.target.pool != site.target.pool && self.takes_part(other) && !other.was_down()
        };
        let mut failed = counted.filter(|failed| failed.wave == site.wave).unwrap_or_else(|| {
            let pools = pools_among(members, PlannedSite::counts_as_failed);
            FailedPools { wave: site.wave, pools, allowed: self.tolerance(site.wave) }
        });
        failed.pools.insert(site.target.pool);
        // Sites fail in their order, so the search starts from the other end.
        let is_tolerated = failed.pools.len() <= failed.allowed
            && (self.has_passed_elsewhere(site)
                || self.progress.passed.contains(&wave.name)
                || members.iter().rev().any(may_prove));
        self.failed_pools = is_tolerated.then_some(failed);
        is_tolerated
    }

    /// How many of the wave's pools may fail.
    pub(super) fn tolerance(&self, wave: usize) -> usize {
        let pools = self.sites[self.range_of(wave)].chunk_by(|a, b| a.target.pool == b.target.pool).count();
        self.policy.waves[wave].tolerance(pools)
    }

    /// A site that was left on the change, and has turned ready on it after all, soaks like any other.
    pub(super) fn note_recovery(&mut self, index: usize, proofs: &mut Option<ProvedChanges<'a>>) {
        let site = &self.sites[index];
        let Some(failure) = site.progress.tolerated.clone().filter(|it| it.site == site.target.name) else { return };
        let target = site.target;
        if failure.by_check
            || site.is_held
            || target.fault.is_some()
            || !(target.has_desired() && target.is_available())
        {
            return;
        }
        let purpose = if site.is_affected() {
            self.purpose_for(site, proofs.get_or_insert_with(|| self.proofs()))
        } else {
            UpdatePurpose::CatchUp
        };
        self.failed_pools = None;
        let pool = self.range_of_pool(index);
        for other in self.sites[pool].iter_mut().filter(|other| other.progress.tolerated.as_ref() == Some(&failure)) {
            other.edit().tolerated = None;
        }
        self.begin_update_of(index, &target.desired.digest, purpose, failure.ready_before);
    }

    /// Where the sites of this one's pool stand in `sites`.
    fn range_of_pool(&self, index: usize) -> Range<usize> {
        let place = |site: &PlannedSite<'_>| {
            (site.wave, site.target.pool).cmp(&(self.sites[index].wave, self.sites[index].target.pool))
        };
        self.sites.partition_point(|site| place(site).is_lt())..self.sites.partition_point(|site| place(site).is_le())
    }
}
