//! Each site's last good content. It comes from a rollout that passed every wave, or from evidence, and is never a guess.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
};

use smol_str::SmolStr;

use super::{RolloutPlanner, pulls::needs_pull, site::PlannedSite, waves::is_unproved};
use crate::{
    Digest, Evidence, NoEvidence, RetainedRevisions, RolloutTarget, SiteContent, WorkloadLayout,
    progress::{ChangeState, RolloutCheckpoint, TargetUpdate},
};

/// How many good contents the checkpoint names, and how many unfinished ones. Others need evidence again if the record
/// is lost.
const MAX_CONTENTS: usize = 32;

impl RolloutPlanner<'_> {
    /// Finds the last good content of the sites that have none stored. Those are new sites, or all sites when a policy
    /// is first named or the record was lost.
    pub(super) fn find_last_good(&mut self) {
        let lacks =
            |site: &PlannedSite<'_>| site.last_good().is_none() && site.progress.change_state != ChangeState::Cleared;
        if !self.sites.iter().any(lacks) {
            return;
        }
        let Some(revision) = self.progress.checkpoint.last_good.clone().or_else(|| self.common_revision()) else {
            return;
        };
        let earlier: Vec<(usize, Option<SiteContent>)> = (0..self.sites.len())
            .filter(|index| lacks(&self.sites[*index]))
            .map(|index| (index, (self.workload.content_at)(&revision, self.sites[index].position)))
            .collect();
        let (mut known, mut in_doubt) = (self.good_contents(), self.contents_in_doubt());
        in_doubt.extend(self.progress.checkpoint.unfinished_contents.iter().cloned());
        // The site has what that revision gives it, and nothing suggests that this is a half-finished change.
        let is_at_rest = |site: &PlannedSite<'_>, content: &SiteContent| {
            site.target.has(&content.digest)
                && site.change_under_test().is_none()
                && !in_doubt.contains(&content.digest)
        };
        for (site, content) in
            earlier.iter().filter_map(|(index, content)| Some((&self.sites[*index], content.as_ref()?)))
        {
            if self.progress.checkpoint.good_contents.contains(&content.digest)
                || (is_at_rest(site, content) && site.target.is_available())
            {
                known.entry(content.digest.clone()).or_insert_with(|| content.clone());
            }
        }
        if !known.is_empty() {
            self.progress.checkpoint.last_good = Some(revision);
        }

        for (index, content) in earlier {
            let site = &mut self.sites[index];
            let target = site.target;
            // If the pool's labels have changed since, the revision would not give it what it has.
            let own = || known.get(target.applied.map_or(target.desired.digest.as_str(), |applied| applied.digest));
            let is_finished = |own: &&SiteContent| {
                target.applied.is_some() && !self.progress.checkpoint.unfinished_contents.contains(&own.digest)
            };
            let has_its_own = has_good_content(target, &self.progress.checkpoint);
            let by_revision = || content.as_ref().filter(|content| !has_its_own && known.contains_key(&content.digest));
            let good = own().filter(is_finished).or_else(by_revision).or_else(own);
            if let Some(good) = good {
                let progress = site.edit();
                progress.ahead = is_ahead(target, good, &self.progress.checkpoint);
                progress.last_good = Some(good.clone());
                progress.update.iter_mut().filter(|it| it.content == good.digest).for_each(TargetUpdate::end_trial);
            } else if target.has_desired() && content.is_some_and(|content| is_at_rest(site, &content)) {
                site.edit().change_state = ChangeState::Cleared;
            }
        }
    }

    /// The one revision that every online site has. If they differ, a change is half done, and either half may be bad.
    fn common_revision(&self) -> Option<SmolStr> {
        let online = || self.sites.iter().filter(|site| site.target.online && site.target.applied.is_some());
        let outdated = online().filter(|site| !site.target.has_desired()).find_map(|site| site.target.applied);
        let revision = outdated.map_or(self.workload.revision, |applied| applied.revision);
        let has_it = |site: &PlannedSite<'_>| {
            let content = (self.workload.content_at)(revision, site.position);
            site.change_under_test().is_none() && content.is_some_and(|content| site.target.has(&content.digest))
        };
        online().all(has_it).then(|| revision.into())
    }

    /// What is last good at some site.
    fn good_contents(&self) -> BTreeMap<Digest, SiteContent> {
        let mut known = BTreeMap::new();
        for good in self.sites.iter().filter_map(PlannedSite::last_good) {
            if !known.contains_key(&good.digest) {
                known.insert(good.digest.clone(), good.clone());
            }
        }
        known
    }

    /// What has failed, or is still on its way to some site.
    fn contents_in_doubt(&self) -> BTreeSet<Digest> {
        let is_pending = |site: &&PlannedSite<'_>| {
            let is_outdated = site.target.applied.is_some() && !site.target.has_desired();
            site.is_affected()
                && !site.is_left_behind()
                && (is_outdated
                    || site.change_under_test().is_some()
                    || site.progress.change_state == ChangeState::Failed)
        };
        let pending = self.sites.iter().filter(is_pending).map(|site| &site.target.desired.digest);
        let failed = self.progress.checkpoint.failures.iter().map(|failure| &failure.content);
        pending.chain(failed).collect::<BTreeSet<_>>().into_iter().cloned().collect()
    }

    /// Decides what a pool with no workload and no last good content is to start with.
    pub(super) fn clear_new_sites(&mut self) {
        let is_new = |site: &PlannedSite<'_>| {
            site.target.applied.is_none()
                && site.last_good().is_none()
                && site.is_affected()
                && site.change_under_test().is_none()
        };
        let has_new = self.workload.layout == WorkloadLayout::Pools && self.sites.iter().any(is_new);
        if !has_new && self.sites.iter().all(|site| site.progress.change_state != ChangeState::Cleared) {
            return;
        }
        let in_doubt = self.contents_in_doubt();
        let is_under_way = self.sites.iter().any(|site| site.target.applied.is_some() && self.is_concerned(site));
        for index in 0..self.sites.len() {
            let site = &self.sites[index];
            let desired = &site.target.desired.digest;
            let is_first =
                site.progress.change_state == ChangeState::Cleared && site.progress.cleared.as_ref() != Some(desired);
            if is_first && in_doubt.contains(desired) {
                // Other sites now wait for proof of the same content, so a failure here must count against it.
                let progress = self.sites[index].edit();
                (progress.change_state, progress.update) = (ChangeState::Untried, None);
            } else if has_new && is_new(site) {
                match self.content_at_last_good(site) {
                    Some(content) if in_doubt.contains(&content.digest) => {
                        let mut alike = self.sites.iter().filter(|other| other.target.desired.digest == *desired);
                        if let Some(theirs) = alike.find_map(PlannedSite::last_good).cloned() {
                            self.sites[index].edit().last_good = Some(theirs);
                        }
                    }
                    Some(content) if content.digest != *desired => self.sites[index].first_content = Some(content),
                    None if is_under_way || in_doubt.contains(desired) => {}
                    _ => self.sites[index].edit().change_state = ChangeState::Cleared,
                }
            }
        }
    }

    fn content_at_last_good(&self, site: &PlannedSite<'_>) -> Option<SiteContent> {
        (self.workload.content_at)(self.progress.checkpoint.last_good.as_ref()?, site.position)
    }

    /// Once the last wave has passed, the proved content becomes last good, for the offline sites too.
    pub(super) fn complete(&mut self) {
        let proofs = self.proofs();
        for index in 0..self.sites.len() {
            if !self.takes_part(&self.sites[index]) {
                continue;
            }
            let site = &mut self.sites[index];
            // Going back waits for no pull, so a site must not have to go back to images that it has yet to pull.
            let must_pull = self.policy.pre_pull.is_some() && needs_pull(site);
            if proofs.include_content_of(site) && !must_pull {
                site.edit().last_good = Some(site.target.desired.clone());
            } else if proofs.cover(site) {
                let (content, progress) = (site.target.desired.digest.clone(), site.edit());
                (progress.change_state, progress.cleared) = (ChangeState::Cleared, Some(content));
            } else {
                continue;
            }
            let is_idle = site.target.is_idle();
            let progress = site.edit();
            progress.ahead = false;
            progress.update.take_if(|update| is_idle || update.soaked || update.content != progress.desired);
            progress.update.iter_mut().for_each(TargetUpdate::end_trial);
        }
        self.progress.passed.clear();
        self.progress.consents.promoted.clear();
        // Waves that were promoted may have passed without any.
        if proofs.are_empty() {
            return;
        }
        self.progress.completed = Some(self.progress.rollout);
        for site in self.sites.iter_mut().filter(|site| site.progress.tolerated.is_some() && !site.is_left_behind()) {
            site.edit().tolerated.iter_mut().for_each(|failure| failure.settled = true);
        }
        // A site that joined a wave after it had passed may still be trying images that no other ran.
        if !self.sites.iter().any(|site| site.is_held || (self.takes_part(site) && is_unproved(site))) {
            self.progress.checkpoint.last_good = Some(self.workload.revision.into());
        }
    }

    /// Advances last good where no rollout is needed: for a cleared site that has become available, and for a revision
    /// that changes no site.
    pub(super) fn settle_last_good(&mut self) {
        for site in &mut self.sites {
            let target = site.target;
            let has_proved =
                site.progress.change_state == ChangeState::Cleared && target.has_desired() && target.is_available();
            // The same content is stored under its newest revision, so that the older one can be pruned.
            if has_proved || (site.desires_last_good() && site.last_good() != Some(target.desired)) {
                let progress = site.edit();
                (progress.last_good, progress.change_state) = (Some(target.desired.clone()), ChangeState::Untried);
            }
        }
        self.settle_pinned();
        if !self.sites.iter().any(|site| self.is_concerned(site))
            && self.sites.iter().any(PlannedSite::desires_last_good)
            && !(self.revision_has_passed() || self.has_change_for_pinned_sites_alone())
        {
            self.progress.checkpoint.last_good = Some(self.workload.revision.into());
        }
    }

    /// A pinned site that is available on the last good revision must not fall back to an older one when its pin ends.
    fn settle_pinned(&mut self) {
        for index in 0..self.pinned.len() {
            let site = &self.pinned[index];
            if site.has_last_good() || !site.target.is_available() {
                continue;
            }
            let is_good = |content: &SiteContent| {
                site.target.has(&content.digest)
                    && (site.progress.pin.as_ref().is_some_and(|pin| pin.moves)
                        || self.progress.checkpoint.good_contents.contains(&content.digest))
            };
            if let Some(content) = self.content_at_last_good(site).filter(is_good) {
                let progress = self.pinned[index].edit();
                (progress.last_good, progress.ahead) = (Some(content), false);
            }
        }
    }

    /// No site has tried such a change, so its revision must not count as good.
    fn has_change_for_pinned_sites_alone(&self) -> bool {
        let known = LazyCell::new(|| self.good_contents());
        self.pinned.iter().any(|site| site.is_affected() && !known.contains_key(&site.target.desired.digest))
    }

    /// Notes the good contents in the checkpoint, and says which revisions they need.
    pub(super) fn retain_last_good(&mut self) -> RetainedRevisions {
        let mut distinct: Vec<&SiteContent> = self.sites.iter().filter_map(PlannedSite::last_good).collect();
        distinct.dedup();
        let checkpoint = &self.progress.checkpoint;
        let revisions = distinct.iter().map(|good| &good.revision).chain(&checkpoint.last_good).cloned();
        let for_undo = checkpoint.earlier_good.iter().rev().take(self.earlier_good_limits().1);
        let for_pins = self.pinned.iter().flat_map(|site| {
            let pinned = site.progress.pin.as_ref().and_then(|pin| pin.content.as_ref());
            pinned.into_iter().chain(site.last_good()).map(|content| &content.revision)
        });
        // A pool that is leaving may be chosen again, and then have to go back.
        let for_leaving = self.leaving.iter().filter_map(|pool| Some(&pool.last_good.as_ref()?.revision));
        let others = for_undo.chain(for_pins).chain(for_leaving).cloned();
        let revisions = revisions.chain(others).chain([self.workload.revision.into()]).collect();
        // A site may be on a good content that cannot be rendered again, because its inputs were lost with the record.
        let unrenderable =
            self.sites.iter().filter(|it| it.last_good().is_none() && has_good_content(it.target, checkpoint));
        let unrenderable = unrenderable.filter_map(|site| Some(site.target.applied?.digest));
        let digests: BTreeSet<&str> = distinct.iter().map(|good| good.digest.as_str()).chain(unrenderable).collect();

        let ahead = self.all_sites().filter(|site| site.progress.ahead).flat_map(|site| {
            let applied = site.target.applied.filter(|_| !site.has_last_good()).map(|applied| applied.digest);
            // A site may be leaving a good content that is older than its last good one.
            let applied =
                applied.filter(|it| site.change_under_test().is_none() || !checkpoint.good_contents.contains(*it));
            applied.into_iter().chain(site.change_under_test().map(|update| update.content.as_str()))
        });
        let unfinished = ahead.collect::<BTreeSet<_>>().into_iter().take(MAX_CONTENTS).map(Digest::from).collect();

        let is_in_doubt = self.sites.iter().any(|site| self.is_concerned(site))
            || checkpoint.failures.iter().any(|failure| failure.spec_digest == self.workload.spec_digest);
        let for_new_nodes = if is_in_doubt && self.is_governed() {
            checkpoint.last_good.clone()
        } else {
            Some(self.workload.revision.into())
        };
        if !digests.is_empty() {
            self.progress.checkpoint.good_contents = digests.into_iter().take(MAX_CONTENTS).map(Digest::from).collect();
        }
        self.progress.checkpoint.unfinished_contents = unfinished;
        RetainedRevisions { revisions, for_new_nodes }
    }
}

/// [`crate::progress::SiteProgress::ahead`], for a site of which nothing is stored.
fn is_ahead(target: &RolloutTarget<'_>, good: &SiteContent, checkpoint: &RolloutCheckpoint) -> bool {
    let mut failed = checkpoint.failures.iter().map(|failure| &failure.content);
    if target.has(&good.digest) {
        // It may have been sent back, and not have arrived.
        let may_have_old_pods = !matches!(
            target.evidence,
            Evidence::Available | Evidence::None(NoEvidence::NoReplicas | NoEvidence::Drifted)
        );
        return may_have_old_pods && failed.next().is_some();
    }
    target.has_desired() || failed.chain(&checkpoint.unfinished_contents).any(|content| target.has(content))
}

/// Whether the site has content that was last good somewhere, and that is not part of an unfinished change.
fn has_good_content(target: &RolloutTarget<'_>, checkpoint: &RolloutCheckpoint) -> bool {
    target.applied.is_some_and(|applied| {
        checkpoint.good_contents.contains(applied.digest) && !checkpoint.unfinished_contents.contains(applied.digest)
    })
}
