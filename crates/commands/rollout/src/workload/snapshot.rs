//! One look at a workload and its actions.

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{
    Meta, Object,
    condition::{Condition, Readiness},
    json::null_as_default,
    kind::{CONFIG_MAP, DAEMON_SET},
    rolloutaction::{self, ActionPhase, RolloutAction},
    rolloutpolicy::{self, WorkloadStatus},
};
use yurt_rollout::{
    RolloutRecord,
    action::{ActionVerb, workload_of},
    record::{CheckpointCopy, head_key},
};
use yurt_runtime::{
    Selection,
    client::{ApiClient, ApiError, ListWatch},
};

use super::{Workload, daemon_set};

const PAGE_SIZE: usize = 500;

pub(crate) struct WorkloadSnapshot {
    pub(crate) workload: Workload,
    pub(crate) meta: Meta,
    pub(crate) reading: RolloutReading,
    /// Those whose status is not final. `None` if the user may not list them.
    pub(crate) actions: Option<Vec<Object<RolloutAction>>>,
}

/// What is reported of a rollout, in terms that every kind shares.
#[derive(Default)]
pub(crate) struct RolloutReading {
    /// It is about the workload as that is now, and not as it was before an edit.
    pub(crate) is_current: bool,
    /// Empty while the manager keeps no record of the workload.
    pub(crate) id: String,
    pub(crate) status: Option<WorkloadStatus>,
    pub(crate) readiness: Option<Readiness>,
    pub(crate) checkpoint: CheckpointCopy,
    /// For a DaemonSet without a record, how many nodes Kubernetes counts as updated.
    pub(crate) updated_nodes: Option<usize>,
    /// How many of its nodes were found to be behind only because they are offline.
    pub(crate) offline_nodes: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CustomWorkload {
    status: CustomStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CustomStatus {
    observed_generation: i64,
    #[serde(deserialize_with = "null_as_default")]
    conditions: Vec<Condition>,
    rollout: Option<WorkloadStatus>,
    rollout_checkpoint: String,
}

impl WorkloadSnapshot {
    /// `None` if the workload is gone or going.
    pub(crate) async fn read(api: &ApiClient, workload: &Workload) -> Result<Option<Self>, ApiError> {
        // The actions come first. If one has its answer by now, the status that is read next shows its effect.
        let actions = if_allowed(open_actions(api, workload).await)?;
        let Some(object) = api.get(workload.kind, &workload.key).await? else { return Ok(None) };
        let (meta, reading) = if workload.kind == DAEMON_SET {
            daemon_set::read(api, workload, &object).await?
        } else {
            read_custom(&object)?
        };
        Ok((!meta.terminating).then(|| Self::new(workload.clone(), meta, reading, actions)))
    }

    pub(crate) fn new(
        workload: Workload,
        meta: Meta,
        mut reading: RolloutReading,
        actions: Option<Vec<Object<RolloutAction>>>,
    ) -> Self {
        // A DaemonSet keeps its checkpoint when its record goes with the last pause or pin.
        if reading.status.is_none() && actions.as_ref().is_some_and(Vec::is_empty) {
            reading.id.clear();
        }
        // An annotation raises no generation.
        reading.is_current &= reading.id.is_empty() || reading.checkpoint.has_seen_retry(&meta);
        Self { workload, meta, reading, actions }
    }

    pub(crate) fn policy(&self) -> Option<&str> {
        rolloutpolicy::named_by(&self.meta)
    }

    /// The pauses and pins that have not ended.
    pub(crate) fn lasting_actions(&self) -> impl Iterator<Item = (&Object<RolloutAction>, ActionVerb)> {
        let parsed = self.actions.iter().flatten().filter_map(|it| Some((it, ActionVerb::parse(&it.spec).ok()?)));
        parsed.filter(|(_, verb)| verb.is_lasting())
    }

    pub(crate) fn actions_in(&self, phase: Option<ActionPhase>) -> impl Iterator<Item = &Object<RolloutAction>> {
        self.actions.iter().flatten().filter(move |action| action.status.phase == phase)
    }

    /// The revisions that `--to` accepts, newest first.
    pub(crate) fn good_revisions(&self) -> Vec<&str> {
        let mut good: Vec<&str> = self.reading.checkpoint.good_revisions().rev().collect();
        // The copy of the checkpoint trails the status by a moment.
        let latest = self.reading.status.as_ref().map(|status| status.last_good_revision.as_str());
        if let Some(latest) = latest.filter(|latest| !latest.is_empty() && !good.contains(latest)) {
            good.insert(0, latest);
        }
        good
    }
}

pub(crate) fn read_custom(object: &Value) -> Result<(Meta, RolloutReading), ApiError> {
    let Object { meta, body: CustomWorkload { status } } = Object::from_value(object).map_err(ApiError::garbled)?;
    let reading = RolloutReading {
        is_current: status.observed_generation >= meta.generation,
        id: status.rollout.as_ref().map(|rollout| rollout.id.clone()).unwrap_or_default(),
        readiness: Readiness::of(&status.conditions),
        checkpoint: CheckpointCopy::parse(&status.rollout_checkpoint, &meta),
        status: status.rollout,
        ..RolloutReading::default()
    };
    Ok((meta, reading))
}

/// The ConfigMap with the summary and the history, unless it is left from an earlier workload of this name.
pub(crate) async fn read_record(
    api: &ApiClient,
    workload: &Workload,
    meta: &Meta,
) -> Result<Option<Object<RolloutRecord>>, ApiError> {
    let stored = api.get(CONFIG_MAP, &head_key(workload.kind, &workload.key)).await?;
    let record = stored.as_ref().map(Object::<RolloutRecord>::from_value).transpose().map_err(ApiError::garbled)?;
    Ok(record.filter(|record| record.meta.is_owned_by(meta)))
}

async fn open_actions(api: &ApiClient, workload: &Workload) -> Result<Vec<Object<RolloutAction>>, ApiError> {
    let (selection, mut open) = (Selection::all().in_namespace(workload.key.namespace()), Vec::new());
    let keep = |json: &str| {
        open.extend(Object::<RolloutAction>::from_json(json).ok().filter(|action| {
            let is_ours = workload_of(action).is_some_and(|(kind, key)| kind == workload.kind && key == workload.key);
            is_ours && !action.status.is_final() && !action.meta.terminating
        }));
        Ok(())
    };
    let list = ListWatch { api, kind: rolloutaction::KIND, selection: &selection, protobuf: None };
    list.pages(PAGE_SIZE, usize::MAX, keep).await?;
    Ok(open)
}

/// `None` if the user may not read that kind, or the cluster does not serve it.
fn if_allowed<T>(answer: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match answer {
        Err(error) if matches!(error.code, 403 | 404) => Ok(None),
        other => other.map(Some),
    }
}
