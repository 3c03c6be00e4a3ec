//! What the cache keeps of a pull pod: whether its images have arrived, and if not, why.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use smol_str::SmolStr;
use yurt_api::{
    Index, Kind, Labels, Object, Record,
    json::null_as_default,
    keys::{PRE_PULL, PRE_PULL_OF},
    kind,
};
use yurt_kubernetes::{
    cached::pod::PodPhase,
    container::{ContainerState, ContainerStateWaiting},
};

use crate::{
    problem::PullProblem,
    template::{COMMAND, CONTAINER_PREFIX, pool_in},
};

const MAX_REASON: usize = 40;

/// By the UID of their workload.
pub(crate) static BY_WORKLOAD: Index<PullPod> =
    Index::of_metadata(|pod| pod.labels.get(PRE_PULL_OF).map(Into::into).into_iter().collect());
pub(crate) static BY_POOL: Index<PullPod> = Index::new(|pod| vec![pod.pool.clone()]);

#[derive(Debug, PartialEq, Deserialize)]
#[serde(from = "WirePod")]
pub(crate) struct PullPod {
    pool: SmolStr,
    pub(crate) state: PullState,
}

#[derive(Debug, PartialEq)]
pub(crate) enum PullState {
    /// With each image that has a problem.
    Pulling(Box<[(SmolStr, PullProblem)]>),
    Pulled,
    /// The kubelet refused or evicted it, for this reason. It will pull nothing more, and keeps no image.
    Stopped(SmolStr),
}

impl Record for PullPod {
    const KIND: &'static Kind = kind::POD;

    fn compact(Object { meta, body: pod }: &mut Object<Self>, previous: Option<&Object<Self>>, _: Timestamp) {
        pod.pool = pool_in(meta.annotations.get(PRE_PULL).unwrap_or_default()).into();
        meta.annotations = Labels::default();
        // Between two tries, an older kubelet says only that it backs off.
        if let (PullState::Pulling(problems), Some(PullState::Pulling(earlier))) =
            (&mut pod.state, previous.map(|previous| &previous.state))
        {
            for (image, problem) in problems.iter_mut().filter(|(_, problem)| *problem == PullProblem::Unexplained) {
                *problem = earlier.iter().find(|(known, _)| known == image).map_or(*problem, |(_, before)| *before);
            }
        }
    }
}

/// Whether the node of this pod has the image of each of its containers, whether or not they could start.
pub fn has_every_image(pod: &Value) -> bool {
    WirePod::deserialize(pod).is_ok_and(|WirePod { spec, status }| {
        status.containers.len() == spec.containers.len() && status.containers.iter().all(|it| !it.image_id.is_empty())
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WirePod {
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    name: SmolStr,
    image: SmolStr,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: PodPhase,
    reason: SmolStr,
    #[serde(rename = "containerStatuses", deserialize_with = "null_as_default")]
    containers: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerStatus {
    name: SmolStr,
    #[serde(rename = "imageID")]
    image_id: String,
    state: ContainerState,
}

impl ContainerStatus {
    fn has_image(&self) -> bool {
        // A runtime that looks for the command while it creates the container leaves none to report an `imageID`.
        let lacks_command =
            |it: &ContainerStateWaiting| it.reason == "CreateContainerError" && it.message.contains(COMMAND);
        !self.image_id.is_empty() || self.state.waiting.as_ref().is_some_and(lacks_command)
    }
}

impl WirePod {
    /// Our containers whose image has not arrived.
    fn lacking(&self) -> impl Iterator<Item = (&Container, Option<&ContainerStatus>)> {
        let chosen = self.spec.containers.iter().filter(|container| container.name.starts_with(CONTAINER_PREFIX));
        let statuses = chosen.map(|it| (it, self.status.containers.iter().find(|status| status.name == it.name)));
        statuses.filter(|(_, status)| !status.is_some_and(ContainerStatus::has_image))
    }

    fn state(&self) -> PullState {
        let Status { phase, reason, .. } = &self.status;
        let has_ended = matches!(phase, PodPhase::Failed | PodPhase::Succeeded);
        if has_ended && !reason.is_empty() {
            return PullState::Stopped(reason[..reason.floor_char_boundary(MAX_REASON)].into());
        }
        if self.lacking().next().is_none() {
            return PullState::Pulled;
        }
        if has_ended {
            return PullState::Stopped("it ended without its images".into());
        }
        let problems = self.lacking().filter_map(|(container, status)| {
            let waiting = status?.state.waiting.as_ref()?;
            Some((container.image.clone(), PullProblem::of(&waiting.reason, &waiting.message)?))
        });
        PullState::Pulling(problems.collect())
    }
}

impl From<WirePod> for PullPod {
    fn from(pod: WirePod) -> Self {
        Self { pool: SmolStr::default(), state: pod.state() }
    }
}
