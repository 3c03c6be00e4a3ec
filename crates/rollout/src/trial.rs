//! Watches each unit from the start of its update to the end of its soak, and decides whether it has failed.

use jiff::Timestamp;

use crate::{Health, Unit, decide::Pass, progress::Trial};

impl<'a> Pass<'a> {
    pub(crate) fn review_trials(&mut self) {
        let mut trials = std::mem::take(&mut self.progress.trials);
        for (wave, unit) in self.units.clone() {
            // A unit that was catching up with an older revision goes straight on once its wave is reached.
            let is_current = |trial: &Trial| self.due(wave, unit).is_none_or(|due| due == trial.revision);
            if let Some(trial) = trials.remove(unit.name).filter(is_current) {
                self.review(wave, unit, trial);
            }
        }
    }

    /// Keeps the trial going, unless the unit has passed its soak.
    fn review(&mut self, wave: usize, unit: &'a Unit<'a>, mut trial: Trial) {
        let (now, wave) = (self.now.as_second(), &self.policy.waves[wave]);
        let healthy = unit.online && unit.health == Health::Ready && unit.revision == Some(&trial.revision);
        if healthy != trial.healthy {
            let spell = if healthy { now.saturating_sub(trial.since) } else { 0 };
            trial = Trial { healthy, since: now, spent: trial.spent.saturating_add(spell), ..trial };
        }
        let allowed = if healthy { wave.soak } else { self.policy.deadline.saturating_sub(trial.spent) };
        let end = trial.since.saturating_add(allowed);
        let of_target = trial.revision == self.target.revision;
        let cause = match &unit.health {
            Health::Failed(cause) => Some(cause.as_str()),
            _ if now < end => None,
            _ if healthy => {
                self.progress.proven |= of_target && self.progress.wave.as_ref() == Some(&wave.name);
                return;
            }
            _ if unit.online => Some("it was not ready within the progress deadline"),
            _ => Some("it went silent after its update began"),
        };
        if let Some(cause) = cause {
            let place = if unit.name == unit.pool { "pool" } else { "node" };
            let failure = format!("{place} {} failed: {cause}", unit.name);
            if of_target && !self.progress.is_complete() {
                self.progress.failure.get_or_insert_with(|| failure.clone());
            }
            self.failed.insert(unit.name, failure);
        } else if let Ok(end) = Timestamp::from_second(end) {
            self.look_again_at(end);
        }
        self.progress.trials.insert(unit.name.into(), trial);
    }

    pub(crate) fn begin_trial(&mut self, wave: usize, unit: &'a Unit<'a>, revision: &str) {
        self.review(wave, unit, Trial { revision: revision.into(), since: self.now.as_second(), ..Trial::default() });
    }
}
