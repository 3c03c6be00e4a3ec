//! Finds the nodes that have fallen silent. Each node has its own deadline; a heartbeat moves it and enqueues nothing.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{Key, Object, condition::whole_seconds, time::after};
use yurt_autonomy::node_lease;
use yurt_kubernetes::cached::node::{ConditionStatus, Node};
use yurt_runtime::{Change, Event, Plan, Reconciler, View, Watch};

use crate::{flags::Flags, health, patch, reasons};

/// The conditions that only a kubelet can know.
const REPORTED: [&str; 4] = ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure"];

pub(crate) fn reconciler(flags: Flags) -> Reconciler {
    Reconciler::new("node_lifecycle_controller", move |key, view| plan(&flags, key, view))
        .watch(node_lease::watch())
        .watch(Watch::<Node>::all().enqueues(|delta, _, enqueue| {
            if delta.changes(|node| health::readiness(node)) {
                enqueue.all(delta.both().map(|node| node.meta.key.clone()));
            }
        }))
}

fn plan(flags: &Flags, key: &Key, view: &View<'_>) -> Result<Plan> {
    let mut plan = Plan::new();
    let Some(node) = view.get::<Node>(key).filter(|node| !health::is_lost(node)) else { return Ok(plan) };
    let grace = match health::readiness(&node) {
        Some(_) => flags.grace(view),
        None => flags.node_startup_grace_period,
    };
    let Some(silent_since) = node_lease::silent_since(view, &node) else {
        plan.wait(reasons::WATCH_BEHIND, "heartbeats cannot reach us while the API server is away");
        plan.requeue_at(after(view.now(), grace));
        return Ok(plan);
    };
    let deadline = after(silent_since, grace);
    if view.now() < deadline {
        plan.requeue_at(deadline);
    } else if node_lease::has_unseen_renewal(view, key.name())? {
        plan.wait(reasons::WATCH_BEHIND, "the watch of Leases is behind");
        plan.requeue_at(after(view.now(), flags.heartbeat_interval(view)));
    } else {
        // A status report that we have not seen yet makes the server refuse this.
        let reason = format!("it has been silent for {grace:?}");
        let mut change = Change::json_patch(&node, mark_unknown(&node, view.now()), reason).on("status");
        if node.is_ready() {
            change = change.announce(Event::normal(
                &node,
                reasons::NODE_NOT_READY,
                format!("No heartbeat from {key} for {grace:?}"),
            ));
        }
        plan.then(change);
    }
    Ok(plan)
}

fn mark_unknown(node: &Object<Node>, now: Timestamp) -> Vec<Value> {
    let conditions = &node.status.conditions;
    let mut operations = Vec::new();
    if conditions.is_empty() {
        operations.push(json!({"op": "add", "path": "/status/conditions", "value": []}));
    }
    for name in REPORTED {
        match conditions.iter().enumerate().find(|(_, condition)| condition.name == name) {
            Some((_, condition)) if condition.status == ConditionStatus::Unknown => {}
            Some((position, _)) => {
                let cause = (reasons::NODE_STATUS_UNKNOWN, "Kubelet stopped posting node status.");
                operations.extend(patch::set_condition(position, "Unknown", Some(cause), now));
            }
            None => operations.push(json!({"op": "add", "path": "/status/conditions/-", "value": {
                "type": name,
                "status": "Unknown",
                "reason": reasons::NODE_STATUS_NEVER_UPDATED,
                "message": "Kubelet never posted node status.",
                "lastHeartbeatTime": node.meta.created,
                "lastTransitionTime": whole_seconds(now),
            }})),
        }
    }
    operations
}
