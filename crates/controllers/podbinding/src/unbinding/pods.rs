//! Gives the pods of a node their own tolerations back. The key is the node.

use std::time::Duration;

use yurt_api::{Key, Object, time::after};
use yurt_autonomy::Autonomy;
use yurt_kubernetes::cached::{
    node::Node,
    pod::{self, Outage, Pod},
};
use yurt_runtime::{Change, ManagerSettings, Plan, Reconciler, View, Watch};

use super::REASON;
use crate::{binding::retime, lease, reasons};

pub(super) fn reconciler(settings: ManagerSettings) -> Reconciler {
    let nodes = Watch::<Node>::all().enqueues(|delta, _, enqueue| {
        if delta.changes(|node| obstacle(node)) {
            enqueue.all(delta.new.map(|node| node.meta.key.clone()));
        }
    });
    let pods = Watch::<Pod>::all().index(&pod::BY_NODE).enqueues(|delta, _, enqueue| {
        if delta.changes(|pod| (pod.node(), &pod.tolerations)) {
            let held = delta.new.filter(|pod| Outage::BOTH.iter().any(|it| pod.tolerations.saved(*it).is_some()));
            enqueue.all(held.and_then(|pod| pod.node()).map(Key::cluster));
        }
    });
    let managers = lease::watch(|view, enqueue| enqueue.all(view.list::<Node>().iter().map(|it| it.meta.key.clone())));
    Reconciler::new("pod-unbinding", move |key, view| Ok(plan(&settings, key, view)))
        .watch(nodes)
        .watch(pods)
        .watch(managers)
}

fn plan(settings: &ManagerSettings, key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let Some(node) = view.get::<Node>(key) else { return plan };
    let (mut changes, mut held_anew) = (Vec::new(), Vec::new());
    for pod in view.find(&pod::BY_NODE, key) {
        let list = if was_just_retimed(&pod, view) { &mut held_anew } else { &mut changes };
        list.extend(retime(&pod, Autonomy::default(), REASON, &mut plan));
    }
    if changes.is_empty() && held_anew.is_empty() {
        return plan;
    }
    if let Some(waiting) = lease::wait_for_other(settings, view) {
        return waiting;
    }
    if !held_anew.is_empty() {
        plan.wait(
            reasons::BOUND_BY_OTHER_MANAGER,
            format!("another manager has held {}, so its holds on node {key} stay", names(&held_anew)),
        );
    } else if let Some(obstacle) = obstacle(&node) {
        plan.warn(
            &node,
            reasons::PODS_STAY_HELD,
            format!("these pods stay held while it {obstacle}: {}", names(&changes)),
        );
    } else {
        plan.then_all(changes);
    }
    plan
}

/// Why restoring the tolerations now could evict pods that are running well. A node keeps its taint for a moment after
/// its outage has ended.
fn obstacle(node: &Node) -> Option<&'static str> {
    let has_taint = |outage: Outage| node.evicting_taints().any(|taint| outage.taint().competes_with(taint));
    if yurt_autonomy::silent_since(node).is_some() {
        Some("is silent")
    } else if has_taint(Outage::Unreachable) || (node.is_ready() && has_taint(Outage::NotReady)) {
        Some("has the taint of an outage that is over")
    } else {
        None
    }
}

/// Whether its tolerations have changed since this process took the lead. The pod's time is rounded up.
fn was_just_retimed(pod: &Object<Pod>, view: &View<'_>) -> bool {
    let times = pod.retimed_at().zip(view.watched_since::<Pod>());
    times.is_some_and(|(retimed, since)| retimed > after(since, Duration::from_secs(1)))
}

fn names(changes: &[Change]) -> String {
    changes.iter().map(|change| change.subject.key.as_str()).collect::<Vec<_>>().join(", ")
}
