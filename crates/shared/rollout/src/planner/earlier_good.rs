//! The earlier good revisions, to which an undo or a pin can go back, and what each gave each site.

use std::collections::BTreeSet;

use super::{RolloutPlanner, site::PlannedSite};
use crate::{Digest, SiteContent, WorkloadLayout};

/// Of how many earlier revisions a site remembers its own content. Each makes the record larger.
const MAX_PER_SITE: usize = 3;

impl RolloutPlanner<'_> {
    /// How many earlier good revisions are remembered, and how many of those are kept from being pruned.
    pub(super) fn earlier_good_limits(&self) -> (usize, usize) {
        match self.workload.layout {
            // The others last for as long as the workload's own revisionHistoryLimit keeps them.
            WorkloadLayout::Pools => (10, 1),
            WorkloadLayout::StaticPods => (2, 2),
            WorkloadLayout::DaemonPods => (0, 0),
        }
    }

    pub(super) fn note_earlier_good(&mut self) {
        for site in self.sites.iter_mut().chain(&mut self.pinned) {
            let [before, now] = [site.stored_last_good, site.last_good()].map(|good| good.map(|it| &it.digest));
            if before != now && (site.progress.outdated || site.progress.cleared.is_some()) {
                let progress = site.edit();
                (progress.outdated, progress.cleared) = (false, None);
            }
        }
        self.note_replaced_revision();
        self.progress.checkpoint.earlier_good.retain(|good| (self.workload.is_stored)(good));
        // Only a pool's labels make a revision give one site different things at different times.
        if self.workload.layout == WorkloadLayout::Pools {
            self.note_replaced_contents();
        }
    }

    /// Remembers the last good revision that this decision has replaced, unless both give every site the same.
    fn note_replaced_revision(&mut self) {
        let (Some(before), Some(now)) = (self.stored_last_good.take(), self.progress.checkpoint.last_good.clone())
        else {
            return;
        };
        let digest_at = |revision: &str, position| (self.workload.content_at)(revision, position).map(|it| it.digest);
        let differ = |position| digest_at(&before, position) != digest_at(&now, position);
        let is_other = before != now && (0..self.workload.targets.len()).any(differ);
        for site in self.sites.iter_mut().chain(&mut self.pinned).filter(|_| is_other) {
            if !site.progress.outdated && site.last_good().is_some_and(|good| good.revision != now) {
                site.edit().outdated = true;
            }
            if site.progress.cleared.as_ref().is_some_and(|cleared| *cleared != site.target.desired.digest) {
                site.edit().cleared = None;
            }
        }
        let (remembered, _) = self.earlier_good_limits();
        let checkpoint = &mut self.progress.checkpoint;
        checkpoint.changed_pool.take_if(|_| is_other);
        let earlier = &mut checkpoint.earlier_good;
        earlier.retain(|good| *good != now && *good != before);
        earlier.extend(is_other.then_some(before));
        earlier.drain(..earlier.len().saturating_sub(remembered));
    }

    fn note_replaced_contents(&mut self) {
        let checkpoint = &self.progress.checkpoint;
        for site in self.sites.iter_mut().chain(&mut self.pinned) {
            let Some((before, now)) = site.stored_last_good.zip(site.last_good()) else { continue };
            if before.revision == now.revision {
                continue;
            }
            let earlier = &mut site.edit().earlier_good;
            earlier.retain(|content| content.revision != before.revision);
            earlier.push(before.clone());
            earlier.retain(|content| checkpoint.good_revisions().any(|good| *good == content.revision));
            earlier.drain(..earlier.len().saturating_sub(MAX_PER_SITE));
        }
    }

    /// What a revision that was seen to be good gives the site. `None` for any other, and where a kind cannot go back.
    ///
    /// The pool's labels may by now choose tweaks that no site ever ran with it. The site then gets what it had itself.
    pub(super) fn good_content(&self, site: &PlannedSite<'_>, revision: &str) -> Option<SiteContent> {
        if self.workload.layout == WorkloadLayout::DaemonPods {
            return None;
        }
        let is_of_revision = |content: &&SiteContent| content.revision == revision;
        if let Some(own) = site.last_good().filter(is_of_revision) {
            return Some(own.clone());
        }
        self.progress.checkpoint.good_revisions().find(|good| *good == revision)?;
        let by_labels = (self.workload.content_at)(revision, site.position)?;
        let had = site.progress.earlier_good.iter().find(is_of_revision);
        Some(had.filter(|_| !self.once_good().contains(&by_labels.digest)).cloned().unwrap_or(by_labels))
    }

    /// What is or was last good at some site.
    fn once_good(&self) -> &BTreeSet<Digest> {
        self.once_good.get_or_init(|| {
            let contents = self.all_sites().flat_map(|site| site.progress.earlier_good.iter().chain(site.last_good()));
            contents.map(|content| content.digest.clone()).collect()
        })
    }
}
