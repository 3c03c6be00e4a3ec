//! A policy's status and the metrics.

use std::time::Duration;

use yurt_api::{
    Key, Reason,
    condition::{self, Condition, Readiness},
    rolloutpolicy::{RolloutPolicy, RolloutState, Status, WorkloadStatus},
};
use yurt_rollout::ParsedPolicy;
use yurt_runtime::{Gauge, GaugeSample, Plan, Reconciler, View, Watch};

use crate::{followers, reasons};

const MAX_LISTED: usize = 100;

pub(crate) const POOLS: Gauge = Gauge {
    name: "yurt_manager_rollout_pools",
    help: "The pools of a workload under a RolloutPolicy: updated, updating, waiting, offline, drifted, pinned or failed.",
    labels: &["namespace", "policy", "kind", "workload", "state"],
    measure: |view| measure(view, pool_samples),
};

pub(crate) const STATE: Gauge = Gauge {
    name: "yurt_manager_rollout_state",
    help: "1 for the state that a workload's rollout is in, with its reason and wave.",
    labels: &["namespace", "policy", "kind", "workload", "state", "reason", "wave"],
    measure: |view| measure(view, |status| vec![(vec![status.state.as_str(), &status.reason, &status.wave], 1)]),
};

/// The labels that follow a workload's own, and the value.
type GaugeSeries<'s> = (Vec<&'s str>, i32);

fn measure(view: &View<'_>, series: fn(&WorkloadStatus) -> Vec<GaugeSeries<'_>>) -> Vec<GaugeSample> {
    let mut samples = Vec::new();
    for (policy, statuses) in followers::by_policy(view, None) {
        for status in statuses.values() {
            let own = [policy.namespace(), policy.name(), &status.kind, &status.name];
            let labelled = |(more, value): GaugeSeries<'_>| GaugeSample::new(&[&own[..], &more].concat(), value);
            samples.extend(series(status).into_iter().map(labelled));
        }
    }
    samples
}

fn pool_samples(status: &WorkloadStatus) -> Vec<GaugeSeries<'_>> {
    let WorkloadStatus { updated, updating, waiting, offline, drifted, pinned, failed, .. } = *status;
    let counts = [
        ("updated", updated),
        ("updating", updating),
        ("waiting", waiting),
        ("offline", offline),
        ("drifted", drifted),
        ("pinned", pinned),
        ("failed", failed),
    ];
    counts.map(|(state, count)| (vec![state], count)).into()
}

pub(crate) fn reconciler() -> Reconciler {
    followers::watch(Reconciler::new("policies", |key, view| Ok(plan(key, view))))
        .coalesce(Duration::from_millis(250))
        .watch(Watch::<RolloutPolicy>::all().enqueues_itself())
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let Some(policy) = view.get::<RolloutPolicy>(key) else { return plan };
    let statuses = followers::by_policy(view, Some(key.namespace())).remove(key).unwrap_or_default();
    let mut workloads: Vec<_> = statuses.into_values().collect();
    workloads.sort_by_key(|workload| (workload.state, !has_left_out_a_site(workload)));
    let total_workloads = workloads.len().try_into().ok();
    workloads.truncate(MAX_LISTED);

    let fault = ParsedPolicy::parse(&policy.spec).err().map(|fault| fault.to_string());
    // Several releases may share a policy, and one's failure must not fail the others. Each workload tells its own.
    let readiness = fault.as_ref().map_or(Readiness::Ready, |fault| Readiness::stalled(reasons::INVALID_SPEC, fault));
    let (state, reason, message) = match (fault, workloads.first()) {
        (Some(fault), _) => (RolloutState::Blocked, reasons::INVALID, fault),
        (_, None) => (RolloutState::Complete, reasons::UNUSED, "no workload names this policy".into()),
        (_, Some(first)) if has_left_out_a_site(first) => (first.state, reasons::SITES_LEFT_OUT, describe(first)),
        (_, Some(first)) if first.state == RolloutState::Complete => {
            (RolloutState::Complete, reason_of(first.state), String::new())
        }
        (_, Some(first)) => (first.state, reason_of(first.state), describe(first)),
    };
    let mut conditions = policy.status.conditions.clone();
    for (name, holds) in
        [(reasons::HEALTHY, !state.needs_attention()), (reasons::COMPLETE, state == RolloutState::Complete)]
    {
        condition::set(&mut conditions, Condition::new(name, holds, reason, &message), view.now());
    }
    condition::set_readiness(&mut conditions, &readiness, view.now());
    let status = Status { observed_generation: Some(policy.meta.generation), total_workloads, workloads, conditions };
    plan.set_status(&policy, &policy.status, &status);
    plan
}

/// A site that cannot pull counts as waiting.
fn has_left_out_a_site(workload: &WorkloadStatus) -> bool {
    workload.state == RolloutState::Complete && (workload.failed > 0 || workload.waiting > 0)
}

fn describe(workload: &WorkloadStatus) -> String {
    format!("{} {}: {}", workload.kind, workload.name, workload.message)
}

fn reason_of(state: RolloutState) -> Reason {
    match state {
        RolloutState::Halted => reasons::HALTED,
        RolloutState::RolledBack => yurt_rollout::reasons::ROLLED_BACK,
        RolloutState::Blocked => reasons::BLOCKED,
        RolloutState::Waiting => reasons::WAITING,
        RolloutState::Progressing => reasons::PROGRESSING,
        RolloutState::Complete => yurt_rollout::reasons::COMPLETE,
    }
}
