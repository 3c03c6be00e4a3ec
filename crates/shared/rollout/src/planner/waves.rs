//! Which waves have passed. Only evidence passes one.

use std::ops::Range;

use super::{RolloutPlanner, site::PlannedSite};
use crate::{WorkloadLayout, policy::ParsedWave, progress::UpdatePhase};

/// Why a wave cannot pass yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WaveHold {
    /// Some wave of the policy matches no pool.
    EmptyWave,
    /// Nobody has approved it.
    Approval,
    /// A site that is online, or whose update has begun, has not proved the change yet.
    Unproved,
    /// Every site that could prove it is offline.
    Offline,
    /// No site can prove it, as when none has a pod or each was unready before.
    NoEvidence,
}

impl RolloutPlanner<'_> {
    /// Whether the change is for this site. A node without a static pod is left out, because we never install one. A
    /// node without a daemon pod counts, because Kubernetes is about to create it from the new template.
    pub(super) fn is_concerned(&self, site: &PlannedSite<'_>) -> bool {
        let is_present = site.target.applied.is_some()
            || site.change_under_test().is_some()
            || self.workload.layout != WorkloadLayout::StaticPods;
        is_present && site.is_affected() && !site.is_left_behind()
    }

    /// Its wave waits for it.
    pub(super) fn takes_part(&self, site: &PlannedSite<'_>) -> bool {
        !site.is_left_out() && self.is_concerned(site)
    }

    /// Its wave needs proof because of it, even if it has failed and another site must give that.
    fn is_member(&self, site: &PlannedSite<'_>) -> bool {
        !site.is_held && self.is_concerned(site)
    }

    pub(super) fn has_reached(&self, wave: usize) -> bool {
        self.current_wave.is_none_or(|(current, _)| wave <= current)
    }

    /// Finds the first wave, and any that is empty. A typo in either would take the canary away.
    pub(super) fn match_waves(&mut self, matches_a_pool: &dyn Fn(&ParsedWave) -> bool) {
        if !self.sites.iter().any(|site| self.is_concerned(site)) {
            return;
        }
        let policy = self.policy;
        let has_pools = |position: usize| {
            let wave = &policy.waves[position];
            let has_site = self.sites[self.range_of(position)].iter().any(|site| site.target.pool_meta.is_some());
            has_site || if wave.is_listed() { matches_a_pool(wave) } else { !self.range_of(position).is_empty() }
        };
        let matched: Vec<bool> = (0..policy.waves.len()).map(has_pools).collect();
        // A wave that is empty by mistake still says how long a canary must soak.
        let counts = |(wave, matched): (&ParsedWave, &bool)| *matched || wave.is_required();
        self.first_wave = policy.waves.iter().zip(&matched).position(counts).unwrap_or_default();
        let mut empty = policy.waves.iter().zip(matched).filter(|(wave, matched)| !matched && wave.is_required());
        self.empty_wave =
            empty.find(|(wave, _)| !self.progress.passed.contains(&wave.name)).map(|(wave, _)| &*wave.name);
    }

    pub(super) fn pass_waves(&mut self) {
        // A site may have the change before its wave, as after the loss of the record. It still gets a deadline, and
        // counts as a canary. A daemon pod that Kubernetes recreated early is the exception, and waits for its wave.
        if self.workload.layout != WorkloadLayout::DaemonPods {
            self.begin_unrecorded_updates(0..self.sites.len());
        }
        let mut has_members = false;
        for (position, wave) in self.policy.waves.iter().enumerate() {
            if !self.sites[self.range_of(position)].iter().any(|site| self.is_member(site)) {
                continue;
            }
            has_members = true;
            if self.awaited_approval(position).is_none() {
                self.enter_wave(position);
            }
            if self.progress.passed.contains(&wave.name) {
                continue;
            }
            if let Some(hold) = self.wave_hold(position) {
                self.current_wave = Some((position, hold));
                return;
            }
            self.progress.passed.insert(wave.name.clone());
        }
        if has_members {
            self.complete();
            // A site whose images nobody has proved is left over.
            let left_over = self.sites.iter().find(|site| self.takes_part(site)).map(|site| site.wave);
            self.current_wave = left_over.map(|wave| (wave, self.wave_hold(wave).unwrap_or(WaveHold::Unproved)));
        }
    }

    /// A site may have the change already without ever having been ready on it, so it is tried like any other.
    fn begin_unrecorded_updates(&mut self, sites: Range<usize>) {
        let mut proofs = None;
        for index in sites {
            let site = &self.sites[index];
            if site.change_under_test().is_none()
                && self.takes_part(site)
                && site.target.online
                && site.target.has_desired()
            {
                let purpose = self.purpose_for(site, proofs.get_or_insert_with(|| self.proofs()));
                self.begin_update_of(index, &site.target.desired.digest, purpose, site.still_unready());
            }
        }
    }

    fn enter_wave(&mut self, wave: usize) {
        self.begin_unrecorded_updates(self.range_of(wave));
        for index in self.range_of(wave) {
            let site = &self.sites[index];
            if site.change_under_test().is_none()
                && self.takes_part(site)
                && site.update().is_some()
                && !site.target.online
            {
                // It went offline while catching up with an earlier rollout. That says nothing about this change, so it
                // must not use the wave's budget.
                self.sites[index].edit().update = None;
                self.sites[index].failure = None;
            }
        }
    }

    fn wave_hold(&self, wave: usize) -> Option<WaveHold> {
        let members = || self.sites[self.range_of(wave)].iter().filter(|site| self.takes_part(site));
        if self.empty_wave.is_some() {
            Some(WaveHold::EmptyWave)
        } else if self.awaited_approval(wave).is_some() {
            Some(WaveHold::Approval)
        } else if members().any(is_unproved) {
            Some(WaveHold::Unproved)
        } else if members().any(|site| site.has_soaked() && self.is_proof(site)) || self.may_pass_unproved(wave) {
            None
        } else if members().any(|site| site.target.online) || members().next().is_none() {
            Some(WaveHold::NoEvidence)
        } else {
            Some(WaveHold::Offline)
        }
    }

    /// A promoted wave needs no proof of its own. The rollout still needs some, from an earlier wave or a later one.
    fn may_pass_unproved(&self, wave: usize) -> bool {
        let later = &self.sites[self.range_of(wave).end..];
        (self.progress.consents.urgent || self.is_promoted(wave))
            && (later.iter().any(|site| self.takes_part(site)) || self.sites.iter().any(|site| self.is_proof(site)))
    }
}

/// Whether the wave still waits for this site. It does not wait for one that was offline before its update, one with
/// no replicas, or one that cannot pull where that is tolerated.
pub(super) fn is_unproved(site: &PlannedSite<'_>) -> bool {
    match site.change_under_test() {
        _ if site.is_passed_over() => false,
        Some(update) => !update.soaked || (site.target.online && update.phase != UpdatePhase::Available),
        None => site.target.online && !site.pull_is_tolerated,
    }
}
