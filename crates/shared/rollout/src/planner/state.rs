//! Says which state a rollout is in and why. The text holds no running clock, so it changes only when the facts do.

use yurt_api::{Reason, names, rolloutpolicy::RolloutState};

use super::{
    NamedPolicy, RolloutPlanner,
    site::PlannedSite,
    waves::{WaveHold, is_unproved},
};
use crate::{
    Evidence, WorkloadLayout,
    hold::Hold,
    progress::{Recall, UpdatePhase},
    reasons,
};

/// A state, its reason, and a message.
type StateAndCause = (RolloutState, Reason, String);

impl RolloutPlanner<'_> {
    /// The first cause that applies, in the order of how much each matters to the operator.
    pub(super) fn state_and_cause(&self) -> StateAndCause {
        (self.failed_change().filter(|_| self.is_recalled))
            .or_else(|| self.unusable_policy().as_ref().map(waiting_on))
            .or_else(|| self.failed_change())
            .or_else(|| self.failed_site())
            .or_else(|| self.empty_wave.map(|wave| waiting_on(&Hold::EmptyWave(wave))))
            .or_else(|| self.held_by(|hold| matches!(hold, Hold::TooManyRemovals { .. })))
            .or_else(|| self.paused())
            .or_else(|| self.failed_pull())
            .or_else(|| self.awaiting_approval())
            .or_else(|| self.updating())
            .or_else(|| self.held_by(|hold| matches!(hold, Hold::InvalidTimeZone(_))))
            .or_else(|| self.pending_checks(|hold| matches!(hold, Hold::NoData { .. })))
            .or_else(|| self.pulling())
            .or_else(|| self.held_by(|hold| matches!(hold, Hold::Window(_) | Hold::Freeze { .. })))
            .or_else(|| self.held_by(|hold| *hold == Hold::OwnBudget))
            .or_else(|| self.without_evidence(|site| site.change_under_test().is_some() && is_unproved(site)))
            .or_else(|| self.soaking())
            .or_else(|| self.pending_checks(|_| true))
            .or_else(|| self.unprovable_wave())
            .or_else(|| {
                self.without_evidence(|site| site.target.online && !site.target.is_idle() && !site.is_left_behind())
            })
            .unwrap_or_else(|| {
                (RolloutState::Complete, reasons::COMPLETE, "every pool that is online runs this revision".into())
            })
    }

    fn failed_change(&self) -> Option<StateAndCause> {
        let held = || self.sites.iter().filter(|site| site.is_held);
        held().next()?;
        let recall = self.holding_failure().and_then(|failure| failure.recall);
        let failure = self.holding_failure().map(|it| match it.recall {
            Some(_) => it.cause.clone(),
            None => format!("{} failed: {}", self.title(&it.site), it.cause),
        });
        let failure = failure.unwrap_or_else(|| "this change has failed".into());
        // A site is still on its way back, even if an edit has given it other desired content since.
        let ahead = || self.sites.iter().filter(|site| site.progress.ahead && (site.is_held || site.has_last_good()));
        let halted = |outcome: &str| (RolloutState::Halted, reasons::FAILED, outcome.to_owned());
        let (state, reason, outcome) = if matches!(self.named_policy, NamedPolicy::None) && recall.is_none() {
            halted("It stays held, although the workload names no policy any more")
        } else if !(self.policy.rolls_back || recall.is_some()) {
            halted("No further pool is updated")
        } else if self.workload.layout == WorkloadLayout::DaemonPods {
            halted(if recall.is_some() {
                "No further pod is replaced, and the others go back when you revert the DaemonSet's template"
            } else {
                "Rollback acts as Halt, because a DaemonSet has only one template"
            })
        } else if let Some(site) = ahead().find(|site| site.last_good().is_some()) {
            let pause = match site.hold {
                Some(Hold::PolicyPaused) => " when the policy is no longer paused",
                Some(Hold::Paused(_)) => " when the workload is resumed",
                _ => "",
            };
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
        let reason = match recall {
            Some(Recall::Abort) => reasons::ABORTED,
            Some(Recall::Undo) => reasons::UNDONE,
            None => reason,
        };
        Some((state, reason, format!("{failure}. {outcome}. Fix the spec, or run `rollout retry`")))
    }

    /// A failure that is not a change's, such as that of a first install. It ends when the site recovers.
    fn failed_site(&self) -> Option<StateAndCause> {
        let (site, cause) = self
            .sites
            .iter()
            .filter(|site| !site.is_left_out())
            .find_map(|site| Some((site, self.cause_of_failure(site)?)))?;
        let stops_its_wave = site.target.fault.is_some() && self.has_reached(site.wave);
        let is_rolling_out = !stops_its_wave
            && self.current_wave.is_some_and(|(_, hold)| matches!(hold, WaveHold::Unproved | WaveHold::Approval));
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

    fn paused(&self) -> Option<StateAndCause> {
        let hold = self.pause()?;
        let matters = self.current_wave.is_some() || self.holds().any(|(_, other)| *other == hold);
        matters.then(|| waiting_on(&hold))
    }

    pub(super) fn awaiting_approval(&self) -> Option<StateAndCause> {
        self.awaited_approval(self.current_wave?.0).as_ref().map(waiting_on)
    }

    /// A site that the rollout needs now, or the last that could prove its wave, cannot pull.
    fn failed_pull(&self) -> Option<StateAndCause> {
        let lacks_proof = |site: &PlannedSite<'_>| self.current_wave == Some((site.wave, WaveHold::NoEvidence));
        let is_needed = |site: &&PlannedSite<'_>| {
            site.cannot_pull()
                && (!site.is_affected() || self.has_reached(site.wave))
                && (!site.pull_is_tolerated || lacks_proof(site))
        };
        let site = self.sites.iter().find(is_needed)?;
        let (state, reason, message) = waiting_on(site.pull_hold.as_ref()?);
        Some((state, reason, format!("{}: {message}", self.title(site.target.name))))
    }

    fn pulling(&self) -> Option<StateAndCause> {
        let waiting =
            || self.sites.iter().filter(|site| matches!(site.hold, Some(Hold::Pulling(_) | Hold::PullBudget)));
        let trouble = waiting().find_map(|site| match &site.hold {
            Some(Hold::Pulling(Some(trouble))) => Some(format!("; at {}: {trouble}", site.target.name)),
            _ => None,
        });
        waiting().next()?;
        let names = names::some_of(waiting().map(|site| site.target.name), 1);
        let message = format!("waiting for {names} to pull the new images{}", trouble.unwrap_or_default());
        Some((RolloutState::Progressing, reasons::PULLING, message))
    }

    fn pending_checks(&self, is_chosen: impl Fn(&Hold<'_>) -> bool) -> Option<StateAndCause> {
        let (site, hold) =
            self.sites.iter().find_map(|site| Some((site, self.pending_check(site).filter(&is_chosen)?)))?;
        Some((hold.state(), hold.reason(), format!("{}: {hold}", self.title(site.target.name))))
    }

    fn held_by(&self, is_chosen: impl Fn(&Hold<'_>) -> bool) -> Option<StateAndCause> {
        let (pool, hold) = self.holds().filter(|(_, hold)| is_chosen(hold)).min_by_key(|(_, hold)| hold.opening())?;
        let message = match hold {
            Hold::Window(_) | Hold::Freeze { .. } => format!("{hold}, for pool {pool}"),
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
        let updating =
            self.sites.iter().filter(is_updating).filter(|site| site.failure.is_none() && !site.is_left_behind());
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
        let wave = &self.policy.waves[self.sites.iter().find(|site| self.is_in_soak(site))?.wave].name;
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
            WaveHold::NoEvidence => {
                self.without_evidence(|site| site.wave == wave && self.takes_part(site)).or_else(|| {
                    let message = format!(
                        "wave {name} proves nothing, because each of its sites has failed or was unready before its \
                     update; to go on, run `rollout promote` or `rollout retry`"
                    );
                    Some((RolloutState::Waiting, reasons::NO_EVIDENCE, message))
                })
            }
            WaveHold::Approval | WaveHold::EmptyWave | WaveHold::Unproved => {
                self.without_evidence(|site| site.wave == wave && site.is_busy()).or_else(|| {
                    let unproved =
                        self.sites[self.range_of(wave)].iter().filter(|it| self.takes_part(it) && is_unproved(it));
                    Some((RolloutState::Progressing, reasons::UPDATING, waiting_for(unproved).unwrap_or_default()))
                })
            }
        }
    }
}

fn waiting_on(hold: &Hold<'_>) -> StateAndCause {
    (hold.state(), hold.reason(), hold.to_string())
}

/// Names the first of the sites, and adds the first problem that Kubernetes reports at any of them. `None` if there are
/// none.
pub(super) fn waiting_for<'s, 'a: 's>(sites: impl Iterator<Item = &'s PlannedSite<'a>>) -> Option<String> {
    let sites: Vec<&PlannedSite<'_>> = sites.collect();
    let trouble = sites.iter().find_map(|site| match site.target.evidence {
        Evidence::Unavailable { trouble: Some(trouble), .. } => Some(format!("; at {}: {trouble}", site.target.name)),
        _ => None,
    });
    let names = names::some_of(sites.iter().map(|site| site.target.name), 1);
    (!sites.is_empty()).then(|| format!("waiting for {names} to be ready{}", trouble.unwrap_or_default()))
}
