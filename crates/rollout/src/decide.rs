//! The decision itself: a function of the policy, the stored progress, the units and the time.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use yurt_api::Meta;

use crate::{Decision, Policy, Progress, Target, Unit};

/// Why a workload's policy cannot be followed. Nothing that runs is touched meanwhile.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub(crate) reason: &'static str,
    pub(crate) message: String,
}

pub(crate) struct Situation<'a> {
    pub(crate) policy: Result<&'a Policy, Block>,
    pub(crate) target: &'a Target<'a>,
    pub(crate) units: &'a [Unit<'a>],
    /// The NodePools, by name.
    pub(crate) pools: &'a BTreeMap<&'a str, &'a Meta>,
    pub(crate) now: Timestamp,
}

/// One decision in the making.
pub(crate) struct Pass<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) target: &'a Target<'a>,
    pools: &'a BTreeMap<&'a str, &'a Meta>,
    pub(crate) now: Timestamp,
    /// Each unit with the position of its wave, in the order in which they may start.
    pub(crate) units: Vec<(usize, &'a Unit<'a>)>,
    pub(crate) progress: Progress,
    moves: BTreeMap<String, String>,
    /// The units whose trial has failed, and why.
    pub(crate) failed: BTreeMap<&'a str, String>,
    /// The pools that are kept waiting by a window: until when, or by what fault.
    pub(crate) shut_out: BTreeMap<&'a str, Result<Timestamp, String>>,
    again_at: Option<Timestamp>,
}

/// `admit` is asked about each unit that is about to be replaced, and applies the workload's own budget.
pub(crate) fn decide(
    situation: Situation<'_>,
    progress: Progress,
    mut admit: impl FnMut(&Unit<'_>) -> bool,
) -> Decision {
    let Situation { policy, target, units, pools, now } = situation;
    let stand_in = Policy::default();
    let (policy, block) = policy.map_or_else(|block| (&stand_in, Some(block)), |policy| (policy, None));
    let mut units: Vec<_> =
        units.iter().map(|unit| (policy.wave_of(unit.pool, pools.get(unit.pool).copied()), unit)).collect();
    units.sort_by_key(|(wave, unit)| (*wave, unit.pool, unit.name));
    let mut pass = Pass {
        policy,
        target,
        pools,
        now,
        units,
        progress,
        moves: BTreeMap::new(),
        failed: BTreeMap::new(),
        shut_out: BTreeMap::new(),
        again_at: None,
    };
    if block.is_none() {
        pass.review_trials();
        while pass.pass_wave() {}
        if !policy.paused {
            pass.roll_back(&mut admit);
            pass.start_units(&mut admit);
        }
    }
    pass.place_newcomers(block.is_some());
    let status = pass.summarize(block);
    Decision { moves: pass.moves, progress: pass.progress, status, again_at: pass.again_at }
}

impl<'a> Pass<'a> {
    /// Whether the rollout has come as far as this wave.
    pub(crate) fn has_reached(&self, wave: usize) -> bool {
        let name = &self.policy.waves[wave].name;
        self.progress.wave.as_ref().is_none_or(|current| current == name || self.progress.passed.contains(name))
    }

    /// What a wave runs until the rollout reaches it.
    fn baseline(&self, wave: usize) -> &str {
        self.progress.cleared.get(&self.policy.waves[wave].name).unwrap_or(&self.progress.good)
    }

    /// The revision that a running unit is due to move to, if any.
    pub(crate) fn due(&self, wave: usize, unit: &Unit<'_>) -> Option<&str> {
        let running = unit.revision?;
        if self.progress.failure.is_none() && self.has_reached(wave) {
            return (running != self.target.revision).then_some(self.target.revision);
        }
        let baseline = self.baseline(wave);
        let left_behind = running != self.target.revision && self.progress.rank(running) < self.progress.rank(baseline);
        (left_behind && !self.target.one_template).then_some(baseline)
    }

    pub(crate) fn is_rolling_back(&self) -> bool {
        self.progress.failure.is_some()
            && self.policy.rolls_back
            && !self.target.one_template
            && self.progress.good != self.target.revision
    }

    pub(crate) fn look_again_at(&mut self, time: Timestamp) {
        self.again_at = Some(self.again_at.map_or(time, |earlier| earlier.min(time)));
    }

    /// Enters the first wave that has not passed, and says whether it passes now.
    fn pass_wave(&mut self) -> bool {
        if self.progress.is_complete() || self.progress.failure.is_some() {
            return false;
        }
        let Some(position) = self.policy.waves.iter().position(|wave| !self.progress.passed.contains(&wave.name))
        else {
            self.progress.complete();
            return false;
        };
        let name = &self.policy.waves[position].name;
        if self.progress.wave.as_ref() != Some(name) {
            (self.progress.wave, self.progress.proven) = (Some(name.clone()), false);
        }
        let target = self.target.revision;
        let runs_target = |unit: &Unit<'_>| unit.revision == Some(target);
        let is_settled = |unit: &Unit<'_>| unit.unaffected || (runs_target(unit) && self.progress.good == target);
        let members = self.units.iter().filter(|(wave, _)| *wave == position).map(|(_, unit)| *unit);
        let (members, concerned): (Vec<_>, Vec<_>) =
            (members.clone().collect(), members.filter(|unit| unit.revision.is_some() && !is_settled(unit)).collect());

        // A unit may already run the target without ever having been healthy on it, so it is tried like any other.
        if !self.progress.proven {
            for unit in concerned.iter().filter(|unit| unit.online && runs_target(unit)) {
                if !self.progress.trials.contains_key(unit.name) {
                    self.begin_trial(position, unit, target);
                }
            }
        }
        let passes = self.progress.failure.is_none()
            && (self.progress.proven || concerned.is_empty())
            && members.iter().all(|unit| !self.progress.trials.contains_key(unit.name))
            && concerned.iter().all(|unit| !unit.online || runs_target(unit));
        if passes {
            self.progress.passed.insert(name.clone());
        }
        passes
    }

    /// Undoing harm waits for no window and no wave's budget.
    fn roll_back(&mut self, admit: &mut impl FnMut(&Unit<'_>) -> bool) {
        if !self.is_rolling_back() {
            return;
        }
        self.progress.cleared.clear();
        for (_, unit) in &self.units {
            let is_ahead = unit.revision.is_some_and(|running| self.progress.rank(running) > Some(0));
            if is_ahead && !unit.unaffected && admit(unit) {
                self.moves.insert(unit.name.into(), self.progress.good.clone());
            }
        }
    }

    fn start_units(&mut self, admit: &mut impl FnMut(&Unit<'_>) -> bool) {
        let was_open = std::mem::take(&mut self.progress.open_pools);
        for members in self.units.clone().chunk_by(|a, b| a.0 == b.0) {
            let wave = members[0].0;
            let is_busy = |unit: &Unit<'_>| match self.progress.trials.get(unit.name) {
                Some(trial) => !trial.healthy,
                None => was_open.contains(unit.pool) && unit.online && self.due(wave, unit).is_some(),
            };
            let mut busy: BTreeSet<&str> =
                members.iter().filter(|(_, unit)| is_busy(unit)).map(|(_, unit)| unit.pool).collect();
            let budget = self.policy.waves[wave].budget(members.chunk_by(|a, b| a.1.pool == b.1.pool).count());

            for &(_, unit) in members {
                let Some(revision) = self.due(wave, unit).map(str::to_owned) else { continue };
                // After the last wave a failure does not stick, but it holds the others back while it lasts.
                let stopped = self.progress.is_complete() && !self.failed.is_empty();
                if !unit.online || stopped || self.failed.contains_key(unit.name) {
                    continue;
                }
                let begun = self.progress.trials.contains_key(unit.name);
                let has_room = busy.contains(unit.pool) || busy.len() < budget;
                if (begun || (has_room && self.is_open(unit.pool))) && admit(unit) {
                    if !begun {
                        self.begin_trial(wave, unit, &revision);
                    }
                    busy.insert(unit.pool);
                    self.moves.insert(unit.name.into(), revision);
                }
            }
            for (_, unit) in members.iter().filter(|(_, unit)| unit.online && busy.contains(unit.pool)) {
                if self.due(wave, unit).is_some() && !self.progress.trials.contains_key(unit.name) {
                    self.progress.open_pools.insert(unit.pool.into());
                }
            }
        }
    }

    fn is_open(&mut self, pool: &'a str) -> bool {
        if self.shut_out.contains_key(pool) {
            return false;
        }
        let opening = self.policy.opening(self.pools.get(pool).copied(), self.now);
        match opening {
            Ok(time) if time <= self.now => return true,
            Ok(time) => self.look_again_at(time),
            Err(_) => {}
        }
        self.shut_out.insert(pool, opening);
        false
    }

    /// A unit that runs nothing has nothing to lose by starting, so it is never held back.
    fn place_newcomers(&mut self, blocked: bool) {
        let progress = &self.progress;
        for (wave, unit) in self.units.iter().filter(|(_, unit)| unit.revision.is_none() && !self.target.one_template) {
            let vouched_for = progress.is_complete()
                || progress.passed.contains(&self.policy.waves[*wave].name)
                || progress.trials.get(unit.name).is_some_and(|trial| trial.revision == self.target.revision);
            let takes_target = vouched_for && !blocked && progress.failure.is_none();
            let revision = if takes_target { self.target.revision } else { self.baseline(*wave) };
            self.moves.insert(unit.name.into(), revision.into());
        }
    }
}
