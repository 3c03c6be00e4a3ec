//! Says where a rollout stands and why. The text holds no running clock, so it changes only when the facts do.

use std::collections::BTreeMap;

use yurt_api::{
    names,
    rolloutpolicy::{RETRY, State, WorkloadStatus},
};

use crate::{
    Unit,
    decide::{Block, Pass},
};

/// A pool stands where the first of its units does, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Failed,
    Updating,
    Waiting,
    Updated,
    Offline,
}

fn count<T>(items: impl Iterator<Item = T>) -> i32 {
    items.count().try_into().unwrap_or(i32::MAX)
}

impl Pass<'_> {
    pub(crate) fn summarize(&self, block: Option<Block>) -> WorkloadStatus {
        let mut pools = BTreeMap::<&str, Standing>::new();
        for (_, unit) in &self.units {
            let standing = self.standing(unit);
            pools.entry(unit.pool).and_modify(|first| *first = standing.min(*first)).or_insert(standing);
        }
        let pools_that_are = |standing| count(pools.values().filter(|found| **found == standing));
        let early = self.units.iter().filter(|(wave, unit)| {
            unit.revision == Some(self.target.revision)
                && self.progress.good != self.target.revision
                && !self.has_reached(*wave)
        });
        let blocked = block.is_some();
        let (state, reason, message) =
            block.map_or_else(|| self.explain(), |block| (State::Blocked, block.reason, block.message));
        WorkloadStatus {
            revision: self.target.revision.into(),
            last_good_revision: self.progress.good.clone(),
            state,
            wave: self.progress.wave.clone().unwrap_or_default(),
            updated: pools_that_are(Standing::Updated),
            updating: pools_that_are(Standing::Updating),
            waiting: pools_that_are(Standing::Waiting),
            offline: pools_that_are(Standing::Offline),
            failed: pools_that_are(Standing::Failed),
            recreated_early: (self.target.one_template && !blocked).then(|| count(early)),
            reason: reason.into(),
            message,
            ..WorkloadStatus::default()
        }
    }

    fn standing(&self, unit: &Unit<'_>) -> Standing {
        if self.failed.contains_key(unit.name) {
            Standing::Failed
        } else if self.progress.trials.get(unit.name).is_some_and(|trial| !trial.healthy) {
            Standing::Updating
        } else if unit.revision == Some(self.target.revision) {
            Standing::Updated
        } else if unit.online {
            Standing::Waiting
        } else {
            Standing::Offline
        }
    }

    fn explain(&self) -> (State, &'static str, String) {
        if let Some(failure) = &self.progress.failure {
            let (state, outcome) = if self.is_rolling_back() {
                (State::RolledBack, format!("Updated pools return to revision {}", self.progress.good))
            } else if self.policy.rolls_back && self.target.one_template {
                (State::Halted, "Rollback acts as Halt, because a DaemonSet has only one template".into())
            } else {
                (State::Halted, "No further pool is updated".into())
            };
            return (state, "Failed", format!("{failure}. {outcome}. Fix the spec, or change the annotation {RETRY}"));
        }
        if let Some(failure) = self.failed.values().next().filter(|_| self.progress.is_complete()) {
            return (State::Halted, "Failed", format!("{failure}. No other pool catches up until it recovers"));
        }
        let is_due = self.units.iter().any(|(wave, unit)| unit.online && self.due(*wave, unit).is_some());
        let (soaking, updating): (Vec<_>, Vec<_>) = self.progress.trials.iter().partition(|(_, trial)| trial.healthy);
        let wave = self.progress.wave.as_deref().unwrap_or_default();
        let faulty = self.shut_out.iter().find_map(|(pool, opening)| Some((pool, opening.as_ref().err()?)));
        let next = self.shut_out.iter().filter_map(|(pool, opening)| Some((opening.as_ref().ok()?, pool))).min();

        if self.policy.paused && (is_due || !self.progress.is_complete()) {
            (State::Waiting, "Paused", "the policy is paused".into())
        } else if !updating.is_empty() {
            let units = names::some_of(updating.iter().map(|(name, _)| name.as_str()), 1);
            (State::Progressing, "Updating", format!("waiting for {units} to be ready"))
        } else if let Some((pool, fault)) = faulty {
            (State::Blocked, "InvalidTimeZone", format!("pool {pool}: {fault}"))
        } else if let Some((time, pool)) = next {
            (State::Waiting, "OutsideWindow", format!("the next window opens at {time}, for pool {pool}"))
        } else if is_due {
            (State::Waiting, "NoBudget", "the workload's own budget allows no further update".into())
        } else if self.progress.is_complete() {
            (State::Complete, "Complete", "every pool that is online runs this revision".into())
        } else if soaking.is_empty() {
            let message = format!("wave {wave} proves nothing while every pool that it has to update is offline");
            (State::Waiting, "WaveOffline", message)
        } else {
            (State::Progressing, "Soaking", format!("wave {wave} must stay healthy until its soak ends"))
        }
    }
}
