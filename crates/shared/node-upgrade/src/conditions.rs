//! Edits the pod conditions that yurthub reads, and leaves those of the kubelet alone.

use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{Object, condition};
use yurt_kubernetes::cached::{
    node::ConditionStatus,
    pod::{Condition, Pod},
};
use yurt_runtime::Change;

use crate::reasons;

/// One write to a pod's conditions. It is empty if they are already as wanted.
pub struct ConditionEdit<'p> {
    pod: &'p Object<Pod>,
    operations: Vec<Value>,
}

impl<'p> ConditionEdit<'p> {
    /// Sets `PodNeedUpgrade`.
    pub fn need_upgrade(pod: &'p Object<Pod>, holds: bool, message: &str, now: Timestamp) -> Self {
        let present = pod.upgrade.as_ref().and_then(|upgrade| upgrade.need_upgrade.as_deref());
        Self::set(pod, present, condition::Condition::without_reason(reasons::POD_NEED_UPGRADE, holds, message), now)
    }

    /// Sets `PodImageReady`.
    pub fn image_ready(pod: &'p Object<Pod>, holds: bool, message: &str, now: Timestamp) -> Self {
        let present = pod.upgrade.as_ref().and_then(|upgrade| upgrade.image_ready.as_deref());
        let reason = if holds { reasons::PULL_IMAGE_SUCCESS } else { reasons::PULL_IMAGE_FAIL };
        Self::set(pod, present, condition::Condition::new(reasons::POD_IMAGE_READY, holds, reason, message), now)
    }

    /// Makes yurthub refuse an upgrade until the site has asked for the images again.
    pub fn images_outdated(pod: &'p Object<Pod>, now: Timestamp) -> Self {
        Self::image_ready(pod, false, "the template changed after the request; ask again", now)
    }

    /// Removes both.
    pub fn clear(pod: &'p Object<Pod>) -> Self {
        let present = pod.upgrade.iter().flat_map(|upgrade| [&upgrade.need_upgrade, &upgrade.image_ready]).flatten();
        let mut positions: Vec<_> = present.map(|condition| condition.position).collect();
        positions.sort_unstable();
        let removal = |position| json!({"op": "remove", "path": format!("/status/conditions/{position}")});
        Self { pod, operations: positions.into_iter().rev().map(removal).collect() }
    }

    fn set(
        pod: &'p Object<Pod>,
        present: Option<&Condition>,
        mut wanted: condition::Condition,
        now: Timestamp,
    ) -> Self {
        let status = if wanted.holds() { ConditionStatus::True } else { ConditionStatus::False };
        let same_status = present.filter(|present| present.status == status);
        if same_status.is_some_and(|present| present.reason == wanted.reason && present.message == wanted.message) {
            return Self { pod, operations: Vec::new() };
        }
        wanted.last_transition_time =
            same_status.map_or(Some(condition::whole_seconds(now)), |present| present.last_transition_time);
        let operation = match present {
            Some(Condition { position, .. }) => {
                json!({"op": "replace", "path": format!("/status/conditions/{position}"), "value": wanted})
            }
            None if pod.upgrade.as_ref().is_some_and(|upgrade| upgrade.has_conditions) => {
                json!({"op": "add", "path": "/status/conditions/-", "value": wanted})
            }
            None => json!({"op": "add", "path": "/status/conditions", "value": [wanted]}),
        };
        Self { pod, operations: vec![operation] }
    }

    pub fn because(self, reason: &str) -> Change {
        Change::json_patch(self.pod, self.operations, reason).on("status")
    }
}
