//! Where a node stands in its conversion. The node's condition is the only record of it.

use serde_json::json;
use yurt_api::{
    Object, Reason,
    condition::whole_seconds,
    keys,
    node_conversion::{self, CONVERSION_FAILED},
};
use yurt_kubernetes::cached::node::{ConditionStatus, Node, pool_of};
use yurt_runtime::{Change, View};

use crate::job;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConversionDirection {
    Convert,
    Revert,
}

impl ConversionDirection {
    /// What the node's labels ask for.
    pub(crate) fn wanted(node: &Object<Node>) -> Option<Self> {
        let direction = if pool_of(&node.meta).is_some() { Self::Convert } else { Self::Revert };
        (!direction.is_reached_by(node)).then_some(direction)
    }

    pub(crate) fn is_reached_by(self, node: &Object<Node>) -> bool {
        (node.meta.labels.get(keys::EDGE_WORKER) == Some("true")) == (self == Self::Convert)
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Convert => "conversion",
            Self::Revert => "revert",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConversionPhase {
    Running(ConversionDirection),
    Done(ConversionDirection),
    Failed(ConversionDirection),
}

impl ConversionPhase {
    pub(crate) fn of(node: &Node) -> Option<Self> {
        let reason = &node.condition(CONVERSION_FAILED.name)?.reason;
        let each_way = |direction| [Self::Running(direction), Self::Done(direction), Self::Failed(direction)];
        [ConversionDirection::Convert, ConversionDirection::Revert]
            .into_iter()
            .flat_map(each_way)
            .find(|phase| phase.reason().name == reason)
    }

    pub(crate) fn direction(self) -> ConversionDirection {
        let (Self::Running(direction) | Self::Done(direction) | Self::Failed(direction)) = self;
        direction
    }

    pub(crate) fn reason(self) -> Reason {
        match self {
            Self::Running(ConversionDirection::Convert) => node_conversion::CONVERTING,
            Self::Running(ConversionDirection::Revert) => node_conversion::REVERTING,
            Self::Done(ConversionDirection::Convert) => node_conversion::CONVERTED,
            Self::Done(ConversionDirection::Revert) => node_conversion::REVERTED,
            Self::Failed(ConversionDirection::Convert) => node_conversion::CONVERT_FAILED,
            Self::Failed(ConversionDirection::Revert) => node_conversion::REVERT_FAILED,
        }
    }

    fn message(self, node: &str) -> String {
        let job = format!("{} Job {}", self.direction().noun(), job::name_for(node));
        match self {
            Self::Running(_) => format!("{job} is running"),
            Self::Failed(_) => format!("{job} failed"),
            Self::Done(ConversionDirection::Convert) => "YurtHub installed and node converted successfully".into(),
            Self::Done(ConversionDirection::Revert) => "YurtHub uninstalled and node reverted successfully".into(),
        }
    }

    /// Puts the node in this phase, unless it is there. `detail` replaces the usual message.
    pub(crate) fn enter(self, node: &Object<Node>, detail: Option<&str>, view: &View<'_>) -> Option<Change> {
        if Self::of(node) == Some(self) {
            return None;
        }
        let failed = matches!(self, Self::Failed(_));
        let now = whole_seconds(view.now());
        let same_status =
            node.condition(CONVERSION_FAILED.name).filter(|old| (old.status == ConditionStatus::True) == failed);
        let condition = json!({
            "type": CONVERSION_FAILED,
            "status": if failed { "True" } else { "False" },
            "reason": self.reason(),
            "message": detail.map_or_else(|| self.message(node.meta.name()), str::to_owned),
            "lastHeartbeatTime": now,
            "lastTransitionTime": same_status.and_then(|old| old.last_transition_time).unwrap_or(now),
        });
        let reason = format!("it is now {}", self.reason());
        let change = match path_of_condition(node) {
            Some(path) => {
                Change::json_patch(node, vec![json!({"op": "replace", "path": path, "value": condition})], reason)
            }
            None if node.status.conditions.is_empty() => {
                Change::merge(node, json!({"status": {"conditions": [condition]}}), reason)
            }
            None => {
                let append = json!({"op": "add", "path": "/status/conditions/-", "value": condition});
                Change::json_patch(node, vec![append], reason)
            }
        };
        Some(change.on("status"))
    }

    /// Leaves the node with no record of a conversion.
    pub(crate) fn forget(node: &Object<Node>) -> Option<Change> {
        let remove = json!({"op": "remove", "path": path_of_condition(node)?});
        Some(Change::json_patch(node, vec![remove], "its conversion was called off").on("status"))
    }
}

fn path_of_condition(node: &Node) -> Option<String> {
    let position = node.status.conditions.iter().position(|condition| condition.name == CONVERSION_FAILED.name)?;
    Some(format!("/status/conditions/{position}"))
}
