//! Pods. Every pod of the cluster is cached in this form, so each byte here counts 150,000 times.

mod intern;
#[cfg(test)]
mod tests;
mod tolerations;
mod upgrade;
mod wire;

use std::num::NonZeroU32;

use jiff::Timestamp;
use serde::Deserialize;
use smol_str::SmolStr;
use yurt_api::{Index, Kind, Labels, Object, Record, kind};

pub use tolerations::{Outage, Tolerations};
pub use upgrade::{Condition, IMAGE_READY, NEED_UPGRADE, UpgradeState};

use crate::cached::node::ConditionStatus;

/// The pods bound to a node, by its name.
pub static BY_NODE: Index<Pod> = Index::new(|pod| pod.node().map(|_| pod.node.clone()).into_iter().collect());

/// The annotation by which the API knows a static pod's mirror.
pub const MIRROR: &str = "kubernetes.io/config.mirror";

/// A pod without its containers, labels, annotations and finalizers. Only one with an [`UpgradeState`] keeps its owners.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "wire::Pod")]
pub struct Pod {
    node: SmolStr,
    pub phase: PodPhase,
    pub ready: Option<ReadyCondition>,
    /// Whether the kubelet last reported that the pod can serve. Unlike `ready`, no node controller overwrites this.
    pub reported_ready: bool,
    /// A DaemonSet's pod or a mirror pod: it has nowhere else to go.
    pub tied_to_node: bool,
    pub tolerations: Tolerations,
    /// Unix seconds, in a quarter of the room of a `Timestamp`.
    retimed_at: Option<NonZeroU32>,
    /// Present on the pods of a DaemonSet or YurtStaticSet, and on static pods.
    pub upgrade: Option<Box<UpgradeState>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum PodPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    #[serde(other)]
    Unknown,
}

/// The Ready condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadyCondition {
    pub status: ConditionStatus,
    /// Its place in `status.conditions`, for a JSON patch.
    pub position: u16,
}

impl Pod {
    /// The node that it is bound to.
    pub fn node(&self) -> Option<&str> {
        Some(self.node.as_str()).filter(|node| !node.is_empty())
    }

    pub fn is_ready(&self) -> bool {
        self.ready.is_some_and(|ready| ready.status == ConditionStatus::True)
    }

    /// When we saw the pod get its node or other tolerations, rounded up to a second. The time until an eviction counts
    /// from then.
    pub fn retimed_at(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.retimed_at?.get().into()).ok()
    }

    /// Its containers have ended for good.
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, PodPhase::Succeeded | PodPhase::Failed)
    }
}

impl Record for Pod {
    const KIND: &'static Kind = kind::POD;
    const PROTOBUF: Option<yurt_api::protobuf::Message> = Some(crate::cached::field_numbers::POD);

    fn compact(Object { meta, body: pod }: &mut Object<Self>, previous: Option<&Object<Self>>, now: Timestamp) {
        pod.retimed_at = match previous {
            Some(old) if old.node == pod.node && *old.tolerations == *pod.tolerations => old.retimed_at,
            Some(_) => u32::try_from(now.as_second() + 1).ok().and_then(NonZeroU32::new),
            None => None,
        };
        pod.node = intern::name(&pod.node);
        pod.tolerations.share(&meta.annotations);
        pod.tied_to_node = meta.annotations.contains(MIRROR) || meta.owners.iter().any(|it| it.kind == "DaemonSet");
        pod.upgrade = pod.upgrade.take().and_then(|upgrade| upgrade.complete(meta, pod.tied_to_node));
        if pod.upgrade.is_none() {
            meta.owners = Box::default();
        }
        meta.labels = Labels::default();
        meta.annotations = Labels::default();
        meta.finalizers = Box::default();
    }
}
