//! Approvals and promotions. Each lets the present rollout past something, and none outlives it.

use yurt_api::{Meta, names, spelling};

use super::{RolloutPlanner, actions::ActionResult, site::PlannedSite};
use crate::{clock::Millis, hold::Hold, policy::ParsedWave, reasons};

impl<'a> RolloutPlanner<'a> {
    pub(super) fn approve_wave(&mut self, name: &str) -> ActionResult {
        let ParsedWave { name, needs_approval, .. } = self.wave_named(name)?;
        if !needs_approval {
            return Err(format!("wave {name} needs no approval"));
        }
        self.check_under_way()?;
        self.progress.consents.approved.insert(name.clone());
        Ok(format!("wave {name} is approved for revision {}", self.workload.revision))
    }

    pub(super) fn approve_removals(&mut self) -> ActionResult {
        if self.leaving.is_empty() {
            return Err("no pool is due to lose its workload".into());
        }
        self.leaving.iter_mut().for_each(|pool| pool.to_mut().removal_approved = true);
        let pools = names::some_of(self.workload.leaving.iter().copied().map(Meta::name), 5);
        Ok(format!("the workload may be removed from {pools}"))
    }

    pub(super) fn promote(&mut self, name: &str) -> ActionResult {
        let ParsedWave { name, .. } = self.wave_named(name)?;
        self.check_under_way()?;
        let (current, reason) = self.reported.map_or(("", ""), |status| (&*status.wave, &*status.reason));
        // The status does not name a missing approval while other sites are held.
        let position = self.policy.waves.iter().position(|wave| wave.name == *name);
        let lacks_approval = position.and_then(|wave| self.awaited_approval(wave)).is_some();
        let reason = if lacks_approval { reasons::AWAITING_APPROVAL.name } else { reason };
        // Promoting such a wave would leave it waiting, and take away a soak that has not begun.
        let cure = [
            (reasons::AWAITING_APPROVAL, "approval; run `rollout approve`"),
            (reasons::OUTSIDE_WINDOW, "a window; for an urgent fix, run `rollout promote --full`"),
            (reasons::FROZEN, "a freeze to end; for an urgent fix, run `rollout promote --full`"),
            (reasons::PAUSED, "a pause to end; resume the workload or its policy"),
            (reasons::PULLING, "its images, and nothing can run without them"),
            (reasons::PULL_FAILED, "images that cannot be pulled; to go on without a site, pin it"),
            (reasons::EMPTY_WAVE, "a wave that matches no pool; correct the policy"),
            (reasons::TOO_MANY_REMOVALS, "removals to be approved or withdrawn"),
            (reasons::INVALID_TIME_ZONE, "a pool's time zone to be corrected"),
        ];
        if current != name {
            Err(format!("wave {name} is not the current wave, which is {current}"))
        } else if let Some((_, cure)) = cure.iter().find(|(waits_for, _)| waits_for.name == reason) {
            Err(format!("wave {name} is waiting for {cure}"))
        } else {
            self.progress.consents.promoted.insert(name.clone());
            Ok(format!("wave {name} passes as soon as the sites that are updating are ready"))
        }
    }

    pub(super) fn promote_fully(&mut self) -> ActionResult {
        // Sites that missed a completed rollout may still be waiting for a window.
        let is_catching_up = self.sites.iter().any(|site| !site.is_affected() && !site.target.has_desired());
        self.check_under_way()
            .or_else(|fault| if is_catching_up && !self.is_halted() { Ok(()) } else { Err(fault) })?;
        self.progress.consents.urgent = true;
        let revision = self.workload.revision;
        let pause = if self.pause().is_some() { ". It is paused, and goes on when you resume it" } else { "" };
        let checks = if self.policy.checks.is_empty() { "" } else { ", and each site needs a passing reading" };
        Ok(format!(
            "revision {revision} now waits for no soak, window, freeze or approval. A failure still stops it{checks}{pause}"
        ))
    }

    fn wave_named(&self, name: &str) -> Result<&'a ParsedWave, String> {
        if let Some(hold) = self.unusable_policy() {
            return Err(hold.to_string());
        }
        let waves = &self.policy.waves;
        let in_any_case = || waves.iter().find(|wave| wave.name.eq_ignore_ascii_case(name));
        waves.iter().find(|wave| wave.name == name).or_else(in_any_case).ok_or_else(|| {
            let meant = spelling::nearest(name, waves.iter().map(|wave| wave.name.as_str()));
            format!("the policy has no wave {name:?}{}", spelling::suggestion(meant))
        })
    }

    fn check_under_way(&self) -> Result<(), String> {
        // A fix for some sites can be under way while the others are held.
        if self.is_halted() && !self.sites.iter().any(|site| self.takes_part(site)) {
            Err(Hold::ChangeFailure.to_string())
        } else if self.sites.iter().any(|site| self.is_concerned(site)) {
            Ok(())
        } else {
            Err("no rollout is under way".into())
        }
    }

    /// Why the wave cannot start, if it lacks an approval.
    pub(super) fn approval(&self, wave: usize) -> Option<Hold<'a>> {
        let (ParsedWave { name, needs_approval, .. }, consents) = (&self.policy.waves[wave], &self.progress.consents);
        let is_open = consents.urgent || consents.approved.contains(name) || self.progress.passed.contains(name);
        (*needs_approval && !is_open).then_some(Hold::Approval(name))
    }

    /// The same, unless there is no site left to write to, as in a DaemonSet's first install.
    pub(super) fn awaited_approval(&self, wave: usize) -> Option<Hold<'a>> {
        let onwards = &self.sites[self.range_of(wave).start..];
        let is_due = |site: &PlannedSite<'_>| !site.target.has_desired() && self.can_be_given_to(site);
        self.approval(wave).filter(|_| onwards.iter().any(is_due))
    }

    /// A site that joins a rollout after it has completed, perhaps weeks later, must keep to windows and freezes.
    pub(super) fn end_urgency_if_complete(&mut self) {
        self.progress.consents.urgent &= self.progress.completed != Some(self.progress.rollout);
    }

    pub(super) fn is_promoted(&self, wave: usize) -> bool {
        self.progress.consents.promoted.contains(&self.policy.waves[wave].name)
    }

    /// Tells each site whether its wave still waits for a soak and for proof.
    pub(super) fn note_promotions(&mut self) {
        for index in 0..self.sites.len() {
            self.sites[index].is_hurried = self.progress.consents.urgent || self.is_promoted(self.sites[index].wave);
        }
    }

    /// How long the site must stay available to satisfy the soak of this wave.
    pub(super) fn soak_for(&self, site: &PlannedSite<'_>, wave: usize) -> Millis {
        if site.is_hurried { 0 } else { self.policy.waves[wave].soak }
    }
}
