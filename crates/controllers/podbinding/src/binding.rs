//! Brings the tolerations of a node's pods in line with its autonomy. The key is the node.

use serde_json::json;
use yurt_api::{
    Key, Object,
    keys::{AUTONOMY_DURATION, RELEASED},
    nodepool::NodePool,
};
use yurt_autonomy::{Autonomy, AutonomyDuration};
use yurt_kubernetes::cached::{
    node::{self, Node},
    pod::{self, Pod},
};
use yurt_runtime::{Change, Plan, Reconciler, View, Watch};

use crate::{reasons, site, tolerations::TolerationEdit};

pub(crate) fn reconciler() -> Reconciler {
    let nodes = Watch::<Node>::all().index(&node::BY_POOL).enqueues(|delta, _, enqueue| {
        if delta.changes(|node| (yurt_autonomy::inputs(node), node.meta.annotations.get(RELEASED))) {
            enqueue.all(delta.new.map(|node| node.meta.key.clone()));
        }
    });
    let pods = Watch::<Pod>::all().index(&pod::BY_NODE).enqueues(|delta, _, enqueue| {
        if delta.changes(|pod| (pod.node(), pod.tied_to_node, &pod.tolerations)) {
            enqueue.all(delta.new.and_then(|pod| pod.node()).map(Key::cluster));
        }
    });
    Reconciler::new("podbinding", |key, view| Ok(plan(key, view)))
        .watch(nodes)
        .watch(pods)
        .watch(yurt_autonomy::watch_sites())
}

/// Whether eviction could take it from its node, and has not begun to.
pub(crate) fn is_evictable(pod: &Object<Pod>) -> bool {
    !pod.tied_to_node && !pod.meta.terminating
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let Some(node) = view.get::<Node>(key) else { return plan };
    if let Err(cause) = yurt_autonomy::own_duration(&node.meta) {
        plan.warn(&node, reasons::INVALID_AUTONOMY, format!("annotation {AUTONOMY_DURATION} is ignored: {cause}"));
    }
    let autonomy = Autonomy::of(&node, view);
    let reason = match autonomy.duration() {
        _ if autonomy.held_by_site => format!("node {key} belongs to an autonomous site"),
        Some(AutonomyDuration::Unlimited) => format!("node {key} is autonomous"),
        Some(AutonomyDuration::Seconds(seconds)) => format!("node {key} is autonomous for {seconds}s"),
        None => format!("node {key} is no longer autonomous"),
    };
    let mut changes = Vec::from_iter(forget_release(&node, view));
    changes.extend(view.find(&pod::BY_NODE, key).iter().filter_map(|pod| retime(pod, autonomy, &reason, &mut plan)));
    plan.then_all(changes);
    plan
}

/// The write that gives a pod the tolerations of `autonomy`, if it needs one. `plan` gets the warnings.
pub(crate) fn retime(pod: &Object<Pod>, autonomy: Autonomy, reason: &str, plan: &mut Plan) -> Option<Change> {
    let edit = is_evictable(pod).then(|| TolerationEdit::new(&pod.tolerations, autonomy))?;
    for annotation in &edit.unreadable {
        let message = format!("annotation {annotation} must be whole seconds for the toleration to be restored");
        plan.warn(pod, reasons::INVALID_ORIGINAL_TOLERATION, message);
    }
    edit.into_patch().map(|patch| Change::merge(pod, patch, reason))
}

fn forget_release(node: &Object<Node>, view: &View<'_>) -> Option<Change> {
    node.meta.annotations.get(RELEASED)?;
    let pool = node::pool_of(&node.meta).and_then(|pool| view.get::<NodePool>(pool));
    let applies = yurt_autonomy::is_released(node) && pool.is_some_and(|pool| yurt_autonomy::is_site(&pool.meta));
    (!applies).then(|| {
        site::set_released(node, &json!(null), "its Ready condition has changed, or it is no longer part of a site")
    })
}
