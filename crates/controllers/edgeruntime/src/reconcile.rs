//! From the ClusterConfiguration to a runtime's writes and the status.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{
    clusterconfiguration::{self, ClusterConfiguration},
    json,
    kind::CUSTOM_RESOURCE_DEFINITION,
};
use yurt_runtime::{Change, Plan, View, reasons::WRITE_REFUSED};

use crate::{
    kubeedge,
    live::LiveObject,
    reasons::{INVALID_SPEC, NEEDS_ATTENTION},
    status::{RuntimePhase, RuntimeStatus},
};

/// A runtime's writes in order. A stage runs only if those before it succeeded.
#[derive(Default)]
pub(crate) struct StagedWrites {
    pub(crate) stages: Vec<Vec<Change>>,
    pub(crate) requeue_at: Option<Timestamp>,
}

impl StagedWrites {
    pub(crate) fn then(&mut self, changes: impl IntoIterator<Item = Option<Change>>) {
        let stage: Vec<Change> = changes.into_iter().flatten().collect();
        self.stages.extend((!stage.is_empty()).then_some(stage));
    }

    /// Plans again at `time`, or sooner.
    pub(crate) fn requeue_at(&mut self, time: Timestamp) {
        self.requeue_at = Some(self.requeue_at.map_or(time, |earlier| earlier.min(time)));
    }
}

pub(crate) fn plan(view: &View<'_>) -> Result<Plan> {
    let configuration = view.get::<ClusterConfiguration>(clusterconfiguration::key());
    let definition = LiveObject::fetch(view, CUSTOM_RESOURCE_DEFINITION, "", &clusterconfiguration::KIND.resource());
    let wanted = configuration.as_ref().filter(|configuration| !configuration.meta.terminating);
    let (writes, mut status) = kubeedge::plan(view, wanted.map_or(&Value::Null, |wanted| &wanted.spec))?;
    let is_explained = status.not_ready.as_ref().is_some_and(|(reason, _)| *reason == INVALID_SPEC);
    if let Some(failure) = view.failures().first().filter(|_| !writes.stages.is_empty() && !is_explained) {
        let message = failure.to_string();
        status.not_ready = Some((WRITE_REFUSED, message));
    }

    let mut plan = Plan::new();
    plan.requeue_at = writes.requeue_at;
    if let Some(configuration) = configuration.filter(|found| concerns_us(&status, &found.status["edgeruntime"])) {
        let current = &configuration.status["edgeruntime"];
        let [before, after] = [current, &status.over(current, view.now())].map(|ours| json!({"edgeruntime": ours}));
        let versions = json::items(&definition?.object["spec"]["versions"]);
        if versions.iter().any(|version| version["subresources"]["status"].is_object()) {
            plan.set_status(&configuration, &before, &after);
        } else if before != after {
            // First, because a later stage is never reached while a write fails, and status must say why.
            let patch = json!({"status": json::merge_diff(&before, &after)});
            plan.then(Change::merge(&configuration, patch, "its status changed"));
        }
        for warning in &status.warnings {
            plan.warn(&configuration, NEEDS_ATTENTION, warning);
        }
        if let Some((reason, message)) = status.not_ready.filter(|_| status.phase != RuntimePhase::Disabled) {
            if reason == INVALID_SPEC {
                plan.warn(&configuration, reason, &message);
            }
            plan.wait(reason, message);
        }
    }
    for stage in writes.stages {
        plan.then_all(stage);
    }
    Ok(plan)
}

/// A runtime that was never switched on under us keeps the status that it has.
fn concerns_us(status: &RuntimeStatus, stored: &Value) -> bool {
    status.phase != RuntimePhase::Disabled || stored["conditions"].is_array()
}
