//! The model test: random steps, with a checker that judges the manager after each.

mod checker;
mod fuzz;
mod step;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use self::{
    checker::{RolloutRule, RuleChecker, RuleViolation},
    step::ModelStep,
};
use crate::fleet::{
    DesiredSpec, ObservedSite, PoolSetup, SOAK, STARTUP, SimulatedFleet, StatefulSetStrategy, TICK, WorkloadKind,
};

const POOLS: [&str; 6] = ["lab", "lab2", "shop", "shop2", "shop3", "depot"];
/// The soak of the canaries, the stores and the pools in no wave.
const SOAKS: [u64; 3] = [SOAK, 2 * TICK, 0];
const STEPS: usize = 50;
const FINAL_IMAGE: &str = "app:final";
/// Ample for six pools to take their turns.
const TICKS_TO_FINISH: usize = 120;

fn pool_named(name: &str) -> PoolSetup {
    PoolSetup { store: name.starts_with("shop"), nodes: if name == "shop" { 2 } else { 1 }, ..PoolSetup::default() }
}

/// A position in [`SOAKS`].
fn wave_of(fleet: &SimulatedFleet, pool: &str) -> usize {
    match fleet.pools.get(pool) {
        _ if pool.starts_with("lab") => 0,
        Some(PoolSetup { store: true, .. }) => 1,
        _ => 2,
    }
}

struct ModelRun {
    fleet: SimulatedFleet,
    checker: RuleChecker,
    /// The images that the spec has had, oldest first.
    releases: Vec<String>,
    backup: Vec<Value>,
    /// Each step, with what it left.
    log: Vec<String>,
}

/// What one seed came to.
struct ModelRunResult {
    /// The first breach of each rule.
    violations: BTreeMap<RolloutRule, RuleViolation>,
    log: Vec<String>,
    /// Each `state/reason` that was seen.
    states: BTreeSet<String>,
}

fn simulate(workload: WorkloadKind, mut random: Rng) -> ModelRunResult {
    let mut run = ModelRun::start(workload, &mut random);
    for number in 0..STEPS {
        let step = ModelStep::choose(&run, number, &mut random);
        run.take(&step);
    }
    run.finish();
    ModelRunResult { violations: run.checker.violations, log: run.log, states: run.checker.states }
}

impl ModelRun {
    fn start(workload: WorkloadKind, random: &mut Rng) -> Self {
        let image = if random.u8(..8) == 0 { "broken:first" } else { "app:first" };
        let max_unavailable = if random.bool() { "100%" } else { "2" };
        let on_failure = if random.bool() { "Halt" } else { "Rollback" };
        let mut fleet = SimulatedFleet::new(workload, DesiredSpec { max_unavailable, ..DesiredSpec::of(image) });
        let [canary_soak, store_soak, _] = SOAKS.map(|seconds| format!("{seconds}s"));
        let stores = json!({"matchLabels": {"tier": "store"}});
        let waves = json!([
            {"name": "canary", "pools": ["lab", "lab2"], "soak": canary_soak},
            {"name": "stores", "nodepoolSelector": stores, "soak": store_soak, "maxConcurrentPools": 1},
        ]);
        fleet.edit_policy(&json!({"waves": waves, "onFailure": on_failure}));
        fleet.install(["lab", "shop", "shop2", "depot"].map(|name| (name, pool_named(name))));

        let log = vec![format!("install {image}, onFailure {on_failure}, maxUnavailable {max_unavailable}")];
        let checker = RuleChecker::new(&mut fleet);
        let mut run = Self { backup: fleet.back_up_records(), fleet, checker, releases: vec![image.into()], log };
        run.take(&ModelStep::Run(STARTUP));
        run
    }

    fn take(&mut self, step: &ModelStep) {
        self.checker.begin(self.log.len(), step);
        if let ModelStep::Run(seconds) = step {
            (0..seconds / TICK).for_each(|_| self.tick());
        } else {
            step.apply(self);
            self.checker.check(&mut self.fleet, 0);
        }
        let (number, fleet) = (self.log.len(), &self.fleet);
        self.log.push(format!("{number:3} {:<36} {:<24} {}", format!("{step:?}"), fleet.state(), fleet.images()));
    }

    fn tick(&mut self) {
        self.fleet.step_kubernetes();
        self.checker.check(&mut self.fleet, 0);
        self.fleet.wait(TICK);
        self.checker.check(&mut self.fleet, TICK);
    }

    /// Lifts every obstacle. A good release must then reach every site, whatever came before.
    fn finish(&mut self) {
        for step in self.repairs() {
            self.take(&step);
        }
        let has_arrived = |fleet: &SimulatedFleet| {
            fleet.is_complete() && fleet.sites().iter().all(|site| site.available_image() == Some(FINAL_IMAGE))
        };
        for _ in 0..TICKS_TO_FINISH / 5 {
            if !has_arrived(&self.fleet) {
                self.take(&ModelStep::Run(5 * TICK));
            }
            if self.is_starved() {
                self.take(&ModelStep::RaiseMaxUnavailable);
            }
        }
        let is_ready = self.fleet.workload == WorkloadKind::DaemonSet || self.fleet.readiness() == "Ready";
        if !has_arrived(&self.fleet) {
            self.checker.note_violation(RolloutRule::Liveness, format!("it ends as {}", self.fleet.rollout()));
        } else if !is_ready {
            self.checker
                .note_violation(RolloutRule::Status, format!("it is complete, and {:?}", self.fleet.readiness()));
        }
        self.fleet.cluster.restart();
        if let Some(write) = self.fleet.cluster.settle().unwrap().first().filter(|_| has_arrived(&self.fleet)) {
            self.checker.note_violation(RolloutRule::Liveness, format!("a restart at rest leads to: {}", write.change));
        }
    }

    /// Nodes of later waves that an earlier release broke use up `maxUnavailable`, so no canary may be disturbed.
    fn is_starved(&self) -> bool {
        let is_broken = |site: &&ObservedSite| !site.rolled_out && site.live.is_some() && !site.has(FINAL_IMAGE);
        let is_used_up = |budget| self.fleet.sites().iter().filter(is_broken).count() >= budget;
        self.fleet.state() == "Waiting/NoBudget" && self.fleet.spec.max_unavailable.parse().is_ok_and(is_used_up)
    }

    fn repairs(&self) -> Vec<ModelStep> {
        let fleet = &self.fleet;
        let mut steps = vec![ModelStep::Paused(false), ModelStep::WindowOpen(true), ModelStep::PolicyMisspelt(false)];
        for name in POOLS {
            match fleet.pools.get(name) {
                None => steps.push(ModelStep::AddPool(name, false)),
                Some(pool) => {
                    let sites = fleet.sites_in(name);
                    let kubelets = &fleet.kubernetes.kubelets;
                    let is_offline = sites.iter().any(|site| !kubelets.is_online(site));
                    steps.extend(is_offline.then(|| ModelStep::Online(name.into(), true)));
                    steps.extend(kubelets.failing.contains(&sites[0]).then_some(ModelStep::Failing(name, false)));
                    steps.extend((!pool.selected).then_some(ModelStep::Selected(name, true)));
                    steps.extend((pool.store != pool_named(name).store).then_some(ModelStep::Store(name, !pool.store)));
                }
            }
        }
        if !fleet.workload.is_per_node() {
            steps.extend([
                ModelStep::SelectorMistyped(false),
                ModelStep::ScaleLab(None),
                ModelStep::ReleaseToNext(None),
            ]);
            steps.push(ModelStep::Strategy(StatefulSetStrategy::RollingUpdate));
        }
        steps.push(ModelStep::Release(FINAL_IMAGE.into()));
        steps
    }
}
