//! Removes the records that only pod binding would keep true.

use serde_json::Value;
use yurt_api::{Key, Object, condition, keys::RELEASED, nodepool::NodePool};
use yurt_autonomy::reasons::SITE_CONNECTED;
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::{ManagerSettings, Plan, Reconciler, View, Watch};

use super::REASON;
use crate::{lease, reasons, site};

/// The key is the node. A release stays for as long as it is true, so that pod binding finds it if it returns. One that
/// is over means nothing to any manager.
pub(super) fn releases() -> Reconciler {
    let is_over = |node: &Object<Node>| node.meta.annotations.contains(RELEASED) && !yurt_autonomy::is_released(node);
    let nodes = Watch::<Node>::all().enqueues(move |delta, _, enqueue| {
        enqueue.all(delta.new.filter(|node| is_over(node)).map(|node| node.meta.key.clone()));
    });
    let plan = move |key: &Key, view: &View<'_>| {
        let node = view.get::<Node>(key).filter(|node| is_over(node));
        let change = node.map(|node| site::set_released(&node, &Value::Null, "its Ready condition has changed"));
        Ok(change.map(Plan::of).unwrap_or_default())
    };
    Reconciler::new("site-unbinding-nodes", plan).watch(nodes)
}

/// The key is the pool.
pub(super) fn conditions(settings: ManagerSettings) -> Reconciler {
    let pools = Watch::<NodePool>::all().optional().enqueues(|delta, _, enqueue| {
        let tended = delta.new.filter(|pool| condition::find(&pool.status.conditions, SITE_CONNECTED).is_some());
        enqueue.all(tended.map(|pool| pool.meta.key.clone()));
    });
    let managers =
        lease::watch(|view, enqueue| enqueue.all(view.list::<NodePool>().iter().map(|it| it.meta.key.clone())));
    Reconciler::new("site-unbinding-pools", move |key, view| Ok(plan(&settings, key, view)))
        .watch(pools)
        .watch(managers)
}

fn plan(settings: &ManagerSettings, key: &Key, view: &View<'_>) -> Plan {
    let Some(pool) = view.get::<NodePool>(key) else { return Plan::new() };
    let Some(connected) = condition::find(&pool.status.conditions, SITE_CONNECTED) else { return Plan::new() };
    lease::wait_for_other(settings, view).unwrap_or_else(|| {
        let mut plan = Plan::new();
        if view.watched_since::<NodePool>().is_some_and(|since| connected.last_transition_time > Some(since)) {
            plan.wait(
                reasons::BOUND_BY_OTHER_MANAGER,
                format!("another manager has set {SITE_CONNECTED} on pool {key}, so it stays"),
            );
        } else {
            plan.then_all(site::remove_condition(&pool, REASON));
        }
        plan
    })
}
