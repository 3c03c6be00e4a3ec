//! What is kept only of the few pods that are upgraded node by node.

use jiff::Timestamp;
use smol_str::SmolStr;
use yurt_api::{Meta, keys};

use crate::cached::node::ConditionStatus;

/// The condition that tells yurthub that a pod is outdated.
pub const NEED_UPGRADE: &str = "PodNeedUpgrade";
/// The condition by which yurthub asks for a pod's next images, and learns that they are there.
pub const IMAGE_READY: &str = "PodImageReady";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UpgradeState {
    /// `spec.nodeName`, or else the one node that its affinity requires. Empty if there is neither.
    pub node: SmolStr,
    /// The label `controller-revision-hash`.
    pub revision: Option<SmolStr>,
    /// The label `pod-template-generation`.
    pub template_generation: Option<SmolStr>,
    /// The annotation [`keys::STATIC_POD_HASH`].
    pub static_pod_hash: Option<SmolStr>,
    /// The kubelet runs it from a file or a URL.
    pub is_static: bool,
    /// When the Ready condition last changed.
    pub ready_changed: Option<Timestamp>,
    /// Whether it has any condition. If not, a JSON patch must add the list rather than append to it.
    pub has_conditions: bool,
    pub need_upgrade: Option<Box<Condition>>,
    pub image_ready: Option<Box<Condition>>,
    /// Why it failed or cannot start, as the kubelet puts it.
    pub failure: Option<Box<str>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub status: ConditionStatus,
    pub reason: SmolStr,
    pub message: SmolStr,
    pub last_transition_time: Option<Timestamp>,
    /// Its place in `status.conditions`, for a JSON patch.
    pub position: usize,
}

impl UpgradeState {
    /// Whether [`IMAGE_READY`] holds.
    pub fn has_next_images(&self) -> bool {
        self.image_ready.as_ref().is_some_and(|condition| condition.status == ConditionStatus::True)
    }

    /// Adds what the metadata says. `None` for an ordinary pod.
    pub(super) fn complete(mut self: Box<Self>, meta: &Meta, tied_to_node: bool) -> Option<Box<Self>> {
        self.is_static = meta.annotations.get("kubernetes.io/config.source").is_some_and(|source| source != "api");
        if !(tied_to_node || self.is_static || meta.owners.iter().any(|owner| owner.kind == "YurtStaticSet")) {
            return None;
        }
        self.revision = meta.labels.get("controller-revision-hash").map(Into::into);
        self.template_generation = meta.labels.get("pod-template-generation").map(Into::into);
        self.static_pod_hash = meta.annotations.get(keys::STATIC_POD_HASH).map(Into::into);
        Some(self)
    }
}
