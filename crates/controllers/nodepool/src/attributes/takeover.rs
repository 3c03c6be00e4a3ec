//! The record of how nodes differed from their pools when this controller first ran.
//!
//! Putting back a NoExecute taint that someone removed long ago would evict pods, and a node that left its pool may
//! rely on the labels that it kept. So such drift is listed once, and tolerated for as long as it is listed. Each key
//! of the record is a node, and each line of its value is one difference.

use std::{collections::BTreeSet, fmt, sync::Arc};

use anyhow::Result;
use yurt_api::{
    Object, keys,
    nodepool::{Attributes, NodePool},
};
use yurt_kubernetes::cached::{
    config_map::ConfigMap,
    node::{Node, pool_of},
};
use yurt_runtime::{Plan, View};
use yurt_takeover::{ConfigMapRecord, RecordEntries};

use super::pool_attributes::PoolAttributes;

/// A record without the current format leaves out the taints of [`PoolAttributes::formerly_withheld_taints`].
pub(super) fn record(namespace: &str) -> ConfigMapRecord {
    ConfigMapRecord::new(namespace, "yurt-manager-nodepool-takeover")
        .owned_by_install()
        .with_format(keys::COVERS_ALL_TAINTS)
}

/// Whether `stored` lists all the drift from `pool` that is older than this release.
pub(super) fn covers(record: &ConfigMapRecord, stored: &Object<ConfigMap>, pool: &Attributes) -> bool {
    record.has_current_format(stored) || PoolAttributes::formerly_withheld_taints(pool).is_empty()
}

/// The differences between one node and its pool that are to be left alone.
#[derive(Default)]
pub(super) struct ToleratedDrift(BTreeSet<String>);

impl ToleratedDrift {
    pub(super) fn listed(stored: &ConfigMap, node: &str) -> Self {
        Self(stored.data.get(node).into_iter().flat_map(|text| text.lines()).map(|line| line.trim().into()).collect())
    }

    /// Keeps those that the node still has.
    pub(super) fn among(self, drift: &BTreeSet<String>) -> Self {
        Self(&self.0 & drift)
    }

    pub(super) fn contains(&self, difference: &str) -> bool {
        self.0.contains(difference)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn join(&self, separator: &str) -> String {
        self.0.iter().map(String::as_str).collect::<Vec<_>>().join(separator)
    }

    fn into_entry(self, node: &Object<Node>) -> Option<(String, String)> {
        (!self.is_empty()).then(|| (node.meta.name().to_owned(), self.join("\n")))
    }
}

impl fmt::Display for ToleratedDrift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.join(", "))
    }
}

/// Writes the record at first sight, and afterwards only removes what no longer applies. The record of an earlier
/// release is completed once, when a pool has a taint that it does not cover.
pub(super) fn plan(record: &ConfigMapRecord, view: &View<'_>) -> Result<Plan> {
    let Some(stored) = record.read(view) else {
        let found = entries(&view.list(), |node| ToleratedDrift(drift(node, view)));
        return record.create(found, "node pools are being taken over", view).map(Plan::of);
    };
    let listed = |node: &Object<Node>| ToleratedDrift::listed(&stored, node.meta.name());
    let is_complete = record.has_current_format(&stored)
        || view.list::<NodePool>().iter().all(|pool| covers(record, &stored, &pool.spec.attributes));
    if is_complete {
        let nodes: Vec<_> = stored.data.keys().filter_map(|name| view.get::<Node>(name)).collect();
        let remaining = entries(&nodes, |node| listed(node).among(&drift(node, view)));
        return Ok(Plan::of(ConfigMapRecord::update(&stored, &remaining, "a difference found at takeover is gone")));
    }
    let completed = entries(&view.list(), |node| {
        let mut tolerated = listed(node);
        let pool = pool_of(&node.meta).and_then(|name| view.get::<NodePool>(name));
        tolerated
            .0
            .extend(pool.iter().flat_map(|pool| PoolAttributes::formerly_withheld_taints(&pool.spec.attributes)));
        tolerated.among(&drift(node, view))
    });
    Ok(Plan::of(record.upgrade(&stored, &completed, "a pool has a taint that an earlier build did not set")))
}

fn entries(nodes: &[Arc<Object<Node>>], tolerated: impl Fn(&Object<Node>) -> ToleratedDrift) -> RecordEntries {
    nodes.iter().filter_map(|node| tolerated(node).into_entry(node)).collect()
}

fn drift(node: &Object<Node>, view: &View<'_>) -> BTreeSet<String> {
    match pool_of(&node.meta).map(|name| view.get::<NodePool>(name)) {
        None => PoolAttributes::of(node).drift(None),
        Some(Some(pool)) => PoolAttributes::of(node).drift(Some(&pool.spec.attributes)),
        Some(None) => BTreeSet::new(),
    }
}
