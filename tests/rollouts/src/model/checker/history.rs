//! The checker's own memory of the sites. It survives every restart and lost record, and counts only time that the
//! manager could see.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    fleet::{DEADLINE, ObservedSite, PodContent, SimulatedFleet, SiteWrite, WorkloadKind},
    kubernetes::pool_of,
    model::{SOAKS, wave_of},
};

#[derive(Default)]
pub(super) struct SiteHistory {
    pub(super) wave: usize,
    /// The image that it started with, until it is updated.
    pub(super) first_image: Option<String>,
    /// What the manager last sent it.
    pub(super) given: Option<PodContent>,
    /// It has not been rolled out since then.
    pub(super) is_updating: bool,
    pub(super) is_edited_by_hand: bool,
    /// What it was available on when a rollout was last complete, unless something newer may have passed since.
    pub(super) good: Option<PodContent>,
    /// It has been given something since it was last up to date in a complete rollout.
    pub(super) may_be_ahead: bool,
    /// An image that it could not try, offline or with no replicas, while another site had proved a change in its wave.
    pub(super) skipped_for: Option<String>,
    /// The desired image that is available there, and for how long it has been without a break.
    available: Option<(String, u64)>,
    /// For how long in all it has been no evidence, since it was last given something.
    pub(super) unavailable_for: u64,
    live: Option<PodContent>,
}

#[derive(Default)]
pub(super) struct FleetHistory {
    pub(super) sites: BTreeMap<String, SiteHistory>,
    pub(super) first_install: String,
    /// The images that have been available anywhere.
    pub(super) seen_available: BTreeSet<String>,
    /// The images that have been available through the first wave's soak, anywhere.
    pub(super) proved: BTreeSet<String>,
    /// The images that have been available in a wave through its soak.
    pub(super) proved_in: BTreeSet<(usize, String)>,
    /// The images with which a site has been updated.
    pub(super) tried: BTreeSet<String>,
    /// Each site that has used up the deadline, or whose worker was bound to fail, and on what.
    pub(super) may_have_failed: BTreeSet<(String, PodContent)>,
    /// For each desired image, the sites that have been due for it, in one wave, ever since it came to be desired.
    pub(super) due: BTreeMap<String, BTreeMap<String, usize>>,
}

impl FleetHistory {
    pub(super) fn installed(image: &str) -> Self {
        Self { first_install: image.into(), ..Self::default() }
    }

    pub(super) fn note_hand_edit(&mut self, pool: &str) {
        if let Some(site) = self.sites.get_mut(pool) {
            site.is_edited_by_hand = true;
        }
    }

    /// A write that leaves the pod template alone does not make a hand edit the manager's.
    pub(super) fn without_hand_edit(&self, mut write: SiteWrite) -> SiteWrite {
        if let SiteWrite::Update { site, content } = &mut write
            && let Some(SiteHistory { is_edited_by_hand: true, given: Some(given), live: Some(live), .. }) =
                self.sites.get(site)
            && live.has_same_pods(content)
        {
            *content = PodContent { strategy: content.strategy, ..given.clone() };
        }
        write
    }

    /// The sites have been as last observed for this long.
    pub(super) fn pass_time(&mut self, seconds: u64) {
        for (name, site) in &mut self.sites {
            let Some((image, duration)) = &mut site.available else {
                site.unavailable_for += seconds;
                if site.unavailable_for >= DEADLINE {
                    let contents = site.given.iter().chain(&site.live);
                    self.may_have_failed.extend(contents.map(|content| (name.clone(), content.clone())));
                }
                continue;
            };
            *duration += seconds;
            if *duration >= SOAKS[0] {
                self.proved.insert(image.clone());
            }
            if *duration >= SOAKS[site.wave] {
                self.proved_in.insert((site.wave, image.clone()));
            }
        }
    }

    /// Takes in what the operator and Kubernetes have done, which the manager's writes are an answer to.
    pub(super) fn note_desires(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite]) {
        self.sites.retain(|name, _| fleet.pools.contains_key(pool_of(name)));
        self.due.retain(|image, _| sites.iter().any(|site| site.desires(image)));
        for image in sites.iter().filter_map(|site| Some(&site.desired.as_ref()?.image)) {
            let waves = sites.iter().filter(|site| site.desires(image));
            let waves: BTreeMap<_, _> = waves.map(|site| (site.name.clone(), wave_of(fleet, site.pool()))).collect();
            let ran_another = |name: &str| {
                self.sites.get(name).is_some_and(|site| site.live.as_ref().is_some_and(|live| live.image != *image))
            };
            let at_first = || waves.clone().into_iter().filter(|(name, _)| ran_another(name)).collect();
            self.due.entry(image.clone()).or_insert_with(at_first).retain(|name, wave| waves.get(name) == Some(wave));
        }
        for site in sites {
            let Some(history) = self.sites.get_mut(&site.name) else { continue };
            history.wave = wave_of(fleet, site.pool());
            let Some(image) = site.available_image() else { continue };
            history.is_updating = false;
            self.seen_available.insert(image.into());
            // A first install has no soak.
            if image == self.first_install {
                self.proved.insert(image.into());
            }
            if SOAKS[history.wave] == 0 {
                self.proved_in.insert((history.wave, image.into()));
            }
        }
    }

    pub(super) fn note_skipped_sites(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite]) {
        for site in sites.iter().filter(|site| !site.online || site.replicas == 0) {
            let (wave, Some(desired)) = (wave_of(fleet, site.pool()), &site.desired) else { continue };
            let mut others =
                sites.iter().filter(|it| wave_of(fleet, it.pool()) == wave).filter_map(|it| it.desired.as_ref());
            if others.any(|other| self.proved_in.contains(&(wave, other.image.clone())))
                && let Some(history) = self.sites.get_mut(&site.name)
            {
                history.skipped_for = Some(desired.image.clone());
            }
        }
    }

    pub(super) fn note_write(&mut self, fleet: &SimulatedFleet, write: &SiteWrite) {
        match write {
            SiteWrite::Create { site, content } => {
                let (first_image, given) = (Some(content.image.clone()), Some(content.clone()));
                let history = SiteHistory { first_image, given, may_be_ahead: true, ..SiteHistory::default() };
                self.sites.insert(site.clone(), history);
            }
            SiteWrite::Update { site, content } => {
                self.tried.insert(content.image.clone());
                if fleet.workload == WorkloadKind::StaticSet && content.image.starts_with("broken") {
                    self.may_have_failed.insert((site.clone(), content.clone()));
                }
                let history = self.sites.entry(site.clone()).or_default();
                history.is_edited_by_hand &= history.given.as_ref().is_some_and(|given| given.has_same_pods(content));
                (history.given, history.first_image) = (Some(content.clone()), None);
                (history.is_updating, history.may_be_ahead, history.unavailable_for) = (true, true, 0);
            }
            SiteWrite::Remove { site } => drop(self.sites.remove(site)),
            SiteWrite::DeletePod { .. } => {}
        }
    }

    /// Takes in the sites as the manager's writes have left them.
    pub(super) fn observe(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], is_complete: bool) {
        // A rollout can end without the state Complete, as when a site that it does not concern has drifted.
        let is_sent = |site: &ObservedSite| {
            site.live == site.desired || self.sites.get(&site.name).is_some_and(|it| it.is_edited_by_hand)
        };
        let is_sent_everywhere = sites.iter().all(|site| !site.online || site.desired.is_none() || is_sent(site));
        for site in sites {
            let Some(live) = &site.live else {
                if let Some(history) = self.sites.get_mut(&site.name) {
                    history.available = None;
                }
                continue;
            };
            let first = || SiteHistory { first_image: Some(live.image.clone()), ..SiteHistory::default() };
            let history = self.sites.entry(site.name.clone()).or_insert_with(first);
            history.wave = wave_of(fleet, site.pool());
            // Kubernetes recreates a daemon pod from the present template, whatever its wave.
            history.may_be_ahead |= history.live.as_ref() != Some(live);
            history.live = Some(live.clone());
            // A workload that is waiting to be removed goes on soaking, in case its pool is chosen again.
            let available = site.available_image().filter(|image| site.desires(image) || site.desired.is_none());
            if history.available.as_ref().map(|(image, _)| image.as_str()) != available {
                history.available = available.map(|image| (image.into(), 0));
            }

            let is_up_to_date = site.live == site.desired && available.is_some() && !history.is_edited_by_hand;
            if is_complete && is_up_to_date {
                (history.good, history.may_be_ahead) = (Some(live.clone()), false);
            } else if history.good != site.desired && (is_complete || (is_sent_everywhere && available.is_some())) {
                history.good = None;
            }
        }
    }
}
