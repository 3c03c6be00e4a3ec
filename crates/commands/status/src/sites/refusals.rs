//! Pods that the API server would not create, as under a full quota. For most kinds only an Event tells of them.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use serde::Deserialize;
use yurt_api::{Kind, Object, Record, kind};
use yurt_runtime::{Watch, cache::WatchSource, status_rows::SiteKind};

use super::pods::{self, PodProblem, PodProblemKind, SitePod};

const FAILED_CREATE: &str = "FailedCreate";

/// An Event, of which nothing is kept unless its reason is FailedCreate.
#[derive(PartialEq, Deserialize)]
#[serde(from = "WireEvent")]
pub(crate) struct CreationEvent(Option<FailedCreate>);

impl Record for CreationEvent {
    const KIND: &'static Kind = kind::EVENT;
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireEvent {
    reason: String,
    #[serde(flatten)]
    refusal: FailedCreate,
}

impl From<WireEvent> for CreationEvent {
    fn from(WireEvent { reason, refusal }: WireEvent) -> Self {
        Self((reason == FAILED_CREATE).then_some(refusal))
    }
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FailedCreate {
    involved_object: InvolvedObject,
    message: String,
    last_timestamp: Option<Timestamp>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct InvolvedObject {
    kind: String,
    name: String,
}

pub(super) fn source() -> WatchSource {
    Watch::<CreationEvent>::all().into()
}

/// The latest refusal for each Deployment, StatefulSet or DaemonSet, by its name.
pub(super) fn latest(events: &[Arc<Object<CreationEvent>>], kind: SiteKind) -> HashMap<&str, &FailedCreate> {
    let mut refusals: Vec<&FailedCreate> = events.iter().filter_map(|event| event.0.as_ref()).collect();
    refusals.sort_by_key(|refusal| refusal.last_timestamp);
    refusals.into_iter().filter_map(|refusal| Some((refusal.workload(kind)?, refusal))).collect()
}

impl FailedCreate {
    fn workload(&self, kind: SiteKind) -> Option<&str> {
        let creator = &self.involved_object;
        match kind {
            SiteKind::PoolWorkload => pods::pool_workload(&creator.kind, &creator.name),
            SiteKind::DaemonPod => (creator.kind == kind::DAEMON_SET.name).then_some(&creator.name),
            SiteKind::StaticPod => None,
        }
    }

    /// `None` if one of the site's pods was created later, because the Event outlives its cause.
    pub(super) fn problem_for(&self, pods: &[&Object<SitePod>]) -> Option<PodProblem> {
        let message = yurt_redact::refusal(self.message.trim_start_matches("(combined from similar events): "), None);
        let is_last_word = pods.iter().all(|pod| Some(pod.meta.created) <= self.last_timestamp);
        is_last_word.then(|| PodProblem::new(PodProblemKind::Refused, FAILED_CREATE, message))
    }
}
