//! Says where a rollout stands and why. The text holds no running clock, so it changes only when the facts do.

use yurt_api::{
    Reason,
    condition::Readiness,
    keys::ROLLOUT_RETRY,
    names,
    rolloutpolicy::{RolloutState, SiteState, WorkloadStatus},
};

use super::{
    NamedPolicy, RolloutPlanner,
    site::PlannedSite,
    waves::{WaveHold, is_unproved},
};
use crate::{Evidence, NoEvidence, WorkloadLayout, hold::Hold, progress::UpdatePhase, reasons};

/// A state, its reason, and a message.
type StateAndCause = (RolloutState, Reason, String);

fn count(number: usize) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}

impl RolloutPlanner<'_> {
    pub(super) fn summarize(&self) -> (WorkloadStatus, Reason, Readiness) {
        let (state, reason, message) = self.state_and_cause();
        let failed_wave = || self.holding_failure().map(|failure| failure.wave.clone());
        let wave = self.current_wave.map(|(wave, _)| self.policy.waves[wave].name.clone()).or_else(failed_wave);
        let mut status = WorkloadStatus {
            revision: self.workload.revision.into(),
            last_good_revision: self.progress.checkpoint.last_good.as_deref().unwrap_or_default().into(),
            wave: wave.unwrap_or_default(),
            waiting: count(self.removal_holds.iter().flatten().count()),
            recreated_early: self.recreated_early(),
            reason: reason.to_string(),
            state,
            message,
            ..WorkloadStatus::default()
        };
        if !self.is_governed() {
            status.last_good_revision.clear();
        }
        let is_watched = matches!(self.named_policy, NamedPolicy::Policy(_));
        for pool in self.sites.chunk_by(|a, b| a.target.pool == b.target.pool) {
            *match pool.iter().map(|site| self.state_of(site)).min().unwrap_or_default() {
                SiteState::Failed => &mut status.failed,
                SiteState::Drifted => &mut status.drifted,
                // Only a policy remembers that the site had been ready on this content.
                SiteState::Unready if !is_watched => &mut status.updating,
                SiteState::Updating => &mut status.updating,
                SiteState::Waiting => &mut status.waiting,
                SiteState::Unready | SiteState::Soaking | SiteState::Updated => &mut status.updated,
                SiteState::Offline => &mut status.offline,
            } += 1;
        }
        let readiness = self.readiness(&status, reason);
        (status, reason, readiness)
    }

    /// A site, as a message names it.
    fn title(&self, name: &str) -> String {
        format!("{} {name}", if self.workload.layout == WorkloadLayout::Pools { "pool" } else { "node" })
    }

    fn recreated_early(&self) -> Option<i32> {
        let is_early = |site: &&PlannedSite<'_>| {
            site.is_affected() && site.target.has_desired() && site.change_under_test().is_none()
        };
        (self.workload.layout == WorkloadLayout::DaemonPods && matches!(self.named_policy, NamedPolicy::Policy(_)))
            .then(|| count(self.sites.iter().filter(is_early).count()))
    }

    /// The first cause that applies, in the order of how much each matters to the operator.
    fn state_and_cause(&self) -> StateAndCause {
        self.unusable_policy()
            .map(|hold| (hold.state(), hold.reason(), hold.to_string()))
            .or_else(|| self.failed_change())
            .or_else(|| self.failed_site())
            .or_else(|| self.empty_wave())
            .or_else(|| self.held_by(|hold| matches!(hold, Hold::TooManyRemovals { .. })))
            .or_else(|| self.paused())
            .or_else(|| self.updating())
            .or_else(|| self.held_by(|hold| matches!(hold, Hold::InvalidTimeZone(_))))
            .or_else(|| self.held_by(|hold| matches!(hold, Hold::Window(_))))
            .or_else(|| self.held_by(|hold| *hold == Hold::OwnBudget))
            .or_else(|| self.without_evidence(|site| site.change_under_test().is_some() && is_unproved(site)))
            .or_else(|| self.soaking())
            .or_else(|| self.unprovable_wave())
            .or_else(|| self.without_evidence(|site| site.target.online && !site.target.is_idle()))
            .unwrap_or_else(|| {
                (RolloutState::Complete, reasons::COMPLETE, "every pool that is online runs this revision".into())
            })
    }

    fn failed_change(&self) -> Option<StateAndCause> {
        let held = || self.sites.iter().filter(|site| site.is_held);
        held().next()?;
        let failure = self.holding_failure().map(|it| format!("{} failed: {}", self.title(&it.site), it.cause));
        let failure = failure.unwrap_or_else(|| "this change has failed".into());
        let ahead = || held().filter(|site| site.progress.ahead);
        let halted = |outcome: &str| (RolloutState::Halted, reasons::FAILED, outcome.to_owned());
        let (state, reason, outcome) = if matches!(self.named_policy, NamedPolicy::None) {
            halted("It stays held, although the workload names no policy any more")
        } else if !self.policy.rolls_back {
            halted("No further pool is updated")
        } else if self.workload.layout == WorkloadLayout::DaemonPods {
            halted("Rollback acts as Halt, because a DaemonSet has only one template")
        } else if let Some(site) = ahead().find(|site| site.last_good().is_some()) {
            let pause = if site.hold == Some(Hold::Paused) { " when the policy is no longer paused" } else { "" };
            (
                RolloutState::Halted,
                reasons::ROLLING_BACK,
                format!("Updated pools return to their last good content{pause}"),
            )
        } else if held().any(|site| site.last_good().is_none() && site.target.applied.is_some()) {
            halted("No further pool is updated, and no earlier content is known to be good")
        } else {
            (RolloutState::RolledBack, reasons::FAILED, "Every updated pool is back on its last good content".into())
        };
        Some((state, reason, format!("{failure}. {outcome}. Fix the spec, or change the annotation {ROLLOUT_RETRY}")))
    }

    /// A failure that is not a change's, such as that of a first install. It ends when the site recovers.
    fn failed_site(&self) -> Option<StateAndCause> {
        let (site, cause) = self.sites.iter().find_map(|site| Some((site, self.cause_of_failure(site)?)))?;
        let stops_its_wave = site.target.fault.is_some() && self.has_reached(site.wave);
        let is_rolling_out = !stops_its_wave && self.current_wave.is_some_and(|(_, hold)| hold == WaveHold::Unproved);
        let holds_others = self.holds().any(|(_, hold)| matches!(hold, Hold::FailedCatchUp(_)));
        let outcome = if holds_others { ". No other pool catches up until it recovers" } else { "" };
        (!is_rolling_out).then(|| {
            (
                RolloutState::Halted,
                reasons::FAILED,
                format!("{} failed: {cause}{outcome}", self.title(site.target.name)),
            )
        })
    }

    fn empty_wave(&self) -> Option<StateAndCause> {
        let hold = Hold::EmptyWave(self.empty_wave?);
        Some((hold.state(), hold.reason(), hold.to_string()))
    }

    fn paused(&self) -> Option<StateAndCause> {
        let hold = self.pause()?;
        let matters = self.current_wave.is_some() || self.holds().any(|(_, other)| *other == hold);
        matters.then(|| (hold.state(), hold.reason(), hold.to_string()))
    }

    fn held_by(&self, is_chosen: impl Fn(&Hold<'_>) -> bool) -> Option<StateAndCause> {
        let (pool, hold) = self.holds().filter(|(_, hold)| is_chosen(hold)).min_by_key(|(_, hold)| hold.opening())?;
        let message = match hold {
            Hold::Window(_) => format!("{hold}, for pool {pool}"),
            Hold::InvalidTimeZone(_) => format!("pool {pool}: {hold}"),
            _ => hold.to_string(),
        };
        Some((hold.state(), hold.reason(), message))
    }

    fn updating(&self) -> Option<StateAndCause> {
        let is_watched = matches!(self.named_policy, NamedPolicy::Policy(_));
        let is_updating = |site: &&PlannedSite<'_>| {
            let is_unavailable = matches!(site.target.evidence, Evidence::Unavailable { .. });
            (site.target.online && (site.moves_now || (!is_watched && is_unavailable)))
                || site.update().is_some_and(|update| update.phase == UpdatePhase::Unavailable && !update.soaked)
                || (site.has_soaked() && is_unavailable && is_unproved(site))
        };
        let updating = self.sites.iter().filter(is_updating).filter(|site| site.failure.is_none());
        waiting_for(updating).map(|message| (RolloutState::Progressing, reasons::UPDATING, message))
    }

    fn without_evidence(&self, matters: impl Fn(&PlannedSite<'_>) -> bool) -> Option<StateAndCause> {
        self.sites.iter().find_map(|site| match site.target.evidence {
            Evidence::None(cause) if matters(site) => Some((
                RolloutState::Waiting,
                reasons::NO_EVIDENCE,
                format!("{} proves nothing: {}", self.title(site.target.name), cause.explain()),
            )),
            _ => None,
        })
    }

    fn soaking(&self) -> Option<StateAndCause> {
        let is_soaking = |site: &&PlannedSite<'_>| {
            site.change_under_test().is_some_and(|it| it.phase == UpdatePhase::Available && !it.soaked)
        };
        let wave = &self.policy.waves[self.sites.iter().find(is_soaking)?.wave].name;
        Some((
            RolloutState::Progressing,
            reasons::SOAKING,
            format!("wave {wave} must stay healthy until its soak ends"),
        ))
    }

    fn unprovable_wave(&self) -> Option<StateAndCause> {
        let (wave, hold) = self.current_wave?;
        let name = &self.policy.waves[wave].name;
        match hold {
            WaveHold::Offline => {
                let message = format!("wave {name} proves nothing while every pool that it has to update is offline");
                Some((RolloutState::Waiting, reasons::WAVE_OFFLINE, message))
            }
            WaveHold::NoEvidence => self.without_evidence(|site| site.wave == wave && self.takes_part(site)),
            WaveHold::EmptyWave | WaveHold::Unproved => {
                self.without_evidence(|site| site.wave == wave && site.is_busy()).or_else(|| {
                    let unproved =
                        self.sites[self.range_of(wave)].iter().filter(|it| self.takes_part(it) && is_unproved(it));
                    Some((RolloutState::Progressing, reasons::UPDATING, waiting_for(unproved).unwrap_or_default()))
                })
            }
        }
    }

    /// Ready when every online site runs the spec, and at least one has proved it.
    fn readiness(&self, status: &WorkloadStatus, reason: Reason) -> Readiness {
        let runs_spec = |site: &PlannedSite<'_>| {
            site.target.has_desired()
                && matches!(site.target.evidence, Evidence::Available | Evidence::None(NoEvidence::NoReplicas))
        };
        let lacking = || self.sites.iter().filter(|site| site.target.online && !runs_spec(site));
        let is_pending = |site: &PlannedSite<'_>| site.is_held || (self.takes_part(site) && is_unproved(site));
        let is_under_way = !self.workload.leaving.is_empty()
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
        if self.is_governed() {
            let is_proof =
                |site: &PlannedSite<'_>| site.has_soaked() || (site.desires_last_good() && site.has_last_good());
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

/// Names the first of the sites, and adds the first problem that Kubernetes reports at any of them. `None` if there are
/// none.
fn waiting_for<'s, 'a: 's>(sites: impl Iterator<Item = &'s PlannedSite<'a>>) -> Option<String> {
    let sites: Vec<&PlannedSite<'_>> = sites.collect();
    let trouble = sites.iter().find_map(|site| match site.target.evidence {
        Evidence::Unavailable { trouble: Some(trouble), .. } => Some(format!("; at {}: {trouble}", site.target.name)),
        _ => None,
    });
    let names = names::some_of(sites.iter().map(|site| site.target.name), 1);
    (!sites.is_empty()).then(|| format!("waiting for {names} to be ready{}", trouble.unwrap_or_default()))
}
