//! Takes the pods of a lost node out of service, unless autonomy keeps them in.
//!
//! A node that reports itself not Ready still reports its pods, and its kubelet would undo any word of ours.

use yurt_api::Key;
use yurt_autonomy::{Autonomy, EndpointRetention, node_lease};
use yurt_kubernetes::cached::{
    node::{self, Node},
    pod::{self, Pod},
};
use yurt_runtime::{Change, Event, Plan, Reconciler, View, Watch};

use crate::{flags::Flags, health, patch, reasons};

pub(crate) fn reconciler(flags: Flags) -> Reconciler {
    Reconciler::new("node_lifecycle_controller_pods", move |key, view| Ok(plan(&flags, key, view)))
        .watch(node_lease::watch())
        .watch(yurt_autonomy::watch_sites())
        .watch(Watch::<Node>::all().index(&node::BY_POOL).enqueues(|delta, _, enqueue| {
            if delta.changes(|node| (health::is_lost(node), yurt_autonomy::inputs(node))) {
                enqueue.all(delta.new.filter(|node| health::is_lost(node)).map(|node| node.meta.key.clone()));
            }
        }))
        .watch(Watch::<Pod>::all().index(&pod::BY_NODE).enqueues(|delta, view, enqueue| {
            let host = delta.new.filter(|pod| pod.is_ready()).and_then(|pod| view.get::<Node>(pod.node()?));
            enqueue.all(host.filter(|node| health::is_lost(node)).map(|node| node.meta.key.clone()));
        }))
}

fn plan(flags: &Flags, key: &Key, view: &View<'_>) -> Plan {
    let (mut plan, now) = (Plan::new(), view.now());
    let Some(node) = view.get::<Node>(key).filter(|node| health::is_lost(node)) else { return plan };
    let mut serving = view.find(&pod::BY_NODE, key);
    serving.retain(|pod| pod.is_ready());
    if serving.is_empty() {
        return plan;
    }
    // A returning kubelet may report its pods before its node, so the silence must still be going on.
    let silent_for_long = flags.grace_from(node_lease::silent_since(view, &node).unwrap_or(now), view);
    serving.retain(|pod| {
        let due = match Autonomy::of_pod(pod, &node, view).endpoint_retention(&node, now) {
            EndpointRetention::Kept => return false,
            EndpointRetention::KeptUntil(end) => end.max(silent_for_long),
            EndpointRetention::Withdrawn => silent_for_long,
        };
        if now < due {
            plan.requeue_at(due);
        }
        due <= now
    });
    plan.then_all(serving.iter().filter_map(|pod| {
        let operations = patch::set_condition(pod.ready?.position.into(), "False", None, now);
        let event = Event::warning(pod, reasons::NODE_NOT_READY, format!("Its node {key} has stopped reporting"));
        Some(Change::json_patch(pod, operations, "its node is lost").on("status").announce(event))
    }));
    plan
}
