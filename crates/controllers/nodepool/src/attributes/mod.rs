//! Gives each node its pool's labels, annotations and taints, and takes back only those.

mod pool_attributes;
pub(crate) mod rules;
mod takeover;

use std::time::Duration;

use serde_json::Value;
use yurt_api::{
    Key, Meta, Object,
    keys::{DISPLACED_ATTRIBUTES, POOL_ATTRIBUTES},
    kind::NODE,
    nodepool::{Attributes, NodePool},
};
use yurt_kubernetes::cached::node::{BY_POOL, Node, pool_of};
use yurt_runtime::{Change, Declaration, Event, Grant, Plan, Reconciler, Verb, View, Watch, status_rows::Explains};
use yurt_takeover::ConfigMapRecord;

use self::{pool_attributes::PoolAttributes, takeover::ToleratedDrift};
use crate::reasons;

pub(crate) fn declare(declaration: Declaration, namespace: &str) -> Declaration {
    let record = takeover::record(namespace);
    let declaration = declaration.reconciler(node_reconciler(&record)).reconciler(takeover_reconciler(&record));
    record.grant(declaration.may(Grant::new(&[Verb::Patch], NODE)))
}

/// The key is the node.
fn node_reconciler(record: &ConfigMapRecord) -> Reconciler {
    let (planned, watched) = (record.clone(), record.clone());
    Reconciler::new("nodepool-attributes", move |key, view| Ok(plan(key, view, &planned)))
        .explains(Explains::Object(yurt_api::kind::NODE))
        .watch(Watch::<Node>::all().index(&BY_POOL).enqueues(|delta, _, enqueue| {
            if delta.changes(|node| (&node.meta.labels, &node.meta.annotations, &node.spec.taints)) {
                enqueue.all(delta.new.map(|node| node.meta.key.clone()));
            }
        }))
        .watch(Watch::<NodePool>::all().enqueues(|delta, view, enqueue| {
            if let Some(pool) = delta.new.filter(|_| delta.changes(|pool| &pool.spec.attributes)) {
                enqueue.all(view.find(&BY_POOL, pool.meta.name()).iter().map(|node| node.meta.key.clone()));
            }
        }))
        .watch(record.watch().enqueues(move |delta, view, enqueue| {
            let Some(new) = delta.new.filter(|new| new.meta.key == *watched.key()) else { return };
            if let Some(old) =
                delta.old.filter(|old| watched.has_current_format(old) == watched.has_current_format(new))
            {
                let edited = old.data.iter().filter(|(node, tolerated)| new.data.get(*node) != Some(tolerated));
                enqueue.all(edited.map(|(node, _)| Key::cluster(node)));
            } else {
                enqueue.all(view.list::<Node>().iter().map(|node| node.meta.key.clone()));
            }
        }))
}

/// Its only key is the record.
fn takeover_reconciler(record: &ConfigMapRecord) -> Reconciler {
    let (planned, for_nodes) = (record.clone(), record.clone());
    let (watched, for_pools) = (record.key().clone(), record.key().clone());
    Reconciler::new("nodepool-takeover", move |_, view| takeover::plan(&planned, view))
        .starts_with(record.key().clone())
        .watch(record.watch().enqueues(move |delta, _, enqueue| {
            enqueue.all(delta.both().map(|found| found.meta.key.clone()).filter(|key| *key == watched));
        }))
        .watch(Watch::<Node>::all().enqueues(move |delta, view, enqueue| {
            let stored = for_nodes.read(view);
            if stored.is_some_and(|stored| delta.both().any(|node| stored.data.contains_key(node.meta.name()))) {
                enqueue.key(for_nodes.key().clone());
            }
        }))
        .watch(Watch::<NodePool>::all().enqueues(move |delta, _, enqueue| {
            if delta.changes(|pool| &pool.spec.attributes) {
                enqueue.key(for_pools.clone());
            }
        }))
        .coalesce(Duration::from_secs(1))
}

/// The merge patch for a node that is being created, so that it is never seen without its pool's taints. `None` leaves
/// the node to the reconciler.
pub(crate) fn at_creation(node: &Object<Node>, pool: &Attributes) -> Option<Value> {
    // NodeRestriction judges the node as we return it, and refuses a kubelet most labels in these domains.
    let is_restricted = |key: &String| {
        key.split_once('/').is_some_and(|(domain, _)| domain.ends_with("kubernetes.io") || domain.ends_with("k8s.io"))
    };
    let current = PoolAttributes::of(node);
    let is_safe = rules::malformed(pool).is_empty() && !current.is_corrupt() && !pool.labels.keys().any(is_restricted);
    let patch = is_safe.then(|| current.patch(Some(pool), &ToleratedDrift::default()));
    patch.filter(|patch| patch.as_object().is_some_and(|fields| !fields.is_empty()))
}

/// Whether a node has its new value of this annotation because a pool gave it, or handed back the node's own.
pub(crate) fn is_set_by_pool(old: &Meta, new: &Meta, key: &str) -> bool {
    [new.annotations.get(POOL_ATTRIBUTES), old.annotations.get(DISPLACED_ATTRIBUTES)]
        .into_iter()
        .filter_map(|record| serde_json::from_str::<Attributes>(record?).ok())
        .any(|record| record.annotations.get(key).map(String::as_str) == new.annotations.get(key))
}

fn plan(key: &Key, view: &View<'_>, record: &ConfigMapRecord) -> Plan {
    let (mut plan, record_key) = (Plan::new(), record.key());
    let Some(node) = view.get::<Node>(key) else { return plan };
    let Some(stored) = record.read(view) else {
        plan.wait(reasons::TAKEOVER_PENDING, format!("ConfigMap {record_key} does not exist yet"));
        return plan;
    };
    let pool = match pool_of(&node.meta).map(|name| (name, view.get::<NodePool>(name))) {
        None => None,
        Some((_, Some(pool))) if rules::malformed(&pool.spec.attributes).is_empty() => Some(pool),
        Some((name, _)) => {
            plan.wait(reasons::POOL_UNAVAILABLE, format!("pool {name} is missing or invalid"));
            return plan;
        }
    };

    let current = PoolAttributes::of(&node);
    let wanted = pool.as_ref().map(|pool| &pool.spec.attributes);
    if wanted.is_some_and(|wanted| !takeover::covers(record, &stored, wanted)) {
        plan.wait(reasons::TAKEOVER_PENDING, format!("ConfigMap {record_key} is not complete yet"));
        return plan;
    }
    let tolerated = ToleratedDrift::listed(&stored, key.name()).among(&current.drift(wanted));
    if !tolerated.is_empty() {
        let cure = format!("To have it put right, remove the key {key} from ConfigMap {record_key}.");
        plan.warn(&node, reasons::POOL_DRIFT_KEPT, format!("Left as it was found at takeover: {tolerated}. {cure}"));
    }
    let reason =
        pool.as_ref().map_or_else(|| "it left its pool".into(), |pool| format!("it is in pool {}", pool.meta.key));
    let mut change = Change::merge(&node, current.patch(wanted, &tolerated), reason);
    if current.is_corrupt() {
        let message =
            "The record of what the pool gave this node was not valid JSON. It was read as empty and replaced.";
        change = change.announce(Event::warning(&node, reasons::CORRUPT_POOL_RECORD, message));
    }
    plan.then(change);
    plan
}
