//! What the cache keeps of Open Cluster Management's objects.

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{Index, Kind, Record, json, keys::ENV_BINDING};

use crate::{
    engine::{DeliveryProgress, DeliveryState, ReplicaCounts, condition, minor_version, work},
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
        let offline = condition(&body, "ManagedClusterConditionAvailable")["status"] != "True";
        Self { minor: minor_version(&body["status"]["version"]["kubernetes"]), offline }
    }
}

impl Record for ManagedCluster {
    const KIND: &'static Kind = &Kind::cluster(CLUSTER_GROUP, "v1", "ManagedCluster", "managedclusters");
}

/// Why it is not satisfied, if it is not.
#[derive(PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct Placement(pub(super) Option<String>);

impl From<Value> for Placement {
    fn from(body: Value) -> Self {
        let found = condition(&body, "PlacementSatisfied");
        let explain = || format!("{}: {}", json::text(&found["reason"]), json::text(&found["message"]));
        Self((found["status"] == "False").then(explain))
    }
}

impl Record for Placement {
    const KIND: &'static Kind = &Kind::namespaced(CLUSTER_GROUP, "v1beta1", "Placement", "placements");
}

/// The names of its clusters.
#[derive(PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct PlacementDecision(pub(super) Vec<String>);

impl From<Value> for PlacementDecision {
    fn from(body: Value) -> Self {
        let decisions = json::items(&body["status"]["decisions"]).iter();
        Self(decisions.map(|decision| json::text(&decision["clusterName"]).to_owned()).collect())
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

impl From<Value> for ManifestWork {
    fn from(body: Value) -> Self {
        let manifests = &body["spec"]["workload"]["manifests"];
        let reports = json::items(&body["status"]["resourceStatus"]["manifests"]);
        let replicas = json::items(manifests).iter().zip(0..).map(|(manifest, ordinal): (&Value, i64)| {
            let report =
                reports.iter().find(|report| report["resourceMeta"]["ordinal"].as_i64().unwrap_or(0) == ordinal);
            let values = report.map_or(&[][..], |report| json::items(&report["statusFeedback"]["values"]));
            ReplicaCounts::of(manifest, |name, _| {
                values.iter().find(|value| value["name"] == name)?["fieldValue"]["integer"].as_i64()
            })
        });
        let observed = condition(&body, "Applied")["observedGeneration"].as_i64();
        let is_current = |name: &str| condition(&body, name)["observedGeneration"].as_i64() == observed;
        let holds = |name: &str| is_current(name) && condition(&body, name)["status"] == "True";
        let complaint = work::complaint(&body, "Applied", "False")
            .or_else(|| work::complaint(&body, "Degraded", "True").filter(|_| is_current("Degraded")));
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
