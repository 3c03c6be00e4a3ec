//! Watches each site from the start of its update to the end of its soak, and decides whether it has failed.

use super::{RolloutPlanner, site::PlannedSite, tolerance::FailureSource};
use crate::{
    Digest, Evidence, NoEvidence, ReadyPods, WorkloadLayout,
    progress::{ChangeState, TargetUpdate, UpdatePhase, UpdatePurpose, UpdateWrite},
};

impl RolloutPlanner<'_> {
    pub(super) fn review_updates(&mut self) {
        let mut proofs = None;
        for index in 0..self.sites.len() {
            self.note_position(index);
            self.note_recovery(index, &mut proofs);
            let site = &self.sites[index];
            if site.update().is_some() {
                self.review(index);
            } else if is_unwatched(site) {
                let content = site.target.applied.map(|applied| applied.digest.into()).unwrap_or_default();
                self.begin_update(index, &content, UpdatePurpose::Immediate);
            }
        }
    }

    /// Keeps [`crate::progress::SiteProgress::ahead`] and `unready` true to what the site has.
    pub(super) fn note_position(&mut self, index: usize) {
        let site = &self.sites[index];
        let target = site.target;
        let ahead = if site.progress.ahead {
            let is_ready = matches!(target.evidence, Evidence::Available | Evidence::None(NoEvidence::NoReplicas));
            !(target.online && is_ready && site.has_last_good() && site.change_under_test().is_none())
        } else {
            // Kubernetes has recreated it from the new template.
            self.workload.layout == WorkloadLayout::DaemonPods && target.has_desired() && site.is_affected()
        };
        if ahead != site.progress.ahead {
            self.sites[index].edit().ahead = ahead;
        }
        if target.is_available() && self.sites[index].progress.unready != ReadyPods::All {
            self.sites[index].edit().unready = ReadyPods::All;
        }
    }

    pub(super) fn begin_update(&mut self, index: usize, content: &Digest, purpose: UpdatePurpose) {
        self.begin_update_of(index, content, purpose, ReadyPods::All);
    }

    /// The same, for a site that may have been unready before.
    pub(super) fn begin_update_of(
        &mut self,
        index: usize,
        content: &Digest,
        purpose: UpdatePurpose,
        ready_before: ReadyPods,
    ) {
        let progress = self.sites[index].edit();
        progress.update =
            Some(TargetUpdate { ready_before, ..TargetUpdate::new(content, purpose, self.progress.clock) });
        progress.ahead |= purpose.tries_a_change();
        progress.unready = progress.unready.max(ready_before);
        self.review(index);
    }

    fn review(&mut self, index: usize) {
        let site = &self.sites[index];
        let Some(mut update) = site.update().cloned() else { return };
        let (target, now) = (site.target, self.progress.clock);
        let has_passed = || self.progress.passed.contains(&self.policy.waves[site.wave].name);
        // Until its wave passes, a site that has soaked must not turn unready. It may go offline.
        if update.soaked && (!target.online || has_passed()) {
            if update.checks.as_ref().is_some_and(|checks| checks.ready_at.is_some()) {
                update.checks.iter_mut().for_each(|checks| checks.ready_at = None);
                self.sites[index].edit().update = Some(update);
            }
            return;
        }
        if self.is_taken_back(site, &update) {
            self.sites[index].edit().update = None;
            return;
        }
        self.follow_write(site, &mut update);
        let has_content = target.has(&update.content);
        update.enter(
            match target.evidence {
                Evidence::Available if has_content && target.online => UpdatePhase::Available,
                Evidence::None(_) if has_content => UpdatePhase::NoEvidence,
                _ => UpdatePhase::Unavailable,
            },
            now,
        );
        update.soaked &= has_content && target.evidence != Evidence::None(NoEvidence::Drifted);

        let is_over = match update.purpose {
            // A failure elsewhere has stopped it before it was written.
            UpdatePurpose::Wave | UpdatePurpose::Canary => site.is_held && target.applied.is_some() && !has_content,
            UpdatePurpose::Immediate if !target.online => true,
            UpdatePurpose::CatchUp | UpdatePurpose::Immediate => {
                update.phase == UpdatePhase::Available
                    || (has_content && target.evidence == Evidence::None(NoEvidence::NoReplicas))
            }
        };
        let fault = target.fault.filter(|_| update.content == target.desired.digest);
        let by_check = self.read_checks(site, &mut update);
        let failure = if is_over {
            None
        } else {
            (fault.map(|fault| (fault, FailureSource::Fault)).or(by_check))
                .or_else(|| Some((self.run_timers(index, &mut update)?, FailureSource::Deadline)))
        };
        let tests_a_change = update.purpose.tries_a_change();

        let (site, update) = (&mut self.sites[index], Some(update).filter(|_| !is_over));
        site.failure = failure.map(|(cause, _)| cause);
        if site.progress.update != update {
            site.edit().update = update;
        }
        if let Some((cause, source)) = failure.filter(|_| tests_a_change) {
            self.fail_site(index, cause, source);
        }
    }

    /// Ends the soak if it is over, and says why the site has failed if its deadline is.
    fn run_timers(&mut self, index: usize, update: &mut TargetUpdate) -> Option<&'static str> {
        let (site, now) = (&self.sites[index], self.progress.clock);
        let deadline = self.policy.waves[site.wave].deadline;
        let [soak, canary_soak] = [site.wave, self.first_wave].map(|wave| self.soak_for(site, wave));
        let has_passed_checks = self.check_hold(site, update).is_none();
        let mut has_lasted = |length| self.timers.has_ended(update.since.saturating_add(length), length, now);
        match update.phase {
            _ if update.write == UpdateWrite::Pending => None,
            UpdatePhase::Available if !(update.soaked && has_passed_checks) => {
                let as_canary = update.purpose != UpdatePurpose::Canary || has_lasted(canary_soak);
                update.soaked = has_lasted(soak) && as_canary && has_passed_checks;
                None
            }
            UpdatePhase::Unavailable if has_lasted(deadline.saturating_sub(update.spent)) => {
                Some(if site.target.online {
                    "it was not ready within the progress deadline"
                } else {
                    "it went silent after its update began"
                })
            }
            _ => None,
        }
    }
}

/// Whether the site is unavailable with no deadline running, because it was installed or sent back while it was offline
/// or the policy was missing.
fn is_unwatched(site: &PlannedSite<'_>) -> bool {
    let target = site.target;
    let is_first = site.progress.change_state == ChangeState::Cleared && target.has_desired();
    target.online
        && matches!(target.evidence, Evidence::Unavailable { .. })
        && (is_first || (site.progress.ahead && site.has_last_good()))
}
