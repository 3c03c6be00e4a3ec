//! What the cache keeps of Open Cluster Management's objects.

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{Index, Kind, Record, json, keys::ENV_BINDING};

use crate::{
    engine::{DeliveryProgress, DeliveryState, ReplicaCounts, conditions::HubConditions, minor_version, work},
    ownership, render,
};

const CLUSTER_GROUP: &str = "cluster.open-cluster-management.io";
pub(crate) const PLACEMENT_LABEL: &str = "cluster.open-cluster-management.io/placement";

pub(crate) static BY_OWNER: Index<ManifestWork> = Index::of_metadata(|work| ownership::owners(work, ENV_BINDING));

#[derive(PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct ManagedCluster {
    pub(super) minor: Option<u32>,
    pub(super) offline: bool,
}

impl From<Value> for ManagedCluster {
    fn from(body: Value) -> Self {
        let offline = !HubConditions::of(&body).is_true("ManagedClusterConditionAvailable");
        Self { minor: minor_version(&body["status"]["version"]["kubernetes"]), offline }
    }
}

impl Record for ManagedCluster {
    const KIND: &'static Kind = &Kind::cluster(CLUSTER_GROUP, "v1", "ManagedCluster", "managedclusters");
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct Placement {
    /// The reason and message, if it is not satisfied.
    pub(super) unsatisfied: Option<String>,
}

impl From<Value> for Placement {
    fn from(body: Value) -> Self {
        let conditions = HubConditions::of(&body);
        let failed = conditions.get("PlacementSatisfied").filter(|found| found.status == "False");
        Self { unsatisfied: failed.map(|found| format!("{}: {}", found.reason, found.message)) }
    }
}

impl Record for Placement {
    const KIND: &'static Kind = &Kind::namespaced(CLUSTER_GROUP, "v1beta1", "Placement", "placements");
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct PlacementDecision {
    pub(super) clusters: Vec<String>,
}

impl From<Value> for PlacementDecision {
    fn from(body: Value) -> Self {
        let decisions = json::items(&body["status"]["decisions"]).iter();
        Self { clusters: decisions.map(|decision| json::text(&decision["clusterName"]).to_owned()).collect() }
    }
}

impl Record for PlacementDecision {
    const KIND: &'static Kind = &Kind::namespaced(CLUSTER_GROUP, "v1beta1", "PlacementDecision", "placementdecisions");
}

/// A work without its manifests, which may be large and secret.
#[derive(PartialEq, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct ManifestWork {
    pub(super) digest: String,
    pub(super) progress: DeliveryProgress,
    /// The generation that `progress` speaks of.
    observed: Option<i64>,
}

/// What the agent reports of one manifest.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ManifestReport {
    resource_meta: ResourceMeta,
    status_feedback: StatusFeedback,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResourceMeta {
    /// The manifest's position in the work.
    ordinal: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StatusFeedback {
    #[serde(deserialize_with = "json::null_as_default")]
    values: Vec<FeedbackValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FeedbackValue {
    name: String,
    field_value: FieldValue,
}

#[derive(Default, Deserialize)]
struct FieldValue {
    integer: Option<i64>,
}

impl ManifestReport {
    fn figure(&self, name: &str) -> Option<i64> {
        self.status_feedback.values.iter().find(|value| value.name == name)?.field_value.integer
    }
}

impl From<Value> for ManifestWork {
    fn from(body: Value) -> Self {
        let manifests = &body["spec"]["workload"]["manifests"];
        let reports =
            Vec::<ManifestReport>::deserialize(&body["status"]["resourceStatus"]["manifests"]).unwrap_or_default();
        let replicas = json::items(manifests).iter().zip(0..).map(|(manifest, ordinal)| {
            let report = reports.iter().find(|report| report.resource_meta.ordinal == ordinal);
            ReplicaCounts::of(manifest, |name, _| report?.figure(name))
        });
        let conditions = HubConditions::of(&body);
        let observed = conditions.observed_generation("Applied");
        let is_current = |name: &str| conditions.observed_generation(name) == observed;
        let holds = |name: &str| is_current(name) && conditions.is_true(name);
        let complaint = work::complaint(&body, &conditions, "Applied", "False")
            .or_else(|| work::complaint(&body, &conditions, "Degraded", "True").filter(|_| is_current("Degraded")));
        let progress = match complaint {
            Some(complaint) => DeliveryProgress::failed(complaint),
            None if holds("Applied") => {
                let replicas: ReplicaCounts = replicas.sum();
                DeliveryProgress::applied(ReplicaCounts {
                    lagging: replicas.lagging || !holds("Available"),
                    ..replicas
                })
            }
            None => DeliveryProgress::of(DeliveryState::Pending),
        };
        Self { digest: render::digest(manifests), progress, observed }
    }
}

impl Record for ManifestWork {
    const KIND: &'static Kind =
        &Kind::namespaced("work.open-cluster-management.io", "v1", "ManifestWork", "manifestworks");

    fn compact(work: &mut yurt_api::Object<Self>, _: Option<&yurt_api::Object<Self>>, _: jiff::Timestamp) {
        if work.observed != Some(work.meta.generation) {
            work.body.progress = DeliveryProgress::of(DeliveryState::Pending);
        }
    }
}
