//! A daemon's plan and status, and whether it is acted on at all.

use anyhow::Result;
use yurt_api::{
    Object,
    condition::{self, Condition, Readiness},
    yurtappdaemon::{self, Status, WorkloadSummary, YurtAppDaemon},
};
use yurt_runtime::{Plan, Verb, View};
use yurt_workloads::{App, Application, RenderCache, Report, Summary};

use crate::reasons;

/// How many pools and workloads the status lists, so that it stays small in any fleet.
const MAX_LISTED: usize = 1000;

pub(crate) fn plan(daemon: &Object<YurtAppDaemon>, view: &View<'_>, cache: &RenderCache) -> Result<Plan> {
    let app = YurtAppDaemon::app(daemon);
    let (mut plan, report) = yurt_workloads::sync(&app, view, cache)?;
    let asked = daemon.meta.annotations.is_true(yurtappdaemon::MANAGED);
    let recorded = condition::find(&daemon.status.common.conditions, reasons::MANAGED);
    // Upstream's later releases keep the kind and ignore it. Only a daemon that is in step can have been looked after.
    let in_step = report.is_in_step && daemon.status.common.observed_generation == Some(daemon.meta.generation);

    let (mut status, conditions, readiness) = if asked || recorded.map_or(in_step, Condition::holds) {
        (observed(daemon, &app, &report), conditions(&app, &report), report.readiness())
    } else {
        let message = format!(
            "it was not being kept up to date before the takeover, and is left as it is. \
             Edit its spec, or annotate it with {}=true",
            yurtappdaemon::MANAGED
        );
        plan = Plan::new();
        plan.wait(reasons::DORMANT, &message);
        if recorded.is_none() {
            plan.warn(daemon, reasons::DORMANT, &message);
        }
        let readiness = Readiness::stalled(reasons::DORMANT, &message);
        (daemon.status.clone(), vec![Condition::new(reasons::MANAGED, false, reasons::DORMANT, message)], readiness)
    };
    status.common.conditions.retain(|old| {
        old.name != reasons::WORKLOAD_FAILURE || conditions.iter().any(|new| new.name == reasons::WORKLOAD_FAILURE)
    });
    for found in conditions.iter().cloned() {
        condition::set(&mut status.common.conditions, found, view.now());
    }
    condition::set_readiness(&mut status.common.conditions, &readiness, view.now());
    report.set_status(&app, &conditions, (&daemon.status, &status), view, &mut plan);
    Ok(plan)
}

fn observed(daemon: &YurtAppDaemon, app: &App<'_>, report: &Report) -> Status {
    let summarize = |workload: &Summary| WorkloadSummary {
        workload_name: workload.key.name().into(),
        replicas: workload.replicas,
        ready_replicas: workload.ready_replicas,
        available_condition: if workload.is_ready { "True" } else { "False" }.into(),
    };
    let mut listed: Vec<&Summary> = report.workloads.iter().collect();
    if listed.len() > MAX_LISTED {
        listed.sort_by_key(|workload| workload.is_ready);
        listed.truncate(MAX_LISTED);
    }
    match app.template() {
        Ok((kind, ..)) if report.invalid.is_none() => Status {
            common: report.status(app),
            template_type: Some(kind.name.into()),
            nodepools: report.pools.iter().take(MAX_LISTED).map(ToString::to_string).collect(),
            overrider_ref: report.overrider.clone().unwrap_or_default(),
            workload_summary: listed.into_iter().map(summarize).collect(),
        },
        _ => Status { common: report.status(app), ..daemon.status.clone() },
    }
}

fn conditions(app: &App<'_>, report: &Report) -> Vec<Condition> {
    let write_fault = || [Verb::Create, Verb::Patch, Verb::Delete].into_iter().find_map(|verb| report.fault(verb));
    let fault = report.invalid.as_ref().map(ToString::to_string).or_else(write_fault);
    let conditions = [
        Some(Condition::new(reasons::MANAGED, true, reasons::IS_MANAGED, "")),
        report.outcome(app, reasons::WORKLOAD_PROVISIONED, &[Verb::Create, Verb::Delete], reasons::ERROR),
        report.outcome(app, reasons::WORKLOAD_UPDATED, &[Verb::Patch], reasons::ERROR),
        fault.map(|fault| Condition::new(reasons::WORKLOAD_FAILURE, true, reasons::ERROR, fault)),
    ];
    conditions.into_iter().flatten().collect()
}
