//! What a pod says about itself, and which site it belongs to.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use yurt_api::{
    Kind, Labels, Object, Record,
    condition::{self, Condition},
    json, keys, kind, yurtstaticset,
};
use yurt_kubernetes::container::{ContainerState, ContainerStateWaiting};
use yurt_runtime::{Selection, Watch, cache::WatchSource, status_rows::SiteKind};

/// Kubernetes puts it on every pod of a DaemonSet.
const REVISION_HASH: &str = "controller-revision-hash";
/// The reasons for which every container waits at first.
const STARTING: [&str; 2] = ["ContainerCreating", "PodInitializing"];

/// They are ordered by how well they explain why a site is not ready, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PodProblemKind {
    Fault,
    Unscheduled,
    Refused,
    Unready,
    Starting,
    /// Kubernetes keeps such a pod, an evicted one for instance, long after it was replaced.
    Ended,
}

/// Why a pod does not serve, in Kubernetes' words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct PodProblem {
    /// `None` if it was never created.
    pub(crate) pod: Option<String>,
    pub(crate) reason: String,
    pub(crate) message: String,
    #[serde(skip)]
    pub(crate) kind: PodProblemKind,
}

impl PodProblem {
    pub(super) fn new(kind: PodProblemKind, reason: &str, message: impl Into<String>) -> Self {
        Self { pod: None, reason: reason.into(), message: message.into(), kind }
    }

    pub(super) fn is_current(&self) -> bool {
        self.kind != PodProblemKind::Ended
    }
}

#[derive(PartialEq, Deserialize)]
#[serde(from = "WirePod")]
pub(crate) struct SitePod {
    /// The node that it is bound to, or for a daemon pod is meant for.
    node: String,
    images: Vec<String>,
    pub(super) is_ready: bool,
    pub(super) has_ended: bool,
    pub(super) ready_changed: Option<Timestamp>,
    problem: Option<PodProblem>,
}

impl Record for SitePod {
    const KIND: &'static Kind = kind::POD;

    fn compact(pod: &mut Object<Self>, _: Option<&Object<Self>>, _: Timestamp) {
        pod.meta.labels.retain(|key| key == keys::PRE_PULL_OF);
        pod.meta.annotations = Labels::default();
    }
}

pub(super) fn source(kind: SiteKind) -> WatchSource {
    let selection = match kind {
        SiteKind::PoolWorkload => Selection::all().with_label(keys::WORKLOAD_POOL),
        SiteKind::DaemonPod => Selection::all().with_label(REVISION_HASH),
        SiteKind::StaticPod => Selection::all(),
    };
    Watch::<SitePod>::only(selection).into()
}

/// The name of the pod's Deployment or StatefulSet, or its node if it belongs to the DaemonSet or static set `subject`.
pub(super) fn site_of<'p>(pod: &'p Object<SitePod>, kind: SiteKind, subject: &str) -> Option<&'p str> {
    // It has the workload's images and never runs, so it would pass for a pod that crashes.
    if pod.meta.labels.get(keys::PRE_PULL_OF).is_some() {
        return None;
    }
    let owner = pod.meta.controller();
    let is_owned_as = |kind: &Kind| owner.is_some_and(|owner| owner.is_a(kind) && owner.name == subject);
    match kind {
        SiteKind::PoolWorkload => owner.and_then(|owner| pool_workload(&owner.kind, &owner.name)),
        SiteKind::DaemonPod => is_owned_as(kind::DAEMON_SET).then_some(&pod.node),
        // The set's own pods are the workers that swap a manifest, and one that cannot start holds its node up.
        SiteKind::StaticPod => {
            let is_its_mirror = is_mirror(pod) && pod.meta.name() == format!("{subject}-{}", pod.node);
            (is_its_mirror || is_owned_as(yurtstaticset::KIND)).then_some(&pod.node)
        }
    }
}

/// The Deployment or StatefulSet behind an object that creates pods.
pub(super) fn pool_workload<'n>(kind: &str, name: &'n str) -> Option<&'n str> {
    match kind {
        "StatefulSet" => Some(name),
        "ReplicaSet" => name.rsplit_once('-').map(|(deployment, _hash)| deployment),
        _ => None,
    }
}

fn is_mirror(pod: &Object<SitePod>) -> bool {
    pod.meta.owners.iter().all(|owner| owner.is_a(kind::NODE))
}

/// Those of a node's newest pod.
pub(super) fn images(pods: &[&Object<SitePod>], kind: SiteKind) -> Vec<String> {
    let own = pods.iter().filter(|pod| kind != SiteKind::StaticPod || is_mirror(pod));
    own.max_by_key(|pod| pod.meta.created).map(|pod| pod.images.clone()).unwrap_or_default()
}

pub(super) fn problem(pod: &Object<SitePod>) -> Option<PodProblem> {
    pod.problem.clone().map(|problem| PodProblem { pod: Some(pod.meta.name().into()), ..problem })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WirePod {
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Option<String>,
    affinity: Value,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    image: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    reason: Option<String>,
    message: String,
    conditions: Vec<Condition>,
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: String,
    ready: bool,
    state: ContainerState,
    last_state: ContainerState,
}

impl From<WirePod> for SitePod {
    fn from(WirePod { spec, status }: WirePod) -> Self {
        // The DaemonSet controller names the node here, and the scheduler binds the pod only if it fits.
        let pinned = "/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0/matchFields/0";
        let meant_for = || spec.affinity.pointer(pinned).map(|term| json::text(&term["values"][0]).to_owned());
        let ready = condition::find(&status.conditions, condition::READY);
        let is_ready = ready.is_some_and(Condition::holds);
        Self {
            node: spec.node_name.or_else(meant_for).unwrap_or_default(),
            images: spec.containers.into_iter().map(|container| container.image).collect(),
            is_ready,
            has_ended: matches!(status.phase.as_str(), "Succeeded" | "Failed"),
            ready_changed: ready.and_then(|ready| ready.last_transition_time),
            problem: if is_ready { None } else { status.problem() },
        }
    }
}

impl Status {
    fn problem(&self) -> Option<PodProblem> {
        let containers = self.init_container_statuses.iter().chain(&self.container_statuses);
        let in_a_container = containers.filter_map(ContainerStatus::problem).min_by_key(|problem| problem.kind);
        let unscheduled = condition::find(&self.conditions, "PodScheduled").filter(|scheduled| !scheduled.holds());
        match (self.phase.as_str(), &self.reason, unscheduled) {
            ("Succeeded", ..) => None,
            ("Failed", Some(reason), _) => Some(PodProblem::new(PodProblemKind::Ended, reason, &self.message)),
            ("Failed", None, _) => in_a_container.map(|problem| PodProblem { kind: PodProblemKind::Ended, ..problem }),
            (.., Some(unmet)) => Some(PodProblem::new(PodProblemKind::Unscheduled, &unmet.reason, &unmet.message)),
            ("Pending", ..) if in_a_container.is_none() => {
                Some(PodProblem::new(PodProblemKind::Starting, "Pending", "no kubelet has started it yet"))
            }
            _ => in_a_container,
        }
    }
}

impl ContainerStatus {
    fn problem(&self) -> Option<PodProblem> {
        let name = &self.name;
        let failure = |state: &ContainerState| {
            let ended = state.terminated.as_ref().filter(|ended| ended.exit_code != 0)?;
            Some((ended.reason.clone(), ended.exit_code))
        };
        if let Some(ContainerStateWaiting { reason, message }) = &self.state.waiting {
            let kind =
                if STARTING.contains(&reason.as_str()) { PodProblemKind::Starting } else { PodProblemKind::Fault };
            let message = yurt_redact::container_message(reason, message);
            // The kubelet's message about a crash loop says only how long it backs off.
            let message = match failure(&self.last_state).filter(|_| reason == "CrashLoopBackOff") {
                Some((cause, code)) => format!("container {name} last exited with code {code} ({cause})"),
                None if message.is_empty() => format!("container {name} is waiting"),
                None => format!("container {name}: {message}"),
            };
            return Some(PodProblem::new(kind, reason, message));
        }
        if let Some((cause, code)) = failure(&self.state) {
            return Some(PodProblem::new(
                PodProblemKind::Fault,
                &cause,
                format!("container {name} exited with code {code}"),
            ));
        }
        (!self.ready && self.state.terminated.is_none()).then(|| {
            PodProblem::new(
                PodProblemKind::Unready,
                "ContainersNotReady",
                format!("container {name} runs and is not ready"),
            )
        })
    }
}
