//! Where each site stands, and why.

use jiff::Timestamp;
use yurt_api::{
    Reason,
    rolloutpolicy::{SiteState, SiteStatus},
};

use super::{NamedPolicy, RolloutPlanner, site::PlannedSite};
use crate::{Evidence, NoEvidence, WorkloadLayout, progress::UpdatePhase, reasons};

impl RolloutPlanner<'_> {
    pub(super) fn state_of(&self, site: &PlannedSite<'_>) -> SiteState {
        let target = site.target;
        let phase = site.update().filter(|update| !update.soaked).map(|update| update.phase);
        match (target.evidence, phase) {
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
        site.failure.or(target.fault).or_else(recorded).or_else(overdue)
    }

    pub(super) fn site_statuses(&self) -> Vec<SiteStatus> {
        let wave_name = |wave: usize| match self.named_policy {
            NamedPolicy::Policy(policy) => policy.waves[wave].name.clone(),
            _ => String::new(),
        };
        let staying = self.sites.iter().map(|site| {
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
                state: SiteState::Waiting,
                reason: Some(hold.as_ref()?.reason()),
                message: format!("its workload is to be removed, but {}", hold.as_ref()?),
                ..SiteStatus::default()
            })
        });
        staying.chain(leaving).collect()
    }

    fn explain(&self, site: &PlannedSite<'_>, state: SiteState) -> Option<(Reason, String)> {
        if let Some(cause) = self.cause_of_failure(site) {
            return Some((reasons::FAILED, cause.into()));
        }
        Some(match (&site.hold, site.target.evidence) {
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

    fn since(&self, site: &PlannedSite<'_>, state: SiteState) -> Option<Timestamp> {
        let of_update = || self.stored_clock.time_of(site.update()?.since).filter(|_| self.stored_clock.running);
        match state {
            SiteState::Waiting => self.progress.started,
            SiteState::Failed => self.failure_at(site).map_or_else(of_update, |failure| failure.at),
            SiteState::Offline => None,
            _ => of_update(),
        }
    }
}
