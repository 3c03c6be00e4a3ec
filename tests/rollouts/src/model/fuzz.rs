//! The model test for each kind. `hack/fuzz` runs it for longer.

use std::{collections::BTreeMap, fmt::Write};

use fastrand::Rng;

use super::{
    ModelRunResult,
    checker::{RolloutRule, RuleViolation},
    simulate,
};
use crate::fleet::WorkloadKind;

const RUNS_PER_ROUND: usize = 8;
/// Every round reaches these, or it has not tested much.
const EXPECTED_STATES: [&str; 4] = ["Progressing/Soaking", "Waiting/Paused", "Halted/Failed", "Complete/Complete"];

fn setting(variable: &str) -> u64 {
    std::env::var(variable).map_or(1, |text| text.trim().parse().unwrap())
}

fn check(workload: WorkloadKind) {
    let mut outcomes = Vec::new();
    for seed in (setting("YURT_FUZZ_SEED")..).take(setting("YURT_FUZZ_ROUNDS").try_into().unwrap()) {
        // Kinds that take the same steps would otherwise repeat each other's runs.
        let mut random = Rng::with_seed(seed.rotate_left(3) ^ workload as u64);
        let runs =
            (0..RUNS_PER_ROUND).map(|run| (format!("seed {seed}, run {run}"), simulate(workload, random.fork())));
        outcomes.extend(runs);
    }
    assert!(outcomes.iter().all(|(_, outcome)| outcome.violations.is_empty()), "{}", report(&outcomes));
    for state in EXPECTED_STATES {
        assert!(outcomes.iter().any(|(_, outcome)| outcome.states.contains(state)), "no run was ever {state}");
    }
}

/// How many runs broke each rule, and then each of those runs with its steps.
fn report(outcomes: &[(String, ModelRunResult)]) -> String {
    let mut text = String::new();
    let mut counts = BTreeMap::<RolloutRule, usize>::new();
    for (run, outcome) in outcomes.iter().filter(|(_, outcome)| !outcome.violations.is_empty()) {
        text.push('\n');
        for (rule, RuleViolation { step, what }) in &outcome.violations {
            *counts.entry(*rule).or_default() += 1;
            writeln!(text, "{run}: {rule:?}, at step {step}: {what}").unwrap();
        }
        let last = outcome.violations.values().map(|violation| violation.step).max().unwrap();
        writeln!(text, "{}", outcome.log[..outcome.log.len().min(last + 1)].join("\n")).unwrap();
    }
    format!("of {} runs, these broke a rule: {counts:?}\n{text}", outcomes.len())
}

#[test]
fn deployments_keep_the_rules() {
    check(WorkloadKind::Deployments);
}

#[test]
fn stateful_sets_keep_the_rules() {
    check(WorkloadKind::StatefulSets);
}

#[test]
fn app_daemons_keep_the_rules() {
    check(WorkloadKind::AppDaemon);
}

#[test]
fn daemon_sets_keep_the_rules() {
    check(WorkloadKind::DaemonSet);
}

#[test]
fn static_sets_keep_the_rules() {
    check(WorkloadKind::StaticSet);
}
