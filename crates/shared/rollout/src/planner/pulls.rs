//! Pre-pull: which sites fetch their new images now, and which must still wait for them.

use std::collections::BTreeSet;

use super::{RolloutPlanner, recall::pools_among, site::PlannedSite};
use crate::{Digest, Evidence, NoEvidence, PullEvidence, hold::Hold, policy::ParsedPrePull, progress::ImagePull};

const OVERDUE: &str = "its new images did not arrive within prePull.deadline";

impl<'a> RolloutPlanner<'a> {
    /// Runs the deadline of each pull, and notes what holds its site.
    pub(super) fn review_pulls(&mut self) {
        let Some(pre_pull) = self.policy.pre_pull else { return };
        for index in 0..self.sites.len() {
            let site = &self.sites[index];
            let Some(pull) = site.progress.pull.as_ref() else { continue };
            if !(needs_pull(site) && keeps_pull(site, pull)) {
                continue;
            }
            let now = self.progress.clock;
            let since = pull.since.map_or(now.reading, |since| since.min(now.reading));
            let hold = match site.target.online.then(|| (self.workload.pulled)(site.position)) {
                None | Some(PullEvidence::Pulled) => None,
                Some(PullEvidence::Failed(cause)) => Some(Hold::PullFailed(cause)),
                Some(PullEvidence::Pulling { trouble }) => {
                    Some(if self.timers.has_ended(since.saturating_add(pre_pull.deadline), pre_pull.deadline, now) {
                        Hold::PullFailed(trouble.map_or_else(|| OVERDUE.into(), |it| format!("{OVERDUE}: {it}")))
                    } else {
                        Hold::Pulling(trouble)
                    })
                }
            };
            let (site, since) = (&mut self.sites[index], hold.is_some().then_some(since));
            if site.progress.pull.as_ref().is_some_and(|pull| pull.since != since) {
                site.edit().pull.iter_mut().for_each(|pull| pull.since = since);
            }
            site.pull_hold = hold;
        }
        (0..self.policy.waves.len()).for_each(|wave| self.tolerate_pulls(wave));
    }

    /// Within its limit of failed pools, a wave goes on without the sites that cannot pull. They catch up later.
    fn tolerate_pulls(&mut self, wave: usize) {
        let range = self.range_of(wave);
        if !self.sites[range.clone()].iter().any(PlannedSite::cannot_pull) {
            return;
        }
        let failed = pools_among(&self.sites[range.clone()], |site| site.cannot_pull() || site.counts_as_failed());
        if failed.len() <= self.tolerance(wave) {
            self.sites[range].iter_mut().for_each(|site| site.pull_is_tolerated = site.cannot_pull());
        }
    }

    /// Ends the pulls that are no longer needed.
    pub(super) fn end_pulls(&mut self) {
        // A policy that cannot be read says nothing about them.
        let is_unknown = self.unusable_policy().is_some();
        for index in 0..self.sites.len() {
            let site = &self.sites[index];
            let goes_on = |pull| (self.policy.pre_pull.is_some() || is_unknown) && keeps_pull(site, pull);
            if site.progress.pull.as_ref().is_some_and(|pull| !goes_on(pull)) {
                self.sites[index].edit().pull = None;
                self.sites[index].pull_hold = None;
            }
        }
    }

    /// Starts pulls in the order of the waves, however far off a site's own wave or window is.
    pub(super) fn start_pulls(&mut self) {
        let Some(ParsedPrePull { limit, .. }) = self.policy.pre_pull else { return };
        let allowed = limit.of(self.sites.chunk_by(|a, b| a.target.pool == b.target.pool).count());
        let mut pulling = pools_among(&self.sites, |site| matches!(site.pull_hold, Some(Hold::Pulling(_))));
        let doubtful = self.images_that_only_failed();
        for index in 0..self.sites.len() {
            let site = &self.sites[index];
            if site.progress.pull.is_some() || !needs_pull(site) {
                continue;
            }
            let (pool, images) = (site.target.pool, site.target.images);
            let hold = (self.hold_on_any_update(site))
                .or_else(|| self.empty_wave.map(Hold::EmptyWave))
                .or_else(|| self.earlier_wave(site).filter(|_| doubtful.contains(images) && site.is_affected()))
                .or_else(|| self.update_time(site).filter(|hold| matches!(hold, Hold::Freeze { .. })))
                .or_else(|| (pulling.len() >= allowed && !pulling.contains(pool)).then_some(Hold::PullBudget));
            if hold.is_none() {
                pulling.insert(pool);
                let since = self.progress.clock.reading;
                self.sites[index].edit().pull = Some(ImagePull { images: images.clone(), since: Some(since) });
            }
            self.sites[index].pull_hold = hold.or(Some(Hold::Pulling(None)));
        }
    }

    /// Later waves do not ask for these, or a misspelt tag would have every node of the fleet retry it.
    fn images_that_only_failed(&self) -> BTreeSet<&'a Digest> {
        let has_them = |site: &&PlannedSite<'_>| {
            site.target.online
                && site.pull_hold.is_none()
                && (site.progress.pull.is_some() || (site.target.has_desired() && site.target.is_available()))
        };
        let failed = self.sites.iter().filter(|site| site.cannot_pull());
        let mut doubtful: BTreeSet<&Digest> = failed.map(|site| site.target.images).collect();
        for site in self.sites.iter().filter(has_them) {
            doubtful.remove(site.target.images);
        }
        doubtful
    }
}

/// Whether the site is yet to be given images that it lacks. Going back waits for no pull.
pub(super) fn needs_pull(site: &PlannedSite<'_>) -> bool {
    let target = site.target;
    let has_begun = site.update().is_some_and(|update| update.content == target.desired.digest);
    target.images_change
        && target.applied.is_some()
        && target.fault.is_none()
        && target.evidence != Evidence::None(NoEvidence::NoReplicas)
        && !(target.has_desired() || has_begun || site.is_left_out())
        && !(site.desires_last_good() && site.progress.ahead)
}

/// Whether a pull that has begun goes on. The pod stays until the site runs the images, or they may be collected.
fn keeps_pull(site: &PlannedSite<'_>, pull: &ImagePull) -> bool {
    let target = site.target;
    let is_given = target.has_desired() || site.update().is_some_and(|it| it.content == target.desired.digest);
    let has_arrived = target.has_desired() && (target.is_available() || target.is_idle());
    pull.images == *target.images && (needs_pull(site) || (is_given && !has_arrived && !site.is_left_out()))
}
