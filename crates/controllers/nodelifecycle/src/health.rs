//! What a node's Ready condition and taints say about it.

use yurt_api::taint::Taint;
use yurt_kubernetes::cached::{
    node::{ConditionStatus, Node},
    pod::Outage,
};

/// `None` until somebody has written the condition.
pub(crate) fn readiness(node: &Node) -> Option<ConditionStatus> {
    node.condition("Ready").map(|ready| ready.status)
}

pub(crate) fn is_lost(node: &Node) -> bool {
    readiness(node) == Some(ConditionStatus::Unknown)
}

pub(crate) fn outage(node: &Node) -> Option<Outage> {
    match readiness(node)? {
        ConditionStatus::True => None,
        ConditionStatus::False => Some(Outage::NotReady),
        ConditionStatus::Unknown => Some(Outage::Unreachable),
    }
}

/// The outage for which `taint` evicts, if it is one of our two NoExecute taints.
pub(crate) fn evicts_for(taint: &Taint) -> Option<Outage> {
    Outage::BOTH.into_iter().find(|outage| outage.taint().competes_with(taint))
}

/// Our NoExecute taint.
pub(crate) fn outage_taint(node: &Node) -> Option<&Taint> {
    node.spec.taints.iter().find(|taint| evicts_for(taint).is_some())
}
