//! Whether a site's failure is the change's, or the site's own so that the rollout goes on without it.

use std::ops::Range;

use super::{RolloutPlanner, failures::shortened, recall::pools_among, site::PlannedSite};
use crate::{progress::ToleratedFailure, reasons};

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

impl RolloutPlanner<'_> {
    pub(super) fn fail_site(&mut self, index: usize, cause: &str, source: FailureSource) {
        let site = &self.sites[index];
        let was_unready = source != FailureSource::Fault && site.was_unready();
        if site.is_held || !(was_unready || (source != FailureSource::WaveCheck && self.is_tolerable(site))) {
            return self.fail(index, cause);
        }
        let cause = if was_unready { format!("{cause}, and was unready before its update") } else { cause.into() };
        let news = format!("{} failed: {cause}. The rollout goes on without it", self.title(site.target.name));
        let failure = ToleratedFailure {
            site: site.target.name.into(),
            cause: shortened(&cause),
            at: self.now,
            by_check: matches!(source, FailureSource::SiteCheck | FailureSource::WaveCheck),
            settled: self.revision_has_passed(),
            was_unready,
        };
        // The limit counts pools, so the pool's other nodes stop too. Otherwise they could all fail as one.
        let stopped = if was_unready { index..index + 1 } else { self.range_of_pool(index) };
        for site in self.sites[stopped].iter_mut().filter(|site| site.is_affected()) {
            let progress = site.edit();
            (progress.tolerated, progress.update) = (Some(Box::new(failure.clone())), None);
        }
        self.news.push((reasons::SITE_FAILED, news));
    }

    /// Whether the wave's limit allows this site to fail too, and another may still prove the change.
    fn is_tolerable(&self, site: &PlannedSite<'_>) -> bool {
        let wave = &self.policy.waves[site.wave];
        if wave.max_failed.is_none() {
            return false;
        }
        let members = &self.sites[self.range_of(site.wave)];
        let may_prove = |other: &PlannedSite<'_>| {
            other.target.pool != site.target.pool && self.takes_part(other) && !other.was_unready()
        };
        let failed = pools_among(members, |other| other.counts_as_failed() || other.position == site.position);
        failed.len() <= self.tolerance(site.wave)
            && (self.revision_has_passed()
                || self.progress.passed.contains(&wave.name)
                || members.iter().any(may_prove))
    }

    /// How many of the wave's pools may fail.
    pub(super) fn tolerance(&self, wave: usize) -> usize {
        let pools = self.sites[self.range_of(wave)].chunk_by(|a, b| a.target.pool == b.target.pool).count();
        self.policy.waves[wave].tolerance(pools)
    }

    /// A site that was left on the change, and has turned ready on it after all, soaks like any other.
    pub(super) fn note_recovery(&mut self, index: usize) {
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
        let purpose = self.purpose_for(site, &self.proofs());
        let pool = self.range_of_pool(index);
        for other in self.sites[pool].iter_mut().filter(|other| other.progress.tolerated.as_ref() == Some(&failure)) {
            other.edit().tolerated = None;
        }
        self.begin_update_of(index, &target.desired.digest, purpose, failure.was_unready);
    }

    /// Where the sites of this one's pool stand in `sites`.
    fn range_of_pool(&self, index: usize) -> Range<usize> {
        let place = |site: &PlannedSite<'_>| {
            (site.wave, site.target.pool).cmp(&(self.sites[index].wave, self.sites[index].target.pool))
        };
        self.sites.partition_point(|site| place(site).is_lt())..self.sites.partition_point(|site| place(site).is_le())
    }

    /// Whether the site is unready for a cause of its own. A site that an unfinished change broke, or that never ran a
    /// good version, is what a fix is for, and so can prove or fail one.
    pub(super) fn is_unready_by_itself(site: &PlannedSite<'_>) -> bool {
        let is_arriving = site.update().is_some() && site.failure.is_none();
        let has_unfinished_change = site.progress.ahead && !site.has_last_good();
        site.target.is_unready
            && site.target.applied.is_some()
            && site.last_good().is_some()
            && !(is_arriving || has_unfinished_change)
    }
}
