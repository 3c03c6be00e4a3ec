//! The model test: random steps, with a checker that judges the manager after each.

mod checker;
mod finish;
mod fuzz;
mod sabotage;
mod setup;
mod shrink;
mod step;
mod verb;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    panic::{AssertUnwindSafe, catch_unwind},
};

use fastrand::Rng;
use serde_json::Value;
use yurt_api::json::text;

use self::{
    checker::{RolloutRule, RuleChecker, RuleViolation},
    setup::RunSetup,
    step::ModelStep,
};
use crate::fleet::{PoolSetup, Reading, SOAK, STARTUP, SimulatedFleet, TICK, WorkloadKind};

const POOLS: [&str; 6] = ["lab", "lab2", "shop", "shop2", "shop3", "depot"];
const WAVES: [&str; 3] = ["canary", "stores", "(other pools)"];
const STORES: usize = 1;
/// The soak of each wave.
const SOAKS: [u64; 3] = [SOAK, 2 * TICK, 0];
const STEPS: usize = 50;

fn pool_named(name: &str) -> PoolSetup {
    PoolSetup { store: name.starts_with("shop"), nodes: if name == "shop" { 2 } else { 1 }, ..PoolSetup::default() }
}

/// A position in [`WAVES`].
fn wave_of(fleet: &SimulatedFleet, pool: &str) -> usize {
    match fleet.pools.get(pool) {
        _ if pool.starts_with("lab") => 0,
        Some(PoolSetup { store: true, .. }) => STORES,
        _ => 2,
    }
}

struct ModelRun {
    setup: RunSetup,
    fleet: SimulatedFleet,
    checker: RuleChecker,
    /// The images that the spec has had, oldest first.
    releases: Vec<String>,
    /// The same of its last good revisions.
    good_revisions: Vec<String>,
    backup: Vec<Value>,
    source_is_down: bool,
    /// The pool whose next reading fails, whatever it runs.
    noisy_pool: Option<&'static str>,
    /// Each step, with what it left.
    log: Vec<String>,
}

/// What one seed came to.
#[derive(Clone)]
struct ModelRunResult {
    setup: RunSetup,
    /// Those between the start and the end that all runs share. The first has the number 1.
    steps: Vec<ModelStep>,
    /// The first breach of each rule.
    violations: BTreeMap<RolloutRule, RuleViolation>,
    log: Vec<String>,
    /// Each `state/reason`, verb and other case that was seen.
    reached: BTreeSet<String>,
}

fn simulate(workload: WorkloadKind, mut random: Rng) -> ModelRunResult {
    let setup = RunSetup::choose(&mut random);
    play(workload, setup, true, |run, taken| (taken.len() < STEPS).then(|| ModelStep::choose(run, taken, &mut random)))
}

fn replay(workload: WorkloadKind, setup: RunSetup, steps: &[ModelStep], finishes: bool) -> ModelRunResult {
    let mut steps = steps.iter();
    play(workload, setup, finishes, |run, _| steps.find(|step| step.is_possible(run)).cloned())
}

fn play(
    workload: WorkloadKind,
    setup: RunSetup,
    finishes: bool,
    mut next: impl FnMut(&ModelRun, &[ModelStep]) -> Option<ModelStep>,
) -> ModelRunResult {
    let (mut run, mut steps) = (ModelRun::start(workload, setup), Vec::new());
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        // After a breach, the checker's account is no longer to be trusted.
        while let Some(step) = next(&run, &steps).filter(|_| run.checker.violations.is_empty()) {
            steps.push(step);
            run.take(&steps[steps.len() - 1]);
        }
        if finishes && run.checker.violations.is_empty() {
            run.finish();
        }
    }));
    if let Err(panic) = outcome {
        let message = panic.downcast_ref::<String>().map_or("a panic", String::as_str);
        run.checker.note_violation(RolloutRule::Settles, message);
    }
    ModelRunResult { setup, steps, violations: run.checker.violations, log: run.log, reached: run.checker.reached }
}

impl ModelRun {
    fn start(workload: WorkloadKind, setup: RunSetup) -> Self {
        let mut fleet = setup.install(workload);
        let mut run = Self {
            checker: RuleChecker::new(&mut fleet, setup),
            backup: fleet.back_up_records(),
            releases: vec![setup.first_image.into()],
            good_revisions: Vec::new(),
            source_is_down: false,
            noisy_pool: None,
            log: Vec::new(),
            setup,
            fleet,
        };
        run.take(&ModelStep::Run(STARTUP));
        run
    }

    fn take(&mut self, step: &ModelStep) {
        if !step.is_possible(self) {
            return;
        }
        let number = self.log.len();
        self.checker.begin(number, step);
        self.log.push(format!("{number:3} {:<36}", format!("{step:?}")));
        if let ModelStep::Run(seconds) = step {
            (0..seconds / TICK).for_each(|_| self.tick());
        } else {
            step.apply(self);
            self.checker.check(&mut self.fleet, 0);
        }
        let revision = text(&self.checker.rollout["lastGoodRevision"]);
        if !revision.is_empty() && self.good_revisions.last().is_none_or(|last| last != revision) {
            self.good_revisions.push(revision.into());
        }
        let (fleet, answer) = (&self.fleet, self.checker.actions.last_answer.take().unwrap_or_default());
        write!(self.log[number], " {:<26} {}  {answer}", fleet.state(), fleet.images()).unwrap();
    }

    fn tick(&mut self) {
        self.fleet.step_kubernetes();
        self.checker.check(&mut self.fleet, 0);
        let due = self.setup.check.map(|_| self.fleet.pools_under_check()).unwrap_or_default();
        self.fleet.wait(TICK);
        self.checker.check(&mut self.fleet, TICK);
        if !due.is_empty() {
            let readings = self.readings();
            self.checker.note_readings(&readings, &due);
            self.fleet.take_readings(|pool| readings[pool]);
            self.checker.check(&mut self.fleet, 0);
        }
    }

    /// An image named `wrong…` is ready, and fails the check.
    fn readings(&mut self) -> BTreeMap<String, Reading> {
        let (pools, sites) = (self.fleet.pools_under_check(), self.fleet.sites());
        let noisy = self.noisy_pool.take_if(|pool| pools.contains(*pool));
        let has_errors = |pool: &String| {
            let mut images = sites.iter().filter(|site| site.pool() == pool).flat_map(|site| &site.pod_images);
            noisy == Some(pool) || images.any(|image| image.starts_with("wrong"))
        };
        let by_pool = self.setup.check.is_some_and(|check| check.by_pool);
        let reading = |pool: &String| match if by_pool { has_errors(pool) } else { pools.iter().any(has_errors) } {
            _ if self.source_is_down => Reading::NoData,
            true => Reading::Failed,
            false => Reading::Passed,
        };
        pools.iter().map(|pool| (pool.clone(), reading(pool))).collect()
    }
}
