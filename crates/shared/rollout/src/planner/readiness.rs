//! The workload's conditions `Ready`, `Reconciling` and `Stalled`.

use yurt_api::{
    Reason,
    condition::Readiness,
    rolloutpolicy::{RolloutState, WorkloadStatus},
};

use super::{
    RolloutPlanner,
    site::PlannedSite,
    state::waiting_for,
    waves::{WaveHold, is_unproved},
};
use crate::{Evidence, NoEvidence, reasons};

impl RolloutPlanner<'_> {
    /// Ready when every online site runs the spec, and at least one has proved it. Pinned sites do not count, nor
    /// do those whose failure is tolerated.
    pub(super) fn readiness(&self, status: &WorkloadStatus, reason: Reason) -> Readiness {
        let runs_spec = |site: &PlannedSite<'_>| {
            site.target.has_desired()
                && matches!(site.target.evidence, Evidence::Available | Evidence::None(NoEvidence::NoReplicas))
        };
        let counts = |site: &&PlannedSite<'_>| site.target.online && !(site.is_left_behind() || site.pull_is_tolerated);
        let lacking = || self.sites.iter().filter(counts).filter(|site| !runs_spec(site));
        let is_pending = |site: &PlannedSite<'_>| site.is_held || (self.takes_part(site) && is_unproved(site));
        let is_under_way = self.leaving.iter().any(|pool| pool.pin.is_none())
            || self.current_wave.is_some_and(|(_, hold)| hold == WaveHold::Approval)
            || (self.is_governed() && self.sites.iter().any(is_pending))
            || self.sites.iter().any(|site| site.is_busy() && !site.has_soaked());
        let is_outdated = || lacking().any(|site| site.target.applied.is_some() && !site.target.has_desired());

        // A policy that is missing is no failure while there is nothing for it to do.
        let is_stalled =
            status.state.needs_attention() && (self.unusable_policy().is_none() || is_under_way || is_outdated());
        if is_stalled {
            Readiness::stalled(reason, &status.message)
        } else if (is_under_way || lacking().next().is_some())
            && !matches!(status.state, RolloutState::Complete | RolloutState::Blocked)
        {
            Readiness::reconciling(reason, &status.message)
        } else if let Some(message) = waiting_for(lacking()) {
            Readiness::reconciling(reasons::UNAVAILABLE, message)
        } else if is_under_way {
            Readiness::reconciling(
                reasons::REMOVING,
                "workloads are being removed from pools that are no longer chosen",
            )
        } else if self.is_proved() {
            Readiness::Ready
        } else {
            Readiness::reconciling(reasons::NO_EVIDENCE, "no site has run a pod of this spec yet")
        }
    }

    fn is_proved(&self) -> bool {
        if self.sites.is_empty() && !self.pinned.is_empty() {
            return true;
        }
        if self.is_governed() {
            let is_proof = |site: &PlannedSite<'_>| {
                (site.has_soaked() && self.is_proof(site)) || (site.desires_last_good() && site.has_last_good())
            };
            return self.sites.iter().any(is_proof);
        }
        let shows_it =
            |site: &PlannedSite<'_>| site.target.has_desired() && site.target.evidence == Evidence::Available;
        self.sites.iter().any(shows_it)
            || (!self.sites.is_empty()
                && self.sites.iter().all(|site| site.target.has_desired())
                && (self.workload.was_ready)())
    }
}
