//! A change that has failed goes nowhere until a retry.

use super::{RolloutPlanner, site::PlannedSite};
use crate::{
    Digest, WorkloadLayout,
    progress::{ChangeFailure, ChangeState},
};

/// How many failed changes are remembered, in case the spec comes back to one.
const MAX_FAILURES: usize = 16;
/// An abort or undo counts as one of those, and names up to this many contents. The sites themselves remember the rest.
pub(super) const MAX_RECALLED: usize = 8;
const MAX_CAUSE: usize = 400;

impl RolloutPlanner<'_> {
    /// Records that the change which a site tries has failed there.
    pub(super) fn fail(&mut self, index: usize, cause: &str) {
        let site = &self.sites[index];
        // What holds the site may be another's failure, which is over when that site is given something else.
        let is_recorded = self.progress.checkpoint.failures.iter().any(|it| it.images == *site.target.images);
        if site.is_held && (is_recorded || site.is_recalled || site.progress.change_state == ChangeState::Failed) {
            if site.progress.change_state != ChangeState::Failed {
                self.sites[index].edit().change_state = ChangeState::Failed;
            }
            return;
        }
        let failure = self.failure_of(site, cause);
        // Sites with the same images are held too, because a tweak makes a site's content differ without making it
        // another change.
        let proofs = self.proofs();
        for site in self.sites.iter_mut().filter(|site| !site.desires_last_good()) {
            let is_alike =
                site.is_affected() && *site.target.images == failure.images && !proofs.include_content_of(site);
            if is_alike || site.target.desired.digest == failure.content {
                site.edit().change_state = ChangeState::Failed;
            }
        }
        self.add_failures([failure]);
    }

    /// Records again a failure that only the sites of some shards remember, so that it holds the others too.
    pub(super) fn recover_failure(&mut self) {
        let failures = &self.progress.checkpoint.failures;
        let is_lost = |site: &PlannedSite<'_>| {
            let covers =
                |it: &ChangeFailure| it.content == site.target.desired.digest || it.images == *site.target.images;
            site.progress.change_state == ChangeState::Failed && site.is_affected() && !failures.iter().any(covers)
        };
        let lost = (0..self.sites.len()).filter(|index| is_lost(&self.sites[*index]));
        let likeliest = lost.min_by_key(|index| {
            let site = &self.sites[*index];
            (site.change_under_test().is_none(), site.target.is_available())
        });
        if let Some(index) = likeliest {
            self.fail(
                index,
                "the manager stopped while it was recording this change's failure, here or at another site",
            );
        }
    }

    pub(super) fn failure_of(&self, site: &PlannedSite<'_>, cause: &str) -> ChangeFailure {
        ChangeFailure {
            site: site.target.name.into(),
            wave: self.policy.waves[site.wave].name.clone(),
            content: site.target.desired.digest.clone(),
            images: site.target.images.clone(),
            spec_digest: self.workload.spec_digest.into(),
            cause: shortened(cause),
            at: Some(self.now),
            recall: None,
        }
    }

    pub(super) fn add_failures(&mut self, new: impl IntoIterator<Item = ChangeFailure>) {
        let failures = &mut self.progress.checkpoint.failures;
        failures.extend(new);
        forget_oldest(failures);
        // Sites that catch up with the last good revision must not go past a freeze for a change that has stopped.
        self.progress.consents.urgent = false;
        self.hold_failed_changes();
    }

    pub(super) fn hold_failed_changes(&mut self) {
        let failures = &self.progress.checkpoint.failures;
        let unresolved: Vec<&ChangeFailure> = failures.iter().filter(|failure| self.is_unresolved(failure)).collect();
        let failed_images: Vec<&Digest> =
            failures.iter().filter(|failure| self.holds_images(failure)).map(|failure| &failure.images).collect();
        self.is_recalled = unresolved.iter().any(|failure| failure.recall.is_some());
        let since_recall = || failures.iter().rev().take_while(|failure| failure.recall.is_none());
        let spec_digest = self.workload.spec_digest;
        for site in &mut self.sites {
            let target = site.target;
            site.is_held = site.is_affected()
                && (site.progress.change_state == ChangeState::Failed
                    || failures.iter().any(|failure| failure.content == target.desired.digest)
                    || unresolved.iter().any(|failure| failure.spec_digest == spec_digest)
                    || failed_images.contains(&target.images));
            // A change that began beside an abort, and then failed, follows the policy like any other.
            site.is_recalled =
                self.is_recalled && site.is_held && !since_recall().any(|failure| failure.images == *target.images);
        }
    }

    fn is_awaited(&self, failure: &ChangeFailure) -> bool {
        self.all_sites().any(|site| awaits(site, failure))
    }

    /// Whether no site is to get the images that failed. Once the failed site no longer asks for them, no edit there can
    /// show that they have been put right, so that lasts while any other is to get the same content.
    fn holds_images(&self, failure: &ChangeFailure) -> bool {
        let wants_them =
            |site: &PlannedSite<'_>| site.target.name == failure.site && *site.target.images == failure.images;
        self.is_unresolved(failure) || (self.is_awaited(failure) && !self.all_sites().any(wants_them))
    }

    /// Whether the user has not corrected the failure: its site is still to get that content, or the site is gone and
    /// the spec is unchanged. An abort or undo was not about one site, so any that is to get that content counts.
    fn is_unresolved(&self, failure: &ChangeFailure) -> bool {
        match self.all_sites().find(|site| site.target.name == failure.site) {
            _ if failure.recall.is_some() && self.is_awaited(failure) => true,
            Some(site) => awaits(site, failure),
            None => failure.spec_digest == self.workload.spec_digest,
        }
    }

    /// The failure that status reports, if a site is held.
    pub(super) fn holding_failure(&self) -> Option<&ChangeFailure> {
        let failures = &self.progress.checkpoint.failures;
        let held = self.sites.iter().find(|site| site.is_held)?;
        let own = || failures.iter().rfind(|failure| failure.content == held.target.desired.digest);
        failures.iter().rfind(|failure| self.is_unresolved(failure)).or_else(own).or(failures.last())
    }

    /// The failure that happened at this site, while it holds it.
    pub(super) fn failure_at(&self, site: &PlannedSite<'_>) -> Option<&ChangeFailure> {
        let mut failures = self.progress.checkpoint.failures.iter().filter(|it| site.is_held && it.recall.is_none());
        failures.rfind(|failure| failure.site == site.target.name && failure.content == site.target.desired.digest)
    }

    /// The site has content that a person has called back, whatever the spec says by now.
    pub(super) fn has_recalled_content(&self, site: &PlannedSite<'_>) -> bool {
        self.progress.checkpoint.failures.iter().any(|it| it.recall.is_some() && site.target.has(&it.content))
    }

    /// Whether the site is to leave content that was called back, or that failed under a policy that rolls back.
    pub(super) fn must_leave_failure(&self, site: &PlannedSite<'_>) -> bool {
        let rolls_back = self.policy.rolls_back;
        let is_on =
            |failure: &ChangeFailure| (rolls_back || failure.recall.is_some()) && site.target.has(&failure.content);
        self.workload.layout != WorkloadLayout::DaemonPods
            && ((rolls_back && site.is_left_out())
                || site.is_recalled
                || (self.progress.checkpoint.failures.iter().any(is_on) && !site.has_last_good()))
    }
}

fn awaits(site: &PlannedSite<'_>, failure: &ChangeFailure) -> bool {
    site.target.desired.digest == failure.content && site.is_affected()
}

/// Of any but the last two aborts and undos only the first content is kept, which is enough to hold its spec.
fn forget_oldest(failures: &mut Vec<ChangeFailure>) {
    let is_one_recall = |a: &ChangeFailure, b: &ChangeFailure| {
        a.recall.is_some() && (a.recall, a.at, &a.spec_digest) == (b.recall, b.at, &b.spec_digest)
    };
    let mut whole_recalls = 0..2;
    let newest = failures.chunk_by(is_one_recall).rev().take(MAX_FAILURES);
    let kept: Vec<_> =
        newest.map(|one| if one.len() > 1 && whole_recalls.next().is_some() { one } else { &one[..1] }).collect();
    *failures = kept.into_iter().rev().flatten().cloned().collect();
}

pub(super) fn shortened(cause: &str) -> String {
    cause[..cause.floor_char_boundary(MAX_CAUSE)].into()
}
