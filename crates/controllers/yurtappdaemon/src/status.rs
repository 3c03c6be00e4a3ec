//! A daemon's plan and status, and whether it is acted on at all.

use anyhow::Result;
use yurt_api::{
    Object,
    condition::{self, Condition},
    yurtappdaemon::{self, Status, WorkloadSummary, YurtAppDaemon},
};
use yurt_runtime::{Plan, Verb, View};
use yurt_workloads::{App, Application, Report, Summary};

/// The record of the takeover: whether this daemon is acted on.
const MANAGED: &str = "Managed";
const FAILURE: &str = "WorkLoadFailure";

pub(crate) fn plan(daemon: &Object<YurtAppDaemon>, view: &View<'_>) -> Result<Plan> {
    let app = YurtAppDaemon::app(daemon);
    let (mut plan, report) = yurt_workloads::sync(&app, view)?;
    let asked = daemon.meta.annotations.is_true(yurtappdaemon::MANAGED);
    let recorded = condition::find(&daemon.status.common.conditions, MANAGED);
    // Upstream's later releases keep the kind and ignore it. Only a daemon that is in step can have been looked after.
    let in_step = report.is_in_step && daemon.status.common.observed_generation == Some(daemon.meta.generation);

    let (mut status, conditions) = if asked || recorded.map_or(in_step, Condition::holds) {
        (observed(daemon, &app, &report), conditions(&app, &report))
    } else {
        let message = format!(
            "it was not being kept up to date before the takeover, and is left as it is. \
             Edit its spec, or annotate it with {}=true",
            yurtappdaemon::MANAGED
        );
        plan = Plan::new();
        plan.wait(&message);
        if recorded.is_none() {
            plan.warn(daemon, "Dormant", &message);
        }
        (daemon.status.clone(), vec![Condition::new(MANAGED, false, "Dormant", message)])
    };
    status.common.conditions.retain(|old| old.name != FAILURE || conditions.iter().any(|new| new.name == FAILURE));
    report.announce_first(&app, &conditions, view, &mut plan);
    for found in conditions {
        condition::set(&mut status.common.conditions, found, view.now());
    }
    plan.set_status(daemon, &daemon.status, &status);
    Ok(plan)
}

fn observed(daemon: &YurtAppDaemon, app: &App<'_>, report: &Report) -> Status {
    let summarize = |workload: &Summary| WorkloadSummary {
        workload_name: workload.name.clone(),
        replicas: workload.replicas,
        ready_replicas: workload.ready_replicas,
        available_condition: if workload.is_ready { "True" } else { "False" }.into(),
    };
    match app.template() {
        Ok((kind, ..)) if report.invalid.is_none() => Status {
            common: report.status(app),
            template_type: Some(kind.name.into()),
            nodepools: report.pools.clone(),
            overrider_ref: report.overrider.clone().unwrap_or_default(),
            workload_summary: report.workloads.iter().map(summarize).collect(),
        },
        _ => Status { common: report.status(app), ..daemon.status.clone() },
    }
}

fn conditions(app: &App<'_>, report: &Report) -> Vec<Condition> {
    let write_fault = || [Verb::Create, Verb::Patch, Verb::Delete].into_iter().find_map(|verb| report.fault(verb));
    let fault = report.invalid.as_ref().map(ToString::to_string).or_else(write_fault);
    let conditions = [
        Some(Condition::new(MANAGED, true, "Managed", "")),
        report.outcome(app, "WorkLoadProvisioned", &[Verb::Create, Verb::Delete], "Error"),
        report.outcome(app, "WorkLoadUpdated", &[Verb::Patch], "Error"),
        fault.map(|fault| Condition::new(FAILURE, true, "Error", fault)),
    ];
    conditions.into_iter().flatten().collect()
}
