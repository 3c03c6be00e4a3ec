//! Finds and reads the Job that changes a node.
//!
//! Its name and command are the same as upstream's, so a Job that is running at a takeover is recognized.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use smol_str::SmolStr;
use yurt_api::{
    Key, Kind, Object, Record, condition::Condition, json::null_as_default, keys::CONVERSION_FINALIZER, kind::JOB,
    names, time,
};
use yurt_runtime::{Change, Plan, View};

use crate::{ConversionSettings, phase::ConversionDirection};

pub(crate) const CONVERT: &str = "/usr/local/bin/entry.sh convert";
pub(crate) const REVERT: &str = "/usr/local/bin/entry.sh revert";

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Job {
    spec: Spec,
    status: Status,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    active_deadline_seconds: Option<i64>,
    template: PodTemplateSpec,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct PodTemplateSpec {
    spec: PodSpec,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    node_name: SmolStr,
    #[serde(deserialize_with = "null_as_default")]
    containers: Vec<Container>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Container {
    #[serde(deserialize_with = "null_as_default")]
    args: Vec<String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Status {
    succeeded: i32,
    #[serde(deserialize_with = "null_as_default")]
    conditions: Vec<Condition>,
}

impl Record for Job {
    const KIND: &'static Kind = JOB;
}

#[derive(Clone, Copy)]
pub(crate) enum JobResult<'j> {
    Succeeded,
    /// With the Job's own message, if it has one.
    Failed(Option<&'j str>),
}

impl Job {
    pub(crate) fn node(&self) -> &str {
        &self.spec.template.spec.node_name
    }

    pub(crate) fn direction(&self) -> Option<ConversionDirection> {
        let command = self.spec.template.spec.containers.first()?.args.first()?.trim_start();
        let known = [(CONVERT, ConversionDirection::Convert), (REVERT, ConversionDirection::Revert)];
        known.into_iter().find(|(start, _)| command.starts_with(start)).map(|(_, direction)| direction)
    }

    /// `None` while it runs.
    pub(crate) fn result(&self) -> Option<JobResult<'_>> {
        let holding = |name| yurt_api::condition::find(&self.status.conditions, name).filter(|found| found.holds());
        // `Failed` itself waits for the pods to end, which one on a silent node never does.
        match holding("Failed").or_else(|| holding("FailureTarget")) {
            Some(failed) => {
                Some(JobResult::Failed(Some(failed.message.as_str()).filter(|message| !message.is_empty())))
            }
            None => (holding("Complete").is_some() || self.status.succeeded > 0).then_some(JobResult::Succeeded),
        }
    }
}

/// A Job's name is also a label's value on its pods.
pub(crate) fn name_for(node: &str) -> String {
    names::shorten(&format!("node-servant-conversion-{node}"), names::MAX_LABEL)
}

pub(crate) fn find(settings: &ConversionSettings, node: &str, view: &View<'_>) -> Option<Arc<Object<Job>>> {
    view.get(Key::new(&settings.namespace, &name_for(node)))
}

pub(crate) fn release(job: &Object<Job>) -> Option<Change> {
    Change::finalizer(job, CONVERSION_FINALIZER, false, "its result is no longer needed")
}

/// Ends a running Job that was made without a deadline, once we have watched it for a whole one.
pub(crate) fn enforce_deadline(settings: &ConversionSettings, job: &Object<Job>, view: &View<'_>, plan: &mut Plan) {
    if job.spec.active_deadline_seconds.is_some() {
        return;
    }
    let watched_since = view.watched_since::<Job>().unwrap_or(view.now());
    let due = time::after(job.meta.created.max(watched_since), settings.deadline);
    if view.now() < due {
        plan.requeue_at(due);
    } else {
        let patch = json!({"spec": {"activeDeadlineSeconds": settings.deadline.as_secs()}});
        plan.then(Change::merge(job, patch, "it has run for longer than --node-conversion-deadline"));
    }
}
