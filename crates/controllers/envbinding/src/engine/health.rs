//! Whether delivered workloads are running.

use std::iter::Sum;

use serde_json::Value;
use yurt_api::json;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct ReplicaCounts {
    pub(crate) wanted: i64,
    pub(crate) ready: i64,
    /// Some workload has fewer ready than it wants, has not finished an update, or has not reported.
    pub(super) lagging: bool,
}

/// The group and plural of a workload whose replicas are counted.
pub(super) fn counted(object: &Value) -> Option<(&'static str, &'static str)> {
    match (json::text(&object["apiVersion"]), json::text(&object["kind"])) {
        ("apps/v1", "Deployment") => Some(("apps", "deployments")),
        ("apps/v1", "DaemonSet") => Some(("apps", "daemonsets")),
        ("batch/v1", "Job") => Some(("batch", "jobs")),
        _ => None,
    }
}

impl ReplicaCounts {
    /// `reported` gives a figure by its name in OCM's feedback and its field in the workload's status.
    pub(super) fn of(object: &Value, reported: impl Fn(&str, &str) -> Option<i64>) -> Self {
        let specified = |field: &str| object["spec"][field].as_i64();
        let (wanted, ready) = match counted(object) {
            Some((_, "deployments")) => (
                specified("replicas").or_else(|| reported("Replicas", "replicas")).or(Some(1)),
                reported("ReadyReplicas", "readyReplicas"),
            ),
            Some((_, "daemonsets")) => {
                (reported("DesiredNumberScheduled", "desiredNumberScheduled"), reported("NumberReady", "numberReady"))
            }
            Some(_) => (specified("completions").or(Some(1)), reported("JobSucceeded", "succeeded")),
            None => return Self::default(),
        };
        let ready = ready.unwrap_or_default();
        // While a Deployment's new pods fail, its old ones stay ready beside them.
        let has_unready = reported("Replicas", "replicas").is_some_and(|existing| ready < existing);
        let lagging = has_unready || wanted.is_none_or(|wanted| ready < wanted);
        Self { wanted: wanted.unwrap_or_default(), ready, lagging }
    }

    /// For a whole object, with its status.
    pub(super) fn of_live(object: &Value) -> Self {
        let status = &object["status"];
        let replicas = Self::of(object, |_, field| status[field].as_i64());
        let is_behind = |seen| Some(seen) < object["metadata"]["generation"].as_i64();
        let stale = counted(object).is_some() && status["observedGeneration"].as_i64().is_some_and(is_behind);
        let pods = |field: &str| status[field].as_i64().unwrap_or_default();
        let has_outdated = counted(object).is_some() && pods("updatedReplicas") < pods("replicas");
        Self { lagging: replicas.lagging || stale || has_outdated, ..replicas }
    }
}

impl Sum for ReplicaCounts {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |total, part| Self {
            wanted: total.wanted.saturating_add(part.wanted),
            ready: total.ready.saturating_add(part.ready),
            lagging: total.lagging || part.lagging,
        })
    }
}
