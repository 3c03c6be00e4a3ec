//! A pool's status: its members and how many are ready.

use std::time::Duration;

use yurt_api::{
    Key,
    condition::{self, Condition, Readiness},
    nodepool::NodePool,
};
use yurt_kubernetes::cached::node::{BY_POOL, Node, pool_of};
use yurt_runtime::{Gauge, GaugeSample, Plan, Reconciler, View, Watch};

use crate::{attributes::rules, reasons};

/// Every yurthub of the pool is sent each new status, so changes are gathered for this long before a write.
pub(crate) const COALESCE_PERIOD: Duration = Duration::from_millis(250);

pub(crate) const NODES: Gauge = Gauge {
    name: "yurt_manager_pool_nodes",
    help: "The nodes of each pool, by readiness.",
    labels: &["pool", "ready"],
    measure: |view| {
        let samples = view.list::<NodePool>().into_iter().flat_map(|pool| {
            let members = view.find(&BY_POOL, pool.meta.name());
            let ready = members.iter().filter(|node| node.is_ready()).count();
            [("true", ready), ("false", members.len() - ready)]
                .map(|(state, count)| GaugeSample::new(&[pool.meta.name(), state], count))
        });
        samples.collect()
    },
};

pub(crate) fn reconciler() -> Reconciler {
    Reconciler::new("nodepool-controller", |key, view| Ok(plan(key, view)))
        .watch(Watch::<NodePool>::all().enqueues_itself())
        .watch(Watch::<Node>::all().index(&BY_POOL).enqueues(|delta, _, enqueue| {
            if delta.changes(|node| (pool_of(&node.meta), node.is_ready())) {
                enqueue.all(delta.both().filter_map(|node| pool_of(&node.meta)).map(Key::cluster));
            }
        }))
        .coalesce(COALESCE_PERIOD)
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let Some(pool) = view.get::<NodePool>(key) else { return plan };
    let members = view.find(&BY_POOL, key);
    let ready = members.iter().filter(|node| node.is_ready()).count();

    let mut status = pool.status.clone();
    status.nodes = members.iter().map(|node| node.meta.name().to_owned()).collect();
    status.ready_node_num = ready.try_into().ok();
    status.unready_node_num = (members.len() - ready).try_into().ok();
    status.observed_generation = Some(pool.meta.generation);
    let nodes = match (members.len(), ready) {
        (0, _) => reasons::NO_NODES,
        (_, 0) => reasons::NO_NODE_READY,
        (all, ready) if ready < all => reasons::SOME_NODES_NOT_READY,
        _ => reasons::ALL_NODES_READY,
    };
    let nodes_ready = Condition::new(reasons::NODES_READY, nodes == reasons::ALL_NODES_READY, nodes, "");
    condition::set(&mut status.conditions, nodes_ready, view.now());
    let validity = match rules::malformed(&pool.spec.attributes).first() {
        Some(error) => {
            Condition::new(reasons::ATTRIBUTES_VALID, false, reasons::INVALID, format!("{error}. No node is updated."))
        }
        None => Condition::new(reasons::ATTRIBUTES_VALID, true, reasons::VALID, ""),
    };
    // A pool is declared before its nodes join, and a dark site must not hold up a pipeline. So nodes do not count.
    let readiness =
        if validity.holds() { Readiness::Ready } else { Readiness::stalled(reasons::INVALID_SPEC, &validity.message) };
    condition::set(&mut status.conditions, validity, view.now());
    condition::set_readiness(&mut status.conditions, &readiness, view.now());
    plan.set_status(&pool, &pool.status, &status);

    for departed in pool.status.nodes.iter().filter(|name| status.nodes.binary_search(name).is_err()) {
        if let Some(node) = view.get::<Node>(departed)
            && let Some(other) = pool_of(&node.meta).filter(|other| *other != key.name())
        {
            plan.warn(
                &node,
                reasons::NODE_POOL_CHANGED,
                format!("The node went straight from pool {key} to pool {other}."),
            );
        }
    }
    plan
}
