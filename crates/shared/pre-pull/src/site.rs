//! The nodes of one site that are to have the images.

use std::sync::Arc;

use yurt_api::Object;
use yurt_kubernetes::{
    cached::node::{self, ConditionStatus, Node},
    placement::DaemonPlacement,
};
use yurt_runtime::View;

use crate::PullTemplate;

/// One target of a rollout: a pool, or a node.
#[derive(Default)]
pub struct PullSite {
    pub(crate) template: PullTemplate,
    /// The update waits for each of these.
    pub(crate) awaited: Vec<Arc<Object<Node>>>,
    /// These take no pod of the workload for now. They get no pull pod, keep one that they have, and hold up nothing.
    pub(crate) excused: Vec<Arc<Object<Node>>>,
}

impl PullSite {
    /// The nodes of a pool on which the scheduler may put a pod with this `placement`.
    pub fn of_pool(pool: &str, template: PullTemplate, placement: &DaemonPlacement, view: &View<'_>) -> Self {
        let nodes = view.find(&node::BY_POOL, pool).into_iter().filter(|node| placement.includes(node));
        let (awaited, excused) =
            nodes.partition(|node| node.is_ready() && !node.spec.unschedulable && !has_disk_pressure(node));
        Self { template, awaited, excused }
    }

    /// A node that runs a daemon pod or a static pod, cordoned or not.
    pub fn of_node(node: Arc<Object<Node>>, template: PullTemplate) -> Self {
        let (awaited, excused) = [node].into_iter().partition(|node| node.is_ready());
        Self { template, awaited, excused }
    }

    /// No node of it can take a pull pod, and not because the whole site is offline.
    pub(crate) fn waits_without_a_pod(&self) -> bool {
        let is_offline =
            self.awaited.is_empty() && !self.excused.is_empty() && !self.excused.iter().any(|node| node.is_ready());
        !is_offline && self.awaited.iter().all(|node| has_disk_pressure(node))
    }
}

/// Its kubelet then refuses new pods, and removes the containers of those that have ended, and so their images too.
pub(crate) fn has_disk_pressure(node: &Node) -> bool {
    node.condition("DiskPressure").is_some_and(|pressure| pressure.status == ConditionStatus::True)
}
