//! The record of the nodes that already awaited conversion when this controller first ran in the cluster.
//!
//! Nobody asked us to change those: older releases let a node stay in an Edge pool without yurthub. The record is a
//! ConfigMap from node to pool, so that taking over writes to no node. Its mere presence says that later labels are
//! requests, so it goes with the install.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Map, Value, json};
use yurt_api::{Key, Meta, Object, kind::CONFIG_MAP, nodepool::NodePool};
use yurt_kubernetes::cached::{
    config_map::ConfigMap,
    node::{Node, pool_of},
};
use yurt_runtime::{Change, View, installation};

use crate::{Config, standing::Standing};

pub(crate) const NAME: &str = "yurt-manager-node-conversion";
/// On a node or its pool: `true` converts a node that the record holds back.
pub(crate) const OPT_IN: &str = "fleet.yurtmanager.io/convert";

pub(crate) struct Takeover(Arc<Object<ConfigMap>>);

impl Takeover {
    pub(crate) fn find(config: &Config, view: &View<'_>) -> Option<Self> {
        view.get(Key::new(&config.namespace, NAME)).map(Self)
    }

    pub(crate) fn record(config: &Config, view: &View<'_>) -> Result<Change> {
        let entry = |node: &Arc<Object<Node>>| Some((node.meta.name().to_owned(), pool_of(&node.meta)?.into()));
        let data: Map<String, Value> = Standing::Waiting.nodes(view).iter().filter_map(entry).collect();
        let metadata =
            json!({"namespace": config.namespace, "name": NAME, "ownerReferences": installation::owners(view)?});
        let reason = "nodes that await conversion from before must not be converted unasked";
        Ok(Change::create_by_name(CONFIG_MAP, json!({"metadata": metadata, "data": data}), reason))
    }

    pub(crate) fn holds(&self, node: &Object<Node>, view: &View<'_>) -> bool {
        let pool = pool_of(&node.meta).and_then(|pool| view.get::<NodePool>(pool));
        self.lists(node) && !opts_in(&node.meta) && !pool.is_some_and(|pool| opts_in(&pool.meta))
    }

    /// Drops the nodes that have since been edited, converted or deleted.
    pub(crate) fn prune(&self, view: &View<'_>) -> Option<Change> {
        let is_outdated = |name: &&String| !view.get::<Node>(name).is_some_and(|node| self.lists(&node));
        let outdated: Map<String, Value> =
            self.0.data.keys().filter(is_outdated).map(|name| (name.clone(), Value::Null)).collect();
        (!outdated.is_empty()).then(|| Change::merge(&self.0, json!({"data": outdated}), "some of its nodes moved on"))
    }

    fn lists(&self, node: &Object<Node>) -> bool {
        let listed = self.0.data.get(node.meta.name());
        listed.is_some_and(|pool| pool_of(&node.meta) == Some(pool)) && Standing::of(node) == Some(Standing::Waiting)
    }
}

pub(crate) fn opts_in(meta: &Meta) -> bool {
    meta.annotations.is_true(OPT_IN)
}
