//! What the present rollout has proved so far, and for which other sites that speaks.

use std::collections::{BTreeMap, BTreeSet};

use super::{RolloutPlanner, site::PlannedSite};
use crate::{
    Digest,
    progress::{TargetUpdate, UpdatePhase, UpdatePurpose},
};

#[derive(Default)]
pub(super) struct ProvedChanges<'a> {
    contents: BTreeSet<&'a Digest>,
    /// For each set of images, the latest rollout whose change was proved with it.
    images: BTreeMap<&'a Digest, u64>,
    latest: Option<u64>,
}

impl ProvedChanges<'_> {
    /// A site has run exactly what this one is to get.
    pub(super) fn include_content_of(&self, site: &PlannedSite<'_>) -> bool {
        self.contents.contains(&site.target.desired.digest)
    }

    /// A site has proved something as new as this one's change. Proof of an earlier change says nothing of a later one.
    pub(super) fn are_as_new_as(&self, site: &PlannedSite<'_>) -> bool {
        self.latest >= Some(site.progress.rollout)
    }

    /// Sites may differ by their tweaks and still try the same change, but no proof covers an image that it did not run.
    pub(super) fn cover(&self, site: &PlannedSite<'_>) -> bool {
        let ran_its_images = || self.images.get(site.target.images) >= Some(&site.progress.rollout);
        // A site on trial has its images already, and they may be the very thing that it is trying.
        let keeps_its_images =
            !site.target.images_change && (site.change_under_test().is_none() || site.target.is_idle());
        self.include_content_of(site) || (self.are_as_new_as(site) && (keeps_its_images || ran_its_images()))
    }
}

impl<'a> RolloutPlanner<'a> {
    pub(super) fn proofs(&self) -> ProvedChanges<'a> {
        let mut proofs = ProvedChanges::default();
        for site in
            self.sites.iter().filter(|site| site.change_under_test().is_some_and(|update| self.is_proof(update)))
        {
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

    /// A canary frees the rest of its wave after the first wave's soak, though its own wave's may be longer.
    pub(super) fn is_proof(&self, update: &TargetUpdate) -> bool {
        let available_for = self.progress.clock.reading.saturating_sub(update.since);
        update.soaked
            || (update.purpose == UpdatePurpose::Canary
                && update.phase == UpdatePhase::Available
                && available_for >= self.policy.waves[self.first_wave].soak)
    }

    /// Whether a site that starts now goes as one of its wave, or ahead of it.
    pub(super) fn purpose_for(&self, site: &PlannedSite<'_>, proofs: &ProvedChanges<'_>) -> UpdatePurpose {
        if site.wave <= self.first_wave || proofs.cover(site) { UpdatePurpose::Wave } else { UpdatePurpose::Canary }
    }
}
