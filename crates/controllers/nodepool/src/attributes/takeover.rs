//! The ledger of nodes that differed from their pools when we first ran.
//!
//! Putting back a NoExecute taint that someone removed long ago would evict pods, and a node that left its pool may
//! rely on the labels that it kept. Such differences are listed once, in a ConfigMap, and left alone while they are
//! listed. The ConfigMap's existence is the record of the takeover, so a restart is never a first sight. It
//! goes with the install, so a later takeover is one.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use anyhow::Result;
use serde_json::json;
use yurt_api::{
    Key, Object,
    json::merge_diff,
    kind::CONFIG_MAP,
    nodepool::{Attributes, NodePool},
};
use yurt_kubernetes::cached::{
    config_map::ConfigMap,
    node::{Node, pool_of},
};
use yurt_runtime::{Change, Plan, View, installation};

use super::outfit::Outfit;

/// Each key is a node; each line of its value is one difference.
pub(super) const LEDGER: &str = "yurt-manager-nodepool-takeover";
/// On a ledger that was drawn up with the taints of [`Outfit::once_withheld`] in view.
const COVERS_ALL_TAINTS: &str = "fleet.yurtmanager.io/covers-all-taints";

/// Whether the ledger knows every difference from `pool` that is older than this build.
pub(super) fn covers(ledger: &Object<ConfigMap>, pool: &Attributes) -> bool {
    is_complete(ledger) || Outfit::once_withheld(pool).is_empty()
}

pub(super) fn is_complete(ledger: &Object<ConfigMap>) -> bool {
    ledger.meta.annotations.contains(COVERS_ALL_TAINTS)
}

/// The differences on one node that are to be left alone.
#[derive(Default)]
pub(super) struct Excuses(BTreeSet<String>);

impl Excuses {
    pub(super) fn listed(ledger: &ConfigMap, node: &str) -> Self {
        Self(ledger.data.get(node).into_iter().flat_map(|text| text.lines()).map(|line| line.trim().into()).collect())
    }

    /// Those that still apply.
    pub(super) fn among(self, strays: &BTreeSet<String>) -> Self {
        Self(&self.0 & strays)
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
}

impl fmt::Display for Excuses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.join(", "))
    }
}

/// Writes the ledger if there is none, and afterwards only strikes out what no longer applies. That of an earlier build
/// is completed once, when a pool has a taint that it does not cover.
pub(super) fn plan(key: &Key, view: &View<'_>) -> Result<Plan> {
    let ledger = view.get::<ConfigMap>(key);
    let completes = ledger.as_ref().is_some_and(|ledger| {
        !is_complete(ledger) && !view.list::<NodePool>().iter().all(|pool| covers(ledger, &pool.spec.attributes))
    });
    let nodes = match ledger.as_ref().filter(|_| !completes) {
        Some(ledger) => ledger.data.keys().filter_map(|name| view.get::<Node>(name)).collect(),
        None => view.list::<Node>(),
    };
    let entry = |node: &Object<Node>| {
        let strays = strays(node, view);
        let excuses = match &ledger {
            Some(ledger) => {
                let mut listed = Excuses::listed(ledger, node.meta.name());
                let pool = pool_of(&node.meta).filter(|_| completes).and_then(|name| view.get::<NodePool>(name));
                listed.0.extend(pool.iter().flat_map(|pool| Outfit::once_withheld(&pool.spec.attributes)));
                listed.among(&strays)
            }
            None => Excuses(strays),
        };
        (!excuses.is_empty()).then(|| (node.meta.name().to_owned(), excuses.join("\n")))
    };
    let data: BTreeMap<String, String> = nodes.iter().filter_map(|node| entry(node)).collect();
    let annotations = json!({COVERS_ALL_TAINTS: "true"});
    Ok(Plan::of(if let Some(ledger) = ledger.as_ref().filter(|_| completes) {
        let wanted = json!({"metadata": {"annotations": annotations}, "data": data});
        let patch = merge_diff(&json!({"data": ledger.data}), &wanted);
        Change::merge(ledger, patch, "a pool has a taint that an earlier build did not set")
    } else if let Some(ledger) = &ledger {
        let patch = merge_diff(&json!({"data": ledger.data}), &json!({"data": data}));
        Change::merge(ledger, patch, "a difference found at takeover is gone")
    } else {
        let mut metadata = json!({"namespace": key.namespace(), "name": key.name(), "annotations": annotations});
        metadata["ownerReferences"] = json!(installation::owners(view)?);
        let ledger = json!({"metadata": metadata, "data": data});
        Change::create_by_name(CONFIG_MAP, ledger, "node pools are being taken over")
    }))
}

fn strays(node: &Object<Node>, view: &View<'_>) -> BTreeSet<String> {
    match pool_of(&node.meta).map(|name| view.get::<NodePool>(name)) {
        None => Outfit::of(node).strays(None),
        Some(Some(pool)) => Outfit::of(node).strays(Some(&pool.spec.attributes)),
        Some(None) => BTreeSet::new(),
    }
}
