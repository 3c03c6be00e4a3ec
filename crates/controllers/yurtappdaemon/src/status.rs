//! A daemon's plan and status, and whether it is acted on at all.

use anyhow::Result;
use yurt_api::{
    Object,
    condition::{self, Condition, Readiness},
    yurtappdaemon::{Status, WorkloadSummary, YurtAppDaemon},
};
use yurt_runtime::{Plan, Verb, View};
use yurt_takeover::{ConditionRecord, OptIn};
use yurt_workloads::{App, AppCaches, AppKind, AppState, WorkloadState};

use crate::reasons;

/// Whether this daemon is acted on.
const RECORD: ConditionRecord = ConditionRecord::new(reasons::MANAGED);
/// Has a daemon acted on that was dormant at the takeover.
pub(crate) const OPT_IN: OptIn = OptIn::new(yurt_api::keys::MANAGED);
/// How many pools and workloads the status lists, so that it stays small in any fleet.
pub(crate) const MAX_LISTED: usize = 1000;

pub(crate) fn plan(daemon: &Object<YurtAppDaemon>, view: &View<'_>, caches: &AppCaches) -> Result<Plan> {
    let app = YurtAppDaemon::app(daemon);
    let (mut plan, state) = yurt_workloads::sync(&app, view, caches)?;
    let asked = OPT_IN.is_given(&daemon.meta);
    let recorded = RECORD.read(&daemon.status.common.conditions);
    // Upstream's later releases keep the kind and ignore it. Only a daemon that is in step can have been looked after.
    let in_step = state.is_in_step && daemon.status.common.observed_generation == Some(daemon.meta.generation);

    let (mut status, conditions, readiness) = if asked || recorded.unwrap_or(in_step) {
        (observed(daemon, &app, &state), conditions(&app, &state), state.readiness())
    } else {
        let message = format!(
            "it was not being kept up to date before the takeover, and is left as it is. \
             Edit its spec, or annotate it with {OPT_IN}"
        );
        plan = Plan::new();
        plan.wait(reasons::DORMANT, &message);
        if recorded.is_none() {
            plan.warn(daemon, reasons::DORMANT, &message);
        }
        let readiness = Readiness::stalled(reasons::DORMANT, &message);
        (daemon.status.clone(), vec![RECORD.condition(false, reasons::DORMANT, message)], readiness)
    };
    status.common.conditions.retain(|old| {
        old.name != reasons::WORKLOAD_FAILURE || conditions.iter().any(|new| new.name == reasons::WORKLOAD_FAILURE)
    });
    for found in conditions.iter().cloned() {
        condition::set(&mut status.common.conditions, found, view.now());
    }
    condition::set_readiness(&mut status.common.conditions, &readiness, view.now());
    state.set_status(&app, &conditions, (&daemon.status, &status), view, &mut plan);
    Ok(plan)
}

fn observed(daemon: &YurtAppDaemon, app: &App<'_>, state: &AppState) -> Status {
    let summarize = |workload: &WorkloadState| WorkloadSummary {
        workload_name: workload.key.name().into(),
        replicas: workload.replicas,
        ready_replicas: workload.ready_replicas,
        available_condition: if workload.is_ready { "True" } else { "False" }.into(),
    };
    let mut listed: Vec<&WorkloadState> = state.workloads.iter().collect();
    if listed.len() > MAX_LISTED {
        listed.sort_by_key(|workload| workload.is_ready);
        listed.truncate(MAX_LISTED);
    }
    match app.template() {
        Ok((kind, ..)) if state.invalid.is_none() => Status {
            common: state.status(app),
            template_type: Some(kind.name.into()),
            nodepools: state.pools.iter().take(MAX_LISTED).map(ToString::to_string).collect(),
            overrider_ref: state.overrider.clone().unwrap_or_default(),
            workload_summary: listed.into_iter().map(summarize).collect(),
        },
        _ => Status { common: state.status(app), ..daemon.status.clone() },
    }
}

fn conditions(app: &App<'_>, state: &AppState) -> Vec<Condition> {
    let write_fault = || [Verb::Create, Verb::Patch, Verb::Delete].into_iter().find_map(|verb| state.fault(verb));
    let fault = state.invalid.as_ref().map(ToString::to_string).or_else(write_fault);
    let conditions = [
        Some(RECORD.condition(true, reasons::IS_MANAGED, "")),
        state.write_condition(app, reasons::WORKLOAD_PROVISIONED, &[Verb::Create, Verb::Delete], reasons::ERROR),
        state.write_condition(app, reasons::WORKLOAD_UPDATED, &[Verb::Patch], reasons::ERROR),
        fault.map(|fault| Condition::new(reasons::WORKLOAD_FAILURE, true, reasons::ERROR, fault)),
    ];
    conditions.into_iter().flatten().collect()
}
