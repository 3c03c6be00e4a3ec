//! What Karmada reports of an object.

use serde_json::Value;
use yurt_api::json;

use super::{manifest, stored::StoredWork};
use crate::engine::{DeliveryProgress, DeliveryState, ReplicaCounts, conditions::HubConditions, health, work};

/// Karmada calls these unhealthy while they lack an address, a volume or spare pods. Ready is about replicas.
const RUN_NOTHING: [&str; 4] = ["Ingress", "PersistentVolumeClaim", "PodDisruptionBudget", "Service"];

/// A Work has room for one report, however many manifests it has.
fn report<'a>(work: &StoredWork<'a>, manifest: &Value) -> Option<&'a Value> {
    let metadata = &manifest["metadata"];
    json::items(&work.body["status"]["manifestStatuses"]).iter().find(|report| {
        let about = &report["identifier"];
        about["kind"] == manifest["kind"]
            && about["name"] == metadata["name"]
            && json::text(&about["namespace"]) == json::text(&metadata["namespace"])
    })
}

pub(super) fn of(work: &StoredWork<'_>, (identity, manifest): (&str, &Value)) -> DeliveryProgress {
    if work.meta.terminating {
        return DeliveryProgress {
            message: format!("{identity} is still being deleted"),
            ..DeliveryProgress::of(DeliveryState::Pending)
        };
    }
    let conditions = HubConditions::of(work.body);
    if let Some(complaint) = work::complaint(work.body, &conditions, "Applied", "False") {
        return DeliveryProgress::failed(format!("{identity}: {complaint}"));
    }
    if !conditions.is_true("Applied") {
        return DeliveryProgress::of(DeliveryState::Pending);
    }
    let report = report(work, manifest).unwrap_or(&Value::Null);
    let replicas = ReplicaCounts::of(manifest, |_, field| report["status"][field].as_i64());
    let is_workload = health::counted(manifest).is_some() || manifest::group(manifest) == "apps";
    let reported = report["status"]["resourceTemplateGeneration"].as_i64();
    let is_outdated = reported.zip(manifest::revision(manifest)).is_some_and(|(reported, sent)| reported != sent);
    let is_unhealthy = report["health"] == "Unhealthy" && !RUN_NOTHING.contains(&json::text(&manifest["kind"]));
    let lagging = replicas.lagging || (is_workload && report.is_null()) || is_outdated || is_unhealthy;
    DeliveryProgress::applied(ReplicaCounts { lagging, ..replicas })
}

/// The state and message of the object that needs attention most, with the replicas of all.
pub(super) fn total(parts: impl IntoIterator<Item = DeliveryProgress>) -> DeliveryProgress {
    let parts: Vec<DeliveryProgress> = parts.into_iter().collect();
    let replicas = parts.iter().map(|part| part.replicas).sum();
    let worst = parts.into_iter().min_by_key(|part| (part.state, part.message.is_empty()));
    DeliveryProgress { replicas, ..worst.unwrap_or_else(|| DeliveryProgress::of(DeliveryState::Pending)) }
}
