//! The fields of a pod that are decoded. All others are skipped without being stored.

use jiff::Timestamp;
use serde::Deserialize;
use smol_str::SmolStr;
use yurt_api::json::null_as_default;

use super::{IMAGE_READY, NEED_UPGRADE, PodPhase, ReadyCondition, Tolerations, UpgradeState};
use crate::{cached::node::ConditionStatus, container::ContainerState, toleration::Toleration};

/// A container's termination message can be kilobytes long, so only this many bytes are kept.
const MAX_FAILURE: usize = 256;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Pod {
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: SmolStr,
    #[serde(deserialize_with = "null_as_default")]
    tolerations: Vec<Toleration>,
    #[serde(deserialize_with = "null_as_default")]
    readiness_gates: Vec<ReadinessGate>,
    affinity: Option<Affinity>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReadinessGate {
    condition_type: SmolStr,
}

#[derive(Deserialize)]
struct Affinity {
    #[serde(rename = "nodeAffinity")]
    node: Option<NodeAffinity>,
}

#[derive(Deserialize)]
struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Option<NodeSelector>,
}

#[derive(Deserialize)]
struct NodeSelector {
    #[serde(rename = "nodeSelectorTerms")]
    terms: Option<Vec<NodeSelectorTerm>>,
}

#[derive(Deserialize)]
struct NodeSelectorTerm {
    #[serde(rename = "matchFields")]
    fields: Option<Vec<NodeSelectorRequirement>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeSelectorRequirement {
    key: SmolStr,
    operator: SmolStr,
    #[serde(deserialize_with = "null_as_default")]
    values: Vec<SmolStr>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: PodPhase,
    reason: SmolStr,
    message: SmolStr,
    #[serde(deserialize_with = "null_as_default")]
    conditions: Vec<Condition>,
    #[serde(rename = "containerStatuses", deserialize_with = "null_as_default")]
    containers: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    #[serde(rename = "type")]
    name: SmolStr,
    status: ConditionStatus,
    reason: SmolStr,
    message: SmolStr,
    last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerStatus {
    ready: bool,
    state: ContainerState,
}

impl Spec {
    /// How a DaemonSet's pod names its node before it is scheduled.
    fn required_node(&self) -> Option<&SmolStr> {
        let terms = self.affinity.as_ref()?.node.as_ref()?.required.as_ref()?.terms.as_ref()?;
        let mut fields = terms.iter().flat_map(|term| term.fields.iter().flatten());
        match fields.find(|field| field.key == "metadata.name" && field.operator == "In")?.values.as_slice() {
            [node] => Some(node),
            _ => None,
        }
    }
}

impl Status {
    fn condition(&self, name: &str) -> Option<(usize, &Condition)> {
        self.conditions.iter().enumerate().find(|(_, condition)| condition.name == name)
    }

    fn kept_condition(&self, name: &str) -> Option<Box<super::Condition>> {
        let (position, Condition { status, reason, message, last_transition_time, .. }) = self.condition(name)?;
        Some(Box::new(super::Condition {
            status: *status,
            reason: reason.clone(),
            message: message.clone(),
            last_transition_time: *last_transition_time,
            position,
        }))
    }

    /// What the kubelet makes the Ready condition from.
    fn reported_ready(&self, gates: &[ReadinessGate]) -> bool {
        let holds = |name: &str| self.condition(name).map(|(_, condition)| condition.status == ConditionStatus::True);
        holds("ContainersReady").unwrap_or(!self.containers.is_empty())
            && self.containers.iter().all(|container| container.ready && container.state.waiting.is_none())
            && gates.iter().all(|gate| holds(&gate.condition_type) == Some(true))
    }

    fn failure(&self) -> Option<Box<str>> {
        let states = || self.containers.iter().map(|container| &container.state);
        let exited = states().filter_map(|state| state.terminated.as_ref()).find(|end| end.exit_code != 0);
        let stuck = states()
            .filter_map(|state| state.waiting.as_ref())
            .find(|wait| !matches!(wait.reason.as_str(), "" | "ContainerCreating" | "PodInitializing"));
        let (reason, message) = match (exited, stuck) {
            _ if self.phase == PodPhase::Failed && !self.reason.is_empty() => (self.reason.to_string(), &self.message),
            (Some(end), _) => (format!("{} (exit code {})", end.reason, end.exit_code), &end.message),
            (None, Some(wait)) => (wait.reason.to_string(), &wait.message),
            (None, None) => return None,
        };
        let text = if message.is_empty() { reason } else { format!("{reason}: {message}") };
        Some(text[..text.floor_char_boundary(MAX_FAILURE)].trim().into())
    }
}

impl From<Pod> for super::Pod {
    fn from(Pod { spec, status }: Pod) -> Self {
        let ready = status.condition("Ready");
        let bound = Some(&spec.node_name).filter(|node| !node.is_empty());
        // Only the metadata can tell whether this is wanted, and that is not at hand until the pod is compacted.
        let upgrade = UpgradeState {
            node: bound.or_else(|| spec.required_node()).cloned().unwrap_or_default(),
            ready_changed: ready.and_then(|(_, ready)| ready.last_transition_time),
            has_conditions: !status.conditions.is_empty(),
            need_upgrade: status.kept_condition(NEED_UPGRADE),
            image_ready: status.kept_condition(IMAGE_READY),
            failure: status.failure(),
            ..UpgradeState::default()
        };
        Self {
            phase: status.phase,
            ready: ready
                .and_then(|(at, ready)| Some(ReadyCondition { status: ready.status, position: at.try_into().ok()? })),
            reported_ready: status.reported_ready(&spec.readiness_gates),
            tied_to_node: false,
            retimed_at: None,
            node: spec.node_name,
            tolerations: Tolerations::new(spec.tolerations),
            upgrade: Some(Box::new(upgrade)),
        }
    }
}
