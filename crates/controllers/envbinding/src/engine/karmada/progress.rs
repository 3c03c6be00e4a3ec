//! What Karmada reports of an object.

use serde_json::Value;
use yurt_api::json;

use super::{manifest, stored::Work};
use crate::engine::{Progress, Replicas, State, condition, health, work};

/// Karmada calls these unhealthy while they lack an address, a volume or spare pods. Ready is about replicas.
const RUN_NOTHING: [&str; 4] = ["Ingress", "PersistentVolumeClaim", "PodDisruptionBudget", "Service"];

/// A Work has room for one report, however many manifests it has.
fn report<'a>(work: &Work<'a>, manifest: &Value) -> Option<&'a Value> {
    let metadata = &manifest["metadata"];
    json::items(&work.body["status"]["manifestStatuses"]).iter().find(|report| {
        let about = &report["identifier"];
        about["kind"] == manifest["kind"]
            && about["name"] == metadata["name"]
            && json::text(&about["namespace"]) == json::text(&metadata["namespace"])
    })
}

pub(super) fn of(work: &Work<'_>, (identity, manifest): (&str, &Value)) -> Progress {
    if work.meta.terminating {
        return Progress { message: format!("{identity} is still being deleted"), ..Progress::of(State::Pending) };
    }
    if let Some(complaint) = work::complaint(work.body, "Applied", "False") {
        return Progress::failed(format!("{identity}: {complaint}"));
    }
    if condition(work.body, "Applied")["status"] != "True" {
        return Progress::of(State::Pending);
    }
    let report = report(work, manifest).unwrap_or(&Value::Null);
    let replicas = Replicas::of(manifest, |_, field| report["status"][field].as_i64());
    let is_workload = health::counted(manifest).is_some() || manifest::group(manifest) == "apps";
    let reported = report["status"]["resourceTemplateGeneration"].as_i64();
    let is_outdated = reported.zip(manifest::revision(manifest)).is_some_and(|(reported, sent)| reported != sent);
    let is_unhealthy = report["health"] == "Unhealthy" && !RUN_NOTHING.contains(&json::text(&manifest["kind"]));
    let lagging = replicas.lagging || (is_workload && report.is_null()) || is_outdated || is_unhealthy;
    Progress::applied(Replicas { lagging, ..replicas })
}

/// The state and message of the object that needs attention most, with the replicas of all.
pub(super) fn total(parts: impl IntoIterator<Item = Progress>) -> Progress {
    let parts: Vec<Progress> = parts.into_iter().collect();
    let replicas = parts.iter().map(|part| part.replicas).sum();
    let worst = parts.into_iter().min_by_key(|part| (part.state, part.message.is_empty()));
    Progress { replicas, ..worst.unwrap_or_else(|| Progress::of(State::Pending)) }
}
