//! The nodes that already awaited conversion when this controller first ran in the cluster.
//!
//! Older releases let a node stay in an Edge pool without yurthub, so nobody has asked us to change those nodes. The
//! record maps each of them to its pool. A pool label that is set after the record exists is a request to convert.

use std::sync::Arc;

use anyhow::Result;
use yurt_api::{Object, keys, nodepool::NodePool};
use yurt_kubernetes::cached::{
    config_map::ConfigMap,
    node::{Node, pool_of},
};
use yurt_runtime::{Change, View};
use yurt_takeover::{ConfigMapRecord, OptIn};

use crate::{ConversionSettings, queue_state::ConversionQueueState};

/// On a node or its pool, it converts a node that the record holds back.
pub(crate) const OPT_IN: OptIn = OptIn::new(keys::CONVERT);

pub(crate) fn record(namespace: &str) -> ConfigMapRecord {
    ConfigMapRecord::new(namespace, "yurt-manager-node-conversion").owned_by_install()
}

/// Records the nodes that await conversion at first sight.
pub(crate) fn adopt(settings: &ConversionSettings, view: &View<'_>) -> Result<Change> {
    let entry = |node: &Arc<Object<Node>>| Some((node.meta.name().to_owned(), pool_of(&node.meta)?.to_owned()));
    let entries = ConversionQueueState::Waiting.nodes(view).iter().filter_map(entry).collect();
    settings.takeover.create(entries, "nodes that await conversion from before must not be converted unasked", view)
}

/// The nodes that the record lists.
pub(crate) struct UnconvertedNodes(Arc<Object<ConfigMap>>);

impl UnconvertedNodes {
    /// `None` at first sight.
    pub(crate) fn read(settings: &ConversionSettings, view: &View<'_>) -> Option<Self> {
        settings.takeover.read(view).map(Self)
    }

    pub(crate) fn holds(&self, node: &Object<Node>, view: &View<'_>) -> bool {
        let pool = pool_of(&node.meta).and_then(|pool| view.get::<NodePool>(pool));
        self.lists(node) && !OPT_IN.is_given(&node.meta) && !pool.is_some_and(|pool| OPT_IN.is_given(&pool.meta))
    }

    /// Drops the nodes that have since been edited, converted or deleted. The change is empty if there are none.
    pub(crate) fn prune(&self, view: &View<'_>) -> Change {
        let mut entries = self.0.data.clone();
        entries.retain(|name, _| view.get::<Node>(name).is_some_and(|node| self.lists(&node)));
        ConfigMapRecord::update(&self.0, &entries, "some of its nodes moved on")
    }

    fn lists(&self, node: &Object<Node>) -> bool {
        let listed = self.0.data.get(node.meta.name());
        listed.is_some_and(|pool| pool_of(&node.meta) == Some(pool))
            && ConversionQueueState::of(node) == Some(ConversionQueueState::Waiting)
    }
}
