//! A set's plan, and the status and metric that come of it.

use anyhow::Result;
use yurt_api::{
    ConditionType, Key, Object, Reason,
    condition::{self, Condition},
    names::some_of,
    yurtappset::{Status, YurtAppSet},
};
use yurt_runtime::{Gauge, GaugeSample, Plan, Verb, View};
use yurt_workloads::{AppCaches, AppKind, AppState, WorkloadState, reasons::INVALID_SPEC};

use crate::reasons;

const WRITE_CONDITIONS: [(ConditionType, Verb, Reason); 3] = [
    (reasons::APP_DISPATCHED, Verb::Create, reasons::CREATE_WORKLOAD_ERROR),
    (reasons::APP_DELETED, Verb::Delete, reasons::DELETE_WORKLOAD_ERROR),
    (reasons::APP_UPDATED, Verb::Patch, reasons::UPDATE_WORKLOAD_ERROR),
];
const NO_POOLS: &str = "no pool is named in spec.pools or matches spec.nodepoolSelector";
/// How many pools or workloads a message names.
const NAMED: usize = 10;

pub(crate) const WORKLOADS: Gauge = Gauge {
    name: "yurt_manager_appset_workloads",
    help: "A YurtAppSet's workloads: in total, those that are ready, and those that are updated.",
    labels: &["namespace", "set", "state"],
    measure: |view| view.list::<YurtAppSet>().iter().flat_map(|set| samples(set)).collect(),
};

fn samples(set: &Object<YurtAppSet>) -> [GaugeSample; 3] {
    let Status { total_workloads, ready_workloads, updated_workloads, .. } = set.status;
    [("total", total_workloads), ("ready", ready_workloads), ("updated", updated_workloads)].map(|(state, count)| {
        GaugeSample::new(&[set.meta.namespace(), set.meta.name(), state], count.unwrap_or_default())
    })
}

pub(crate) fn plan(set: &Object<YurtAppSet>, view: &View<'_>, caches: &AppCaches) -> Result<Plan> {
    let app = YurtAppSet::app(set);
    let (mut plan, state) = yurt_workloads::sync(&app, view, caches)?;
    let mut status = Status { common: state.status(&app), ..set.status.clone() };
    let conditions = if let Some(fault) = &state.invalid {
        vec![Condition::new(reasons::APP_READY, false, INVALID_SPEC, fault.to_string())]
    } else {
        let count = |counts: fn(&&WorkloadState) -> bool| state.workloads.iter().filter(counts).count().try_into().ok();
        status.total_workloads = count(|_| true);
        status.ready_workloads = count(|workload| workload.is_ready);
        status.updated_workloads = count(|workload| workload.is_updated);
        let had_pools =
            condition::find(&set.status.common.conditions, reasons::POOL_FOUND).is_none_or(Condition::holds);
        if had_pools && state.pools.is_empty() {
            plan.warn(set, reasons::NO_FIND_POOLS, NO_POOLS);
        }
        let writes = WRITE_CONDITIONS
            .iter()
            .filter_map(|(name, verb, reason)| state.write_condition(&app, *name, &[*verb], *reason));
        [pool_found(&state), app_ready(&state)].into_iter().chain(writes).collect()
    };
    for found in conditions.iter().cloned() {
        condition::set(&mut status.common.conditions, found, view.now());
    }
    condition::set_readiness(&mut status.common.conditions, &state.readiness(), view.now());
    state.set_status(&app, &conditions, (&set.status, &status), view, &mut plan);
    Ok(plan)
}

fn pool_found(state: &AppState) -> Condition {
    if state.pools.is_empty() {
        return Condition::new(reasons::POOL_FOUND, false, reasons::NO_FIND_POOLS, NO_POOLS);
    }
    Condition::new(reasons::POOL_FOUND, true, reasons::FIND_POOLS, some_of(state.pools.iter().map(Key::as_str), NAMED))
}

/// True only when the spec is what runs, in every pool.
fn app_ready(state: &AppState) -> Condition {
    let those = |are_chosen: fn(&&WorkloadState) -> bool| {
        let names = state.workloads.iter().filter(are_chosen).map(|workload| workload.key.name());
        Some(some_of(names, NAMED)).filter(|names| !names.is_empty())
    };
    let lack = those(|workload| !workload.is_ready)
        .map(|names| format!("not ready: {names}"))
        .or_else(|| (state.missing > 0).then(|| format!("pools without a workload: {}", state.missing)))
        .or_else(|| those(|workload| !workload.runs_spec).map(|names| format!("not running the spec: {names}")))
        .or_else(|| (state.leaving > 0).then(|| format!("pools that are to lose their workload: {}", state.leaving)));
    match lack {
        _ if state.workloads.is_empty() => {
            Condition::new(reasons::APP_READY, false, reasons::NO_WORKLOAD_FOUND, "it has no workload")
        }
        Some(message) => Condition::new(reasons::APP_READY, false, reasons::NOT_ALL_WORKLOADS_READY, message),
        None => Condition::new(reasons::APP_READY, true, reasons::ALL_WORKLOADS_READY, ""),
    }
}
