//! Applies the latest reading of each check to a site that is being tried.

use super::{RolloutPlanner, site::PlannedSite, tolerance::FailureSource};
use crate::{
    ParsedCheck, WorkloadLayout,
    hold::Hold,
    progress::{CheckProgress, TargetUpdate, UpdatePhase},
    record::ReadingVerdict,
};

impl<'a> RolloutPlanner<'a> {
    /// The checks that can judge this site. A node in no pool has no value of its own.
    fn checks_for(&self, site: &PlannedSite<'_>) -> impl Iterator<Item = &'a ParsedCheck> + use<'a> {
        let has_pool = !site.target.pool.is_empty();
        self.policy.checks.iter().filter(move |check| has_pool || check.pool_label.is_none())
    }

    /// Notes the readings that were taken since the site turned ready, and says why it has failed if too many have.
    pub(super) fn read_checks(
        &self,
        site: &PlannedSite<'a>,
        update: &mut TargetUpdate,
    ) -> Option<(&'a str, FailureSource)> {
        if !update.purpose.tries_a_change() || self.checks_for(site).next().is_none() {
            update.checks = None;
            return None;
        }
        let is_available = update.phase == UpdatePhase::Available;
        let is_judged = is_available && !site.is_held;
        if is_judged {
            let progress = update.checks.get_or_insert_default();
            progress.pool = (self.workload.layout != WorkloadLayout::Pools).then(|| site.target.pool.into());
            progress.results.retain(|digest, _| self.checks_for(site).any(|check| check.digest == *digest));
            progress.ready_at.get_or_insert(self.now);
        }
        let progress = update.checks.as_mut()?;
        // The reading that has just failed another site, and so holds this one, may fail this one's content too.
        for check in self.checks_for(site).filter(|_| is_available) {
            let Some((at, verdict)) = self.reading_for(site, check, progress) else { continue };
            match verdict {
                ReadingVerdict::NoData(_) if update.soaked => {}
                // An early reading mostly describes the old pods, so it must not vouch for a release that has gone silent.
                ReadingVerdict::NoData(_) => {
                    progress.results.get_mut(&check.digest).into_iter().for_each(|result| result.passed = false);
                }
                ReadingVerdict::Passed => progress.results.entry(check.digest.clone()).or_default().passed = true,
                ReadingVerdict::Failed => {
                    let result = progress.results.entry(check.digest.clone()).or_default();
                    result.failures += u32::from(result.last_failure < Some(at));
                    // A failure that is tolerated must still not be the last word on a site.
                    (result.passed, result.last_failure) = (false, result.last_failure.max(Some(at)));
                }
            }
        }
        if !is_judged {
            progress.ready_at = None;
            progress.results.values_mut().for_each(|result| result.passed = false);
        }
        let has_failed = |check: &&ParsedCheck| {
            progress.results.get(&check.digest).is_some_and(|result| result.failures > check.failure_limit)
        };
        let check = self.checks_for(site).find(has_failed)?;
        Some((
            &check.failure,
            if check.pool_label.is_some() { FailureSource::SiteCheck } else { FailureSource::WaveCheck },
        ))
    }

    fn reading_for(
        &self,
        site: &PlannedSite<'_>,
        check: &ParsedCheck,
        progress: &CheckProgress,
    ) -> Option<(jiff::Timestamp, ReadingVerdict<'a>)> {
        let ready_at = progress.ready_at?;
        self.readings?.latest(&check.digest, site.target.pool).filter(|(at, _)| *at > ready_at)
    }

    /// Why the checks keep the site from proving the change, with a lack of data first.
    pub(super) fn check_hold(&self, site: &PlannedSite<'_>, update: &TargetUpdate) -> Option<Hold<'a>> {
        if self.policy.checks.is_empty() || self.is_promoted(site.wave) {
            return None;
        }
        let progress = update.checks.as_deref();
        let has_passed =
            |check: &&ParsedCheck| progress.and_then(|it| it.results.get(&check.digest)).is_some_and(|it| it.passed);
        let pending = || self.checks_for(site).filter(|check| !has_passed(check));
        let no_data = pending().find_map(|check| match self.reading_for(site, check, progress?)? {
            (_, ReadingVerdict::NoData(problem)) => Some(Hold::NoData { check: &check.name, problem }),
            _ => None,
        });
        no_data.or_else(|| Some(Hold::Check(&pending().next()?.name)))
    }

    /// The same, for a site that is available on the change and has not proved it yet.
    pub(super) fn pending_check(&self, site: &PlannedSite<'_>) -> Option<Hold<'a>> {
        let update = site.change_under_test().filter(|it| it.phase == UpdatePhase::Available && !it.soaked)?;
        self.check_hold(site, update).filter(|_| !site.is_held)
    }
}
