//! What the present rollout has proved so far, and for which other sites that speaks.

use std::collections::{BTreeMap, BTreeSet};

use super::{RolloutPlanner, site::Site};
use crate::{
    Digest,
    progress::{Phase, Purpose, TargetUpdate},
};

#[derive(Default)]
pub(super) struct Proofs<'a> {
    contents: BTreeSet<&'a Digest>,
    /// For each set of images, the latest rollout whose change was proved with it.
    images: BTreeMap<&'a Digest, u64>,
    latest: Option<u64>,
}

impl Proofs<'_> {
    /// A site has run exactly what this one is to get.
    pub(super) fn show_content_of(&self, site: &Site<'_>) -> bool {
        self.contents.contains(&site.target.desired.digest)
    }

    /// A site has proved something as new as this one's change. Proof of an earlier change says nothing of a later one.
    pub(super) fn reach(&self, site: &Site<'_>) -> bool {
        self.latest >= Some(site.progress.rollout)
    }

    /// Sites may differ by their tweaks and still try the same change, but no proof covers an image that it did not run.
    pub(super) fn vouch_for(&self, site: &Site<'_>) -> bool {
        let ran_its_images = || self.images.get(site.target.images) >= Some(&site.progress.rollout);
        // A site on trial has its images already, and they may be the very thing that it is trying.
        let keeps_its_images = !site.target.images_change && (site.trial().is_none() || site.target.is_idle());
        self.show_content_of(site) || (self.reach(site) && (keeps_its_images || ran_its_images()))
    }
}

impl<'a> RolloutPlanner<'a> {
    pub(super) fn proofs(&self) -> Proofs<'a> {
        let mut proofs = Proofs::default();
        for site in self.sites.iter().filter(|site| site.trial().is_some_and(|trial| self.is_proof(trial))) {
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
    pub(super) fn is_proof(&self, trial: &TargetUpdate) -> bool {
        let available_for = self.progress.clock.reading.saturating_sub(trial.since);
        trial.soaked
            || (trial.purpose == Purpose::Canary
                && trial.phase == Phase::Available
                && available_for >= self.policy.waves[self.first_wave].soak)
    }

    /// Whether a site that starts now goes as one of its wave, or ahead of it.
    pub(super) fn purpose_for(&self, site: &Site<'_>, proofs: &Proofs<'_>) -> Purpose {
        if site.wave <= self.first_wave || proofs.vouch_for(site) { Purpose::Wave } else { Purpose::Canary }
    }
}
