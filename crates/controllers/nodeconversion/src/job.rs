//! The Job that changes a node. Its name and command are shared with upstream, for Jobs in flight at a takeover.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use smol_str::SmolStr;
use yurt_api::{
    Key, Kind, Object, Record,
    condition::Condition,
    json::null_as_default,
    keys::{CONVERSION_FINALIZER, CONVERSION_NODE},
    kind::JOB,
    names, time,
};
use yurt_kubernetes::cached::node::{Node, pool_of};
use yurt_runtime::{Change, Plan, View};

use crate::{ConversionSettings, phase::ConversionDirection};

const CONVERT: &str = "/usr/local/bin/entry.sh convert";
const REVERT: &str = "/usr/local/bin/entry.sh revert";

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

pub(crate) fn render(
    settings: &ConversionSettings,
    node: &Object<Node>,
    direction: ConversionDirection,
) -> Result<Value> {
    let (name, pool) = (node.meta.name(), pool_of(&node.meta));
    // Both go into a shell command, as root on the node. The API server lets no other names through.
    ensure!(
        names::is_dns_subdomain(name) && pool.is_none_or(names::is_dns_subdomain),
        "its name or pool is no DNS name"
    );
    let command = match direction {
        ConversionDirection::Convert => {
            format!("{CONVERT} --node-name={name} --nodepool-name={}", pool.unwrap_or_default())
        }
        ConversionDirection::Revert => format!("{REVERT} --node-name={name}"),
    };
    let labels = json!({CONVERSION_NODE: names::shorten(name, names::MAX_LABEL)});
    let container = json!({
        "name": "node-servant",
        "image": settings.image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["/bin/sh", "-c"],
        "args": [command],
        "env": [{"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
        "securityContext": {"privileged": true},
        "volumeMounts": [{"name": "host-root", "mountPath": "/openyurt"}],
    });
    let pod = json!({
        "nodeName": name,
        "hostPID": true,
        "hostNetwork": true,
        "restartPolicy": "Never",
        "tolerations": [{"operator": "Exists", "effect": "NoSchedule"}, {"operator": "Exists", "effect": "NoExecute"}],
        "volumes": [{"name": "host-root", "hostPath": {"path": "/", "type": "Directory"}}],
        "containers": [container],
    });
    Ok(json!({
        "metadata": {"namespace": settings.namespace, "name": name_for(name), "labels": labels, "finalizers": [CONVERSION_FINALIZER]},
        "spec": {
            "activeDeadlineSeconds": settings.deadline.as_secs(),
            "backoffLimit": 3,
            "ttlSecondsAfterFinished": 7200,
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }))
}
