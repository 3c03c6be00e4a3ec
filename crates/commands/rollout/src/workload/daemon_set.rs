//! A DaemonSet's status is Kubernetes' own, so its rollout is reported elsewhere and without a generation.

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{
    Meta, Object,
    condition::Readiness,
    keys::{ROLLOUT_CHECKPOINT, ROLLOUT_REFUSAL, UPDATE_STRATEGY},
    kind::CONTROLLER_REVISION,
    rolloutpolicy::{self, WorkloadStatus},
};
use yurt_kubernetes::content;
use yurt_rollout::{RolloutSummary, reasons, record::CheckpointCopy, refusal};
use yurt_runtime::{
    Selection,
    client::{ApiClient, ApiError},
};

use super::{RolloutReading, Workload, snapshot::read_record};

const REVISION_HASH: &str = "controller-revision-hash";
/// DaemonSets with the same template have revisions with the same hash.
const MAX_NAMESAKES: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
struct DaemonSet {
    status: DaemonSetStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DaemonSetStatus {
    observed_generation: i64,
    desired_number_scheduled: i32,
    updated_number_scheduled: i32,
    number_available: i32,
    number_misscheduled: i32,
}

pub(super) async fn read(
    api: &ApiClient,
    workload: &Workload,
    object: &Value,
) -> Result<(Meta, RolloutReading), ApiError> {
    let Object { meta, body: DaemonSet { status: counts } } = Object::from_value(object).map_err(ApiError::garbled)?;
    let template = content::digest(&object["spec"]["template"]);
    let policy = rolloutpolicy::named_by(&meta);
    let checkpoint = CheckpointCopy::parse(meta.annotations.get(ROLLOUT_CHECKPOINT).unwrap_or_default(), &meta);
    let is_observed = counts.observed_generation >= meta.generation;
    let mut reading = RolloutReading { checkpoint, ..RolloutReading::default() };

    match (summary(api, workload, &meta).await?, meta.annotations.get(ROLLOUT_REFUSAL)) {
        (summary, Some(message)) => {
            let last = summary.map(|summary| summary.status).unwrap_or_default();
            (reading.is_current, reading.id) = (is_observed, last.id.clone());
            reading.status = Some(refusal::status(message, last));
        }
        (Some(RolloutSummary { policy: followed, status }), None) => {
            reading.is_current = is_observed
                && followed == policy.unwrap_or_default()
                && (status.reason == reasons::CONFLICT.name || has_template(api, &meta, &status, &template).await?);
            (reading.id, reading.status) = (status.id.clone(), Some(status));
        }
        // The manager has yet to write the first record.
        (None, None) if policy.is_some() => {}
        (None, None) => {
            reading.id = reading.checkpoint.daemon_set_id(&template).unwrap_or_default();
            let by_hand = object["spec"]["updateStrategy"]["type"] == "OnDelete"
                && meta.annotations.non_empty(UPDATE_STRATEGY).is_none();
            (reading.is_current, reading.readiness) = (is_observed, Some(counts.readiness(by_hand)));
            reading.updated_nodes = counts.updated_number_scheduled.try_into().ok();
        }
    }
    Ok((meta, reading))
}

/// From the record. Without a policy, Kubernetes' counts will do for a user who may not read that.
async fn summary(api: &ApiClient, workload: &Workload, meta: &Meta) -> Result<Option<RolloutSummary>, ApiError> {
    match read_record(api, workload, meta).await {
        Err(error) if error.code == 403 && rolloutpolicy::named_by(meta).is_none() => Ok(None),
        record => Ok(record?.and_then(|record| record.summary().cloned())),
    }
}

/// Whether the revision that `status` is about has the template with this digest.
async fn has_template(api: &ApiClient, set: &Meta, status: &WorkloadStatus, template: &str) -> Result<bool, ApiError> {
    let selection = Selection::all().in_namespace(set.namespace()).with_label_value(REVISION_HASH, &status.revision);
    let revisions = api.list(CONTROLLER_REVISION, &selection, MAX_NAMESAKES).await?;
    Ok(revisions.iter().any(|revision| content::digest(&revision["data"]["spec"]["template"]) == template))
}

impl DaemonSetStatus {
    /// As `kubectl rollout status` judges it. Kubernetes leaves out an offline node unless the pods tolerate its taints.
    fn readiness(&self, is_upgraded_by_hand: bool) -> Readiness {
        let Self { desired_number_scheduled: all, updated_number_scheduled: updated, number_available, .. } = *self;
        let counts =
            format!("of {all} nodes, {updated} have the present template and {number_available} are available");
        if all == 0 && self.number_misscheduled > 0 {
            Readiness::reconciling(reasons::OFFLINE, "every node that has a pod is offline or tainted")
        } else if updated < all && is_upgraded_by_hand {
            let cure = "Its update strategy is OnDelete, so delete the old pods to have them replaced";
            Readiness::reconciling(reasons::NO_EVIDENCE, format!("{counts}. {cure}"))
        } else if updated < all || number_available < all {
            Readiness::reconciling(reasons::UNAVAILABLE, counts)
        } else {
            Readiness::Ready
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_counts_are_ready_only_when_some_node_shows_it_or_none_is_meant() {
        for ([all, updated, available, misscheduled], by_hand, expected) in [
            ([2, 2, 2, 1], true, "Ready"),
            ([0, 0, 0, 0], false, "Ready"),
            ([0, 0, 0, 2], false, "Offline"),
            ([2, 2, 1, 0], true, "Unavailable"),
            ([2, 1, 2, 0], false, "Unavailable"),
            ([2, 1, 2, 0], true, "NoEvidence"),
        ] {
            let counts = json!({
                "desiredNumberScheduled": all, "updatedNumberScheduled": updated, "numberAvailable": available,
                "numberMisscheduled": misscheduled,
            });
            let [ready, ..] = DaemonSetStatus::deserialize(&counts).unwrap().readiness(by_hand).conditions();
            assert_eq!(ready.reason, expected, "{counts}");
        }
    }
}
