//! The checker's own memory of the sites. It survives every restart and lost record, and counts only time that the
//! manager could see.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{actions::Consents, tolerance::names_as_failed};
use crate::{
    fleet::{ObservedSite, PodContent, SimulatedFleet, SiteWrite, StatefulSetStrategy, WorkloadKind},
    kubernetes::pool_of,
    model::{SOAKS, setup::RunSetup, wave_of},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ReadinessBefore {
    Ready,
    /// It was at rest on its last good content, and unready for a cause of its own.
    Unready,
    /// The manager may see it either way.
    #[default]
    Unclear,
}

/// A site's update to an image that is not known to be good.
pub(super) struct SiteTrial {
    pub(super) content: PodContent,
    pub(super) before: ReadinessBefore,
    /// The wave that it was in when the status named it as failed.
    pub(super) failed_in: Option<usize>,
    /// Those that the manager is sure to have counted.
    pub(super) failed_readings: u32,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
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
    /// All that it was available on when a rollout may have ended, since the last undo.
    pub(super) rested_on: BTreeSet<PodContent>,
    /// It was added after the first wave had passed, and no site's desired content has changed since.
    pub(super) came_late: bool,
    /// The images that were last good while rollouts went on without it.
    pub(super) older_good: BTreeSet<String>,
    /// The manager knew where to send it when a change was called back.
    pub(super) has_a_way_back: bool,
    /// It has been given something since it was last up to date in a complete rollout.
    pub(super) may_be_ahead: bool,
    /// An image that it could not try, offline or with no replicas, while another site had proved a change in its wave.
    pub(super) skipped_for: Option<String>,
    /// The desired image that is available there, and for how long it has been without a break.
    available: Option<(String, u64)>,
    /// For how long in all it has been no evidence, since it was last given something.
    pub(super) unavailable_for: u64,
    pub(super) live: Option<PodContent>,
    desired: Option<PodContent>,
    pub(super) is_available: bool,
    /// Nothing has touched it, or what the manager knows of it, since it was last up to date in a complete rollout.
    is_at_rest: bool,
    /// The record has been lost since then.
    was_forgotten: bool,
    /// Its pool's labels or taints have chosen a tweak since then.
    was_tweaked: bool,
    readiness: ReadinessBefore,
    pub(super) trial: Option<SiteTrial>,
    /// A reading has passed since it turned available.
    pub(super) has_passed_check: bool,
    /// Those that the manager may have counted, since it was last given something.
    pub(super) failed_readings: u32,
}

impl SiteHistory {
    pub(super) fn is_on_trial(&self) -> bool {
        self.trial.as_ref().is_some_and(|trial| trial.failed_in.is_none())
    }

    /// The last good revision does not tell what a pool with other labels had, and a hand edit stays.
    pub(super) fn can_be_returned(&self) -> bool {
        !(self.is_edited_by_hand || (self.was_forgotten && self.was_tweaked))
    }

    /// Whether the manager may go on without proof from it.
    pub(super) fn may_prove_nothing(&self) -> bool {
        self.trial
            .as_ref()
            .map_or(self.given.is_some(), |it| it.before != ReadinessBefore::Ready || it.failed_in.is_some())
    }

    pub(super) fn begin_trial(&mut self, fleet: &SimulatedFleet, name: &str, content: &PodContent) {
        let still_runs = self.live.as_ref().is_some_and(|it| fleet.kubernetes.kubelets.can_run(name, &it.image));
        let is_unchanged = still_runs == (self.readiness == ReadinessBefore::Ready);
        let before = if is_unchanged { self.readiness } else { ReadinessBefore::Unclear };
        self.trial = Some(SiteTrial { content: content.clone(), before, failed_in: None, failed_readings: 0 });
    }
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
            (site.is_edited_by_hand, site.is_at_rest) = (true, false);
        }
    }

    /// The manager may try each site afresh.
    pub(super) fn forget_trials(&mut self) {
        for site in self.sites.values_mut() {
            (site.trial, site.is_at_rest, site.readiness) = (None, false, ReadinessBefore::Unclear);
        }
    }

    pub(super) fn note_lost_record(&mut self) {
        self.forget_trials();
        self.sites.values_mut().for_each(|site| site.was_forgotten = true);
    }

    /// No wave waits for a pinned site.
    pub(super) fn set_aside(&mut self, pinned: &[ObservedSite]) {
        for site in pinned {
            self.due.values_mut().for_each(|due| due.retain(|name, _| *name != site.name));
            let Some(history) = self.sites.get_mut(&site.name) else { continue };
            (history.trial, history.is_updating, history.is_at_rest) = (None, false, false);
            // The checkpoint does not keep what a pinned site was in the middle of.
            history.good.take_if(|_| history.was_forgotten);
            history.skipped_for = site.desired.as_ref().map(|desired| desired.image.clone());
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
        for site in self.sites.values_mut() {
            *site.available.as_mut().map_or(&mut site.unavailable_for, |(_, duration)| duration) += seconds;
        }
    }

    /// Takes in the deadlines that have passed, and what the sites have proved.
    pub(super) fn note_outcomes(&mut self, sites: &[ObservedSite], setup: &RunSetup, consents: &Consents) {
        for site in sites {
            let Some(history) = self.sites.get(&site.name) else { continue };
            if history.unavailable_for >= setup.deadline_in(history.wave) {
                let tried = history.given.iter().chain(&history.live);
                self.may_have_failed.extend(tried.map(|content| (site.name.clone(), content.clone())));
            }
            let is_promoted = consents.promoted.contains(&history.wave);
            let is_hurried = is_promoted || consents.is_urgent;
            let was_unready = history.trial.as_ref().is_some_and(|it| it.before == ReadinessBefore::Unready);
            if (was_unready && !is_hurried) || !(is_promoted || setup.check.is_none() || history.has_passed_check) {
                continue;
            }
            let until_now = history.available.iter().map(|(image, duration)| (image.as_str(), *duration));
            for (image, duration) in until_now.chain(site.available_image().map(|image| (image, 0))) {
                if is_hurried || duration >= SOAKS[0] {
                    self.proved.insert(image.into());
                }
                if is_hurried || duration >= SOAKS[history.wave] {
                    self.proved_in.insert((history.wave, image.into()));
                }
            }
        }
    }

    /// Takes in what the operator and Kubernetes have done, which the manager's writes are an answer to. Says whether
    /// some site is to get other content.
    pub(super) fn note_desires(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite]) -> bool {
        let mut has_changed = false;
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
            history.was_tweaked |= fleet.pools[site.pool()].next || site.desired.iter().any(|it| it.tolerant);
            if history.desired != site.desired {
                has_changed |= history.desired.is_some() && site.desired.is_some();
                (history.trial, history.desired) = (None, site.desired.clone());
            }
            let Some(image) = site.available_image() else { continue };
            history.is_updating = false;
            self.seen_available.insert(image.into());
            // What a pool was created with is its last good content once it is available.
            if history.first_image.as_deref() == Some(image) && !fleet.workload.is_per_node() && history.good.is_none()
            {
                history.older_good.insert(image.into());
            }
            // A first install has no soak.
            if image == self.first_install {
                self.proved.insert(image.into());
            }
        }
        self.sites.values_mut().for_each(|site| site.came_late &= !has_changed);
        has_changed
    }

    pub(super) fn note_skipped_sites(
        &mut self,
        fleet: &SimulatedFleet,
        sites: &[ObservedSite],
        consents: &Consents,
        rollout: &Value,
    ) {
        for site in sites {
            let (wave, Some(desired)) = (wave_of(fleet, site.pool()), &site.desired) else { continue };
            let Some(history) = self.sites.get_mut(&site.name) else { continue };
            let is_hurried = consents.is_urgent || consents.promoted.contains(&wave);
            let cannot_roll = history.is_edited_by_hand || desired.strategy != StatefulSetStrategy::RollingUpdate;
            let is_excused = !site.online
                || site.replicas == 0
                || (is_hurried && cannot_roll)
                || (history.trial.is_some() && history.may_prove_nothing())
                || names_as_failed(rollout, site.pool())
                || (wave > 0 && fleet.awaits_image(site));
            let mut others =
                sites.iter().filter(|it| wave_of(fleet, it.pool()) == wave).filter_map(|it| it.desired.as_ref());
            if is_excused && (is_hurried || others.any(|it| self.proved_in.contains(&(wave, it.image.clone())))) {
                history.skipped_for = Some(desired.image.clone());
            }
        }
    }

    pub(super) fn note_write(&mut self, fleet: &SimulatedFleet, write: &SiteWrite) {
        match write {
            SiteWrite::Create { site, content } => {
                let (first_image, given) = (Some(content.image.clone()), Some(content.clone()));
                let was_passed_over =
                    |image| self.sites.values().any(|it| it.wave == 0 && it.skipped_for.as_ref() == Some(image));
                let mut images = fleet.spec.next_image.iter().chain([&fleet.spec.image]);
                let came_late = !matches!(fleet.rollout()["wave"].as_str(), None | Some("canary"))
                    && images.any(|image| self.proved_in.contains(&(0, image.clone())) || was_passed_over(image));
                let history =
                    SiteHistory { first_image, given, came_late, may_be_ahead: true, ..SiteHistory::default() };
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
                (history.is_at_rest, history.failed_readings) = (false, 0);
            }
            SiteWrite::Remove { site } => drop(self.sites.remove(site)),
            SiteWrite::DeletePod { .. } => {}
        }
    }

    /// Takes in the sites as the manager's writes have left them.
    pub(super) fn observe(
        &mut self,
        fleet: &SimulatedFleet,
        sites: &[ObservedSite],
        pinned: &[ObservedSite],
        rollout: &Value,
    ) {
        let is_complete = rollout["state"] == "Complete";
        let is_left_out =
            |site: &ObservedSite| pinned.iter().any(|it| it.name == site.name) || names_as_failed(rollout, site.pool());
        // A rollout can end without the state Complete, as when a site that it does not concern has drifted.
        let is_sent = |site: &ObservedSite| {
            site.live == site.desired || self.sites.get(&site.name).is_some_and(|it| it.is_edited_by_hand)
        };
        let is_sent_everywhere =
            sites.iter().all(|site| !site.online || site.desired.is_none() || is_left_out(site) || is_sent(site));
        for site in sites {
            let Some(live) = &site.live else {
                if let Some(history) = self.sites.get_mut(&site.name) {
                    (history.available, history.is_available) = (None, false);
                    history.readiness = ReadinessBefore::Unclear;
                }
                continue;
            };
            let first = || SiteHistory { first_image: Some(live.image.clone()), ..SiteHistory::default() };
            let history = self.sites.entry(site.name.clone()).or_insert_with(first);
            history.wave = wave_of(fleet, site.pool());
            // Kubernetes recreates a daemon pod from the present template, whatever its wave.
            history.may_be_ahead |= history.live.as_ref() != Some(live);
            history.is_at_rest &= history.live.as_ref() == Some(live);
            (history.live, history.desired) = (Some(live.clone()), site.desired.clone());
            history.is_available = site.available_image().is_some() && fleet.is_observed(site);
            let is_failing = fleet.kubernetes.kubelets.failing.contains(&site.name) && site.online && !site.rolled_out;
            history.readiness = match () {
                () if history.is_available => ReadinessBefore::Ready,
                () if history.is_at_rest && is_failing && site.replicas > 0 => ReadinessBefore::Unready,
                () => ReadinessBefore::Unclear,
            };
            // A workload that is waiting to be removed goes on soaking, in case its pool is chosen again.
            let available = site.available_image().filter(|image| site.desires(image) || site.desired.is_none());
            if history.available.as_ref().map(|(image, _)| image.as_str()) != available {
                history.available = available.map(|image| (image.into(), 0));
                history.has_passed_check = false;
            }

            let is_up_to_date = site.live == site.desired && available.is_some() && !history.is_edited_by_hand;
            history.rested_on.extend((is_up_to_date && is_sent_everywhere).then(|| live.clone()));
            if is_complete && is_up_to_date && !is_left_out(site) {
                (history.good, history.may_be_ahead) = (Some(live.clone()), false);
                (history.trial, history.is_at_rest, history.has_a_way_back) = (None, true, false);
                (history.was_forgotten, history.was_tweaked) = (false, false);
                history.older_good.clear();
            } else if history.good != site.desired && (is_complete || (is_sent_everywhere && available.is_some())) {
                history.good = None;
            }
        }
    }
}
