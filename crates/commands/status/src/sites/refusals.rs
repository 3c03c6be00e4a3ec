//! Pods that the API server would not create, as under a full quota. For most kinds only an Event tells of them.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use serde::Deserialize;
use yurt_api::{Kind, Object, Record, kind};
use yurt_runtime::{Watch, cache::WatchSource};

use super::{
    SiteKind,
    pods::{self, Gravity, Pod, PodProblem},
};

const FAILED_CREATE: &str = "FailedCreate";

/// Of any other Event nothing is kept.
#[derive(PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub(crate) struct Event(Option<Refusal>);

impl Record for Event {
    const KIND: &'static Kind = kind::EVENT;
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    reason: String,
    #[serde(flatten)]
    refusal: Refusal,
}

impl From<Wire> for Event {
    fn from(Wire { reason, refusal }: Wire) -> Self {
        Self((reason == FAILED_CREATE).then_some(refusal))
    }
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Refusal {
    involved_object: Creator,
    message: String,
    last_timestamp: Option<Timestamp>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Creator {
    kind: String,
    name: String,
}

pub(super) fn source() -> WatchSource {
    Watch::<Event>::all().into()
}

/// By the name of the Deployment, StatefulSet or DaemonSet.
pub(super) fn latest(events: &[Arc<Object<Event>>], kind: SiteKind) -> HashMap<&str, &Refusal> {
    let mut refusals: Vec<&Refusal> = events.iter().filter_map(|event| event.0.as_ref()).collect();
    refusals.sort_by_key(|refusal| refusal.last_timestamp);
    refusals.into_iter().filter_map(|refusal| Some((refusal.workload(kind)?, refusal))).collect()
}

impl Refusal {
    fn workload(&self, kind: SiteKind) -> Option<&str> {
        let creator = &self.involved_object;
        match kind {
            SiteKind::PoolWorkload => pods::pool_workload(&creator.kind, &creator.name),
            SiteKind::DaemonPod => (creator.kind == kind::DAEMON_SET.name).then_some(&creator.name),
            SiteKind::StaticPod => None,
        }
    }

    /// `None` if one of the site's pods was created later, because the Event outlives its cause.
    pub(super) fn problem_for(&self, pods: &[&Object<Pod>]) -> Option<PodProblem> {
        let message = yurt_redact::refusal(self.message.trim_start_matches("(combined from similar events): "), None);
        let is_last_word = pods.iter().all(|pod| Some(pod.meta.created) <= self.last_timestamp);
        is_last_word.then(|| PodProblem::new(Gravity::Refused, FAILED_CREATE, message))
    }
}
