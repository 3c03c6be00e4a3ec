//! What the current rollout has proved so far, and which other sites may rely on that.

use std::collections::{BTreeMap, BTreeSet};

use super::{RolloutPlanner, site::PlannedSite};
use crate::{
    Digest,
    progress::{UpdatePhase, UpdatePurpose},
};

#[derive(Default)]
pub(super) struct ProvedChanges<'a> {
    contents: BTreeSet<&'a Digest>,
    /// For each set of images, the latest rollout whose change was proved with it.
    images: BTreeMap<&'a Digest, u64>,
    latest: Option<u64>,
}

impl ProvedChanges<'_> {
    pub(super) fn are_empty(&self) -> bool {
        self.contents.is_empty()
    }

    /// Whether some site has proved exactly the content that this one is to get.
    pub(super) fn include_content_of(&self, site: &PlannedSite<'_>) -> bool {
        self.contents.contains(&site.target.desired.digest)
    }

    /// Whether some site has proved a change at least as new as this one's. Proof of an earlier change says nothing of
    /// a later one.
    pub(super) fn are_as_new_as(&self, site: &PlannedSite<'_>) -> bool {
        self.latest >= Some(site.progress.rollout)
    }

    /// Whether this site may rely on what others have proved. Their tweaks may differ, but it may not get an image that
    /// none of them ran.
    pub(super) fn cover(&self, site: &PlannedSite<'_>) -> bool {
        let ran_its_images = || self.images.get(site.target.images) >= Some(&site.progress.rollout);
        // A site that is testing a change already has the new images, so having them shows nothing.
        let keeps_its_images =
            !site.target.images_change && (site.change_under_test().is_none() || site.target.is_idle());
        self.include_content_of(site) || (self.are_as_new_as(site) && (keeps_its_images || ran_its_images()))
    }
}

impl<'a> RolloutPlanner<'a> {
    pub(super) fn proofs(&self) -> ProvedChanges<'a> {
        let mut proofs = ProvedChanges::default();
        for site in self.sites.iter().filter(|site| self.is_proof(site)) {
            let rollout = site.progress.rollout;
            proofs.contents.insert(&site.target.desired.digest);
            proofs
                .images
                .entry(site.target.images)
                .and_modify(|latest| *latest = rollout.max(*latest))
                .or_insert(rollout);
            proofs.latest = proofs.latest.max(Some(rollout));
        }
        proofs
    }

    /// Whether the site has proved its change. A canary has after the first wave's soak, even if its own wave's soak is
    /// longer. A site that had no ready pod before has not, unless a person or the other sites vouch for the change.
    pub(super) fn is_proof(&self, site: &PlannedSite<'_>) -> bool {
        let Some(update) = site.change_under_test() else { return false };
        let available_for = self.progress.clock.reading.saturating_sub(update.since);
        let as_canary = || {
            update.purpose == UpdatePurpose::Canary
                && update.phase == UpdatePhase::Available
                && available_for >= self.soak_for(site, self.first_wave)
                && self.check_hold(site, update).is_none()
        };
        (update.soaked || as_canary()) && (!site.was_down() || site.is_hurried || self.has_passed_elsewhere(site))
    }

    /// Whether a site that starts now goes as one of its wave, or ahead of it.
    pub(super) fn purpose_for(&self, site: &PlannedSite<'_>, proofs: &ProvedChanges<'_>) -> UpdatePurpose {
        if site.wave <= self.first_wave || proofs.cover(site) { UpdatePurpose::Wave } else { UpdatePurpose::Canary }
    }
}
