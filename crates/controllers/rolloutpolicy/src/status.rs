//! A policy's status and the metrics, gathered from the ledgers of its workloads.

use std::time::Duration;

use yurt_api::{
    Key, Object,
    condition::{self, Condition},
    rolloutpolicy::{RolloutPolicy, State, Status, WorkloadStatus},
};
use yurt_rollout::{
    Policy,
    ledger::{self, Ledger},
};
use yurt_runtime::{Gauge, Plan, Reconciler, Sample, View, Watch};

const MAX_LISTED: usize = 100;

pub(crate) const POOLS: Gauge = Gauge {
    name: "yurt_manager_rollout_pools",
    help: "The pools of a workload under a RolloutPolicy: updated, updating, waiting, offline or failed.",
    labels: &["namespace", "policy", "kind", "workload", "state"],
    measure: |view| view.list::<Ledger>().iter().flat_map(|ledger| pool_samples(ledger)).collect(),
};

pub(crate) const STATE: Gauge = Gauge {
    name: "yurt_manager_rollout_state",
    help: "1 for the state that a workload's rollout is in, with its reason and wave.",
    labels: &["namespace", "policy", "kind", "workload", "state", "reason", "wave"],
    measure: |view| view.list::<Ledger>().iter().map(|ledger| state_sample(ledger)).collect(),
};

fn sample(ledger: &Object<Ledger>, more: &[&str], value: i32) -> Sample {
    let ledger::Entry { policy, status, .. } = &ledger.entry;
    Sample::new(&[&[ledger.meta.namespace(), policy, &status.kind, &status.name], more].concat(), value)
}

fn pool_samples(ledger: &Object<Ledger>) -> [Sample; 5] {
    let WorkloadStatus { updated, updating, waiting, offline, failed, .. } = ledger.entry.status;
    [("updated", updated), ("updating", updating), ("waiting", waiting), ("offline", offline), ("failed", failed)]
        .map(|(state, count)| sample(ledger, &[state], count))
}

fn state_sample(ledger: &Object<Ledger>) -> Sample {
    let status = &ledger.entry.status;
    sample(ledger, &[status.state.as_str(), &status.reason, &status.wave], 1)
}

pub(crate) fn reconciler() -> Reconciler {
    Reconciler::new("policies", |key, view| Ok(plan(key, view)))
        .coalesce(Duration::from_millis(250))
        .watch(Watch::<RolloutPolicy>::all().wakes_itself())
        .watch(ledger::watch().wakes(|delta, _, wake| wake.all(delta.both().map(ledger::policy_of))))
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let Some(policy) = view.get::<RolloutPolicy>(key) else { return plan };
    let mut workloads: Vec<_> =
        view.find(&ledger::BY_POLICY, key).iter().map(|ledger| ledger.entry.status.clone()).collect();
    workloads.sort_by_key(|workload| workload.state);
    let total_workloads = workloads.len().try_into().ok();
    workloads.truncate(MAX_LISTED);

    let (state, reason, message) = match (Policy::parse(&policy.spec), workloads.first()) {
        (Err(fault), _) => (State::Blocked, "Invalid", fault.to_string()),
        (_, None) => (State::Complete, "Unused", "no workload names this policy".into()),
        (_, Some(first)) if first.state == State::Complete => (State::Complete, "Complete", String::new()),
        (_, Some(first)) => {
            (first.state, first.state.as_str(), format!("{} {}: {}", first.kind, first.name, first.message))
        }
    };
    let mut conditions = policy.status.conditions.clone();
    for (name, holds) in [("Healthy", !state.needs_attention()), ("Complete", state == State::Complete)] {
        condition::set(&mut conditions, Condition::new(name, holds, reason, &message), view.now());
    }
    let status = Status { observed_generation: Some(policy.meta.generation), total_workloads, workloads, conditions };
    plan.set_status(&policy, &policy.status, &status);
    plan
}
