//! Where each site stands, and why.

use jiff::Timestamp;
use yurt_api::{
    Reason,
    rolloutpolicy::{SiteState, SiteStatus},
};

use super::{NamedPolicy, RolloutPlanner, site::PlannedSite};
use crate::{
    Evidence, NoEvidence, WorkloadLayout,
    hold::Hold,
    progress::{TargetUpdate, UpdatePhase, UpdatePurpose},
    reasons,
};

impl RolloutPlanner<'_> {
    pub(super) fn state_of(&self, site: &PlannedSite<'_>) -> SiteState {
        let target = site.target;
        let phase = site.update().filter(|update| !update.soaked).map(|update| update.phase);
        match (target.evidence, phase) {
            _ if site.progress.pin.is_some() => SiteState::Pinned,
            _ if self.cause_of_failure(site).is_some() => SiteState::Failed,
            _ if site.moves_now && target.online => SiteState::Updating,
            (Evidence::None(NoEvidence::Drifted), _) => SiteState::Drifted,
            (_, Some(UpdatePhase::Unavailable)) => SiteState::Updating,
            _ if !target.has_desired() && target.online => SiteState::Waiting,
            _ if !target.has_desired() => SiteState::Offline,
            (Evidence::Available, Some(UpdatePhase::Available)) => SiteState::Soaking,
            (Evidence::Available | Evidence::None(NoEvidence::NoReplicas), _) => SiteState::Updated,
            (Evidence::None(_), _) if target.online => SiteState::Updating,
            _ if target.online => SiteState::Unready,
            // It is offline now, but was seen to run this content before.
            _ if site.has_soaked() || (site.desires_last_good() && !site.progress.ahead) => SiteState::Updated,
            _ => SiteState::Offline,
        }
    }

    pub(super) fn cause_of_failure<'s>(&'s self, site: &'s PlannedSite<'_>) -> Option<&'s str> {
        let target = site.target;
        let recorded = || self.failure_at(site).map(|failure| failure.cause.as_str());
        // The Deployment's own progress deadline counts only for a site that the policy's deadline is not timing.
        let overdue = || match target.evidence {
            Evidence::Unavailable { trouble, is_overdue: true }
                if target.online && target.has_desired() && site.update().is_none() =>
            {
                trouble
            }
            _ => None,
        };
        let tolerated = site.progress.tolerated.as_ref().map(|failure| failure.cause.as_str());
        tolerated.or(site.failure).or(target.fault).or_else(recorded).or_else(overdue)
    }

    pub(super) fn site_statuses(&self) -> Vec<SiteStatus> {
        let wave_name = |wave: usize| match self.named_policy {
            NamedPolicy::Policy(policy) => policy.waves[wave].name.clone(),
            _ => String::new(),
        };
        let staying = self.all_sites().map(|site| {
            let (target, state) = (site.target, self.state_of(site));
            let (reason, message) = self.explain(site, state).unzip();
            SiteStatus {
                pool: target.pool.into(),
                node: (self.workload.layout != WorkloadLayout::Pools).then(|| target.name.into()),
                wave: wave_name(site.wave),
                since: self.since(site, state),
                state,
                reason,
                message: message.unwrap_or_default(),
                ..SiteStatus::default()
            }
        });
        let leaving = self.workload.leaving.iter().zip(&self.removal_holds).filter_map(|(pool, hold)| {
            Some(SiteStatus {
                pool: pool.name().into(),
                wave: wave_name(self.policy.wave_of(pool.name(), Some(pool))),
                state: if matches!(hold, Some(Hold::Pinned(_))) { SiteState::Pinned } else { SiteState::Waiting },
                reason: Some(hold.as_ref()?.reason()),
                message: format!("its workload is to be removed, but {}", hold.as_ref()?),
                ..SiteStatus::default()
            })
        });
        staying.chain(leaving).collect()
    }

    fn explain(&self, site: &PlannedSite<'_>, state: SiteState) -> Option<(Reason, String)> {
        if let Some(cause) = self.cause_of_failure(site).filter(|_| state == SiteState::Failed) {
            return Some(match &site.progress.tolerated {
                None => (reasons::FAILED, cause.into()),
                Some(failure) if failure.site == site.target.name => (reasons::SITE_FAILED, cause.into()),
                Some(failure) => (reasons::SITE_FAILED, format!("node {} of its pool failed: {cause}", failure.site)),
            });
        }
        // While its soak runs, a site that merely has no reading yet is soaking.
        let check = self.pending_check(site).filter(|hold| !matches!(hold, Hold::Check(_)) || !self.is_in_soak(site));
        Some(match (site.hold.as_ref().or(check.as_ref()), site.target.evidence) {
            (Some(hold @ Hold::Pinned(_)), _) => (hold.reason(), hold.to_string()),
            (_, Evidence::None(NoEvidence::Drifted)) => (reasons::DRIFTED, NoEvidence::Drifted.explain().into()),
            (Some(hold), _) => (hold.reason(), hold.to_string()),
            _ if !site.target.online => (reasons::OFFLINE, "it is offline".into()),
            (_, Evidence::None(cause)) => (reasons::NO_EVIDENCE, cause.explain().into()),
            (_, Evidence::Unavailable { trouble, .. }) => {
                (reasons::UNAVAILABLE, trouble.unwrap_or("not all of its pods are available").into())
            }
            _ if state == SiteState::Soaking => (reasons::SOAKING, "it must stay available until its soak ends".into()),
            _ => return None,
        })
    }

    /// It is available on the change, and has not been for as long as it must.
    pub(super) fn is_in_soak(&self, site: &PlannedSite<'_>) -> bool {
        let is_soaking = |update: &TargetUpdate| {
            let as_canary =
                if update.purpose == UpdatePurpose::Canary { self.soak_for(site, self.first_wave) } else { 0 };
            let end = update.since.saturating_add(self.soak_for(site, site.wave).max(as_canary));
            update.phase == UpdatePhase::Available && !update.soaked && end > self.progress.clock.reading
        };
        site.change_under_test().is_some_and(is_soaking)
    }

    fn since(&self, site: &PlannedSite<'_>, state: SiteState) -> Option<Timestamp> {
        let of_update = || self.stored_clock.time_of(site.update()?.since).filter(|_| self.stored_clock.running);
        match state {
            SiteState::Waiting => self.progress.started,
            SiteState::Failed => (site.progress.tolerated.as_ref().map(|failure| failure.at))
                .or_else(|| self.failure_at(site).map_or_else(of_update, |failure| failure.at)),
            SiteState::Offline | SiteState::Pinned => None,
            _ => of_update(),
        }
    }
}
