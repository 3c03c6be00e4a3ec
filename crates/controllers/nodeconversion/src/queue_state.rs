//! Whether a node's conversion is running, has failed or is waiting. An index finds these few nodes among the rest.

use std::sync::Arc;

use yurt_api::{
    Index, Object,
    nodepool::{self, NodePool},
};
use yurt_kubernetes::cached::node::{Node, pool_of};
use yurt_runtime::{Gauge, GaugeSample, View};

use crate::{
    phase::{ConversionDirection, ConversionPhase},
    takeover,
};

pub(crate) static BY_QUEUE_STATE: Index<Node> =
    Index::new(|node| ConversionQueueState::of(node).map(|state| state.label().into()).into_iter().collect());

pub(crate) const GAUGE: Gauge = Gauge {
    name: "yurt_manager_node_conversions",
    help: "Nodes whose conversion or revert is running, has failed or has not started.",
    labels: &["state"],
    measure: |view| {
        let count = |state: ConversionQueueState| {
            let nodes = state.nodes(view);
            let concerned = |node: &Object<Node>| state != ConversionQueueState::Waiting || is_possible(node, view);
            GaugeSample::new(&[state.label()], nodes.iter().filter(|node| concerned(node)).count())
        };
        [ConversionQueueState::Running, ConversionQueueState::Failed, ConversionQueueState::Waiting].map(count).into()
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ConversionQueueState {
    Running,
    /// It still counts towards the limit, so that a fault which would hit every node stops after a few.
    Failed,
    Waiting,
}

impl ConversionQueueState {
    pub(crate) fn of(node: &Object<Node>) -> Option<Self> {
        if node.meta.terminating {
            return None;
        }
        match (ConversionPhase::of(node), ConversionDirection::wanted(node)) {
            (Some(ConversionPhase::Running(_)), _) => Some(Self::Running),
            (Some(ConversionPhase::Failed(tried)), Some(wanted)) if tried == wanted => Some(Self::Failed),
            // Only what a conversion installed is ever uninstalled.
            (_, Some(ConversionDirection::Convert))
            | (Some(ConversionPhase::Done(ConversionDirection::Convert)), Some(ConversionDirection::Revert)) => {
                Some(Self::Waiting)
            }
            _ => None,
        }
    }

    pub(crate) fn nodes(self, view: &View<'_>) -> Vec<Arc<Object<Node>>> {
        view.find(&BY_QUEUE_STATE, self.label())
    }

    fn label(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Failed => "failed",
            Self::Waiting => "waiting",
        }
    }
}

/// Whether the node's pool allows what its labels ask for: only an Edge pool converts.
pub(crate) fn is_possible(node: &Object<Node>, view: &View<'_>) -> bool {
    pool_of(&node.meta)
        .is_none_or(|pool| view.get::<NodePool>(pool).is_some_and(|pool| pool.spec.pool_type == nodepool::EDGE))
}

/// All that conversion reads of a pool.
pub(crate) fn pool_inputs(pool: &Object<NodePool>) -> (&str, bool) {
    (&pool.spec.pool_type, takeover::OPT_IN.is_given(&pool.meta))
}
