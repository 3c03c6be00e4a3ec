//! The model test for each kind. `hack/fuzz` runs it for longer.

use std::{collections::BTreeMap, fmt::Write};

use fastrand::Rng;

use super::{
    ModelRunResult,
    checker::{RolloutRule, RuleViolation},
    shrink::shrink,
    simulate,
};
use crate::fleet::WorkloadKind;

const RUNS_PER_ROUND: usize = 6;
/// Further rounds are added, up to this many, until every case has been reached.
const ROUNDS_TO_REACH_ALL: usize = 10;

/// The holds, verbs and answers that the runs must reach, or they have not tested much.
fn cases(workload: WorkloadKind) -> Vec<&'static str> {
    let mut cases = vec![
        "Progressing/Soaking",
        "Progressing/Pulling",
        "Waiting/Paused",
        "Waiting/AwaitingApproval",
        "Waiting/OutsideWindow",
        "Waiting/Frozen",
        "Waiting/NoData",
        "Blocked/PullFailed",
        "Halted/Failed",
        "Complete/Complete",
        "approve",
        "promote",
        "promote --full",
        "pause",
        "resume",
        "abort",
        "retry",
        "retry --pool",
        "pin",
        "unpin",
        "a stale action",
        "a re-created action",
        "a refused action",
        "a deleted pause or pin",
        "an expired pin",
        "a failed check",
        "a tolerated failure",
    ];
    cases.extend(if workload == WorkloadKind::DaemonSet { &[][..] } else { &["undo", "pin --to"] });
    cases.extend((!workload.is_per_node()).then_some("approve --removals"));
    cases
}

fn setting(variable: &str) -> u64 {
    std::env::var(variable).map_or(1, |text| text.trim().parse().unwrap())
}

fn check(workload: WorkloadKind) {
    let rounds: usize = setting("YURT_FUZZ_ROUNDS").try_into().unwrap();
    let (mut missing, mut failures, mut runs) = (cases(workload), Vec::new(), 0);
    'rounds: for (round, seed) in (setting("YURT_FUZZ_SEED")..).take(rounds.max(ROUNDS_TO_REACH_ALL)).enumerate() {
        // Kinds that take the same steps would otherwise repeat each other's runs.
        let mut random = Rng::with_seed(seed.rotate_left(3) ^ workload as u64);
        for run in 0..RUNS_PER_ROUND {
            if round >= rounds && (missing.is_empty() || !failures.is_empty()) {
                break 'rounds;
            }
            let result = simulate(workload, random.fork());
            missing.retain(|case| !result.reached.contains(*case));
            failures.extend((!result.violations.is_empty()).then(|| (format!("seed {seed}, run {run}"), result)));
            runs += 1;
        }
    }
    println!("{workload:?}: {runs} runs");
    assert!(failures.is_empty(), "{}", report(workload, &failures));
    assert!(missing.is_empty(), "none of {runs} runs reached {missing:?}");
}

/// How many runs broke each rule, and then each of those runs with its steps. The first is shrunk.
fn report(workload: WorkloadKind, failures: &[(String, ModelRunResult)]) -> String {
    let mut text = String::new();
    let mut counts = BTreeMap::<RolloutRule, usize>::new();
    for (position, (run, found)) in failures.iter().enumerate() {
        let (rule, _) = found.violations.iter().min_by_key(|(_, violation)| violation.step).unwrap();
        *counts.entry(*rule).or_default() += 1;
        let shrunk = ((position as u64) < setting("YURT_FUZZ_SHRINK")).then(|| shrink(workload, found, *rule));
        let ModelRunResult { setup, violations, log, .. } = shrunk.as_ref().unwrap_or(found);
        let RuleViolation { step, what } = &violations[rule];
        writeln!(text, "\n{workload:?}, {run}: {rule:?}, at step {step}: {what}\n{setup:?}").unwrap();
        writeln!(text, "{}", log[..log.len().min(step + 1)].join("\n")).unwrap();
    }
    format!("these rules were broken: {counts:?}\n{text}")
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
