//! Deletes the pods that no longer tolerate their node's NoExecute taints.
//!
//! The deadline is worked out afresh from the pod and the node each time, so a longer toleration always takes effect.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{Key, Object, condition::whole_seconds, json, kind, taint::Taint, time::after};
use yurt_autonomy::node_lease;
use yurt_kubernetes::cached::{
    node::{ConditionStatus, Node},
    pod::{self, Outage, Pod},
};
use yurt_runtime::{Change, Event, Plan, Reconciler, View, Watch};

use crate::{
    flags::{Flags, TaintEviction},
    health, reasons,
};

/// From this minor version on, Kubernetes evicts in a controller of its own.
const SEPARATE_CONTROLLER_SINCE: u32 = 29;
/// From this minor version on, Jobs tell an eviction from a failure by [`reasons::DISRUPTION_TARGET`].
const DISRUPTED_SINCE: u32 = 26;

pub(crate) fn reconciler(flags: Flags) -> Reconciler {
    let is_tainted = |node: &Node| node.evicting_taints().next().is_some();
    Reconciler::new("node_lifecycle_controller_eviction", move |key, view| plan(&flags, key, view))
        .watch(node_lease::watch())
        .watch(Watch::<Node>::all().enqueues(move |delta, view, enqueue| {
            if let Some(node) = delta.new.filter(|node| is_tainted(node) && delta.changes(|node| eviction_inputs(node)))
            {
                enqueue.all(view.find(&pod::BY_NODE, &node.meta.key).iter().map(|pod| pod.meta.key.clone()));
            }
        }))
        .watch(Watch::<Pod>::all().index(&pod::BY_NODE).enqueues(move |delta, view, enqueue| {
            let is_exposed =
                |pod: &Pod| pod.node().and_then(|node| view.get::<Node>(node)).is_some_and(|node| is_tainted(&node));
            enqueue.all(delta.new.filter(|pod| is_exposed(pod)).map(|pod| pod.meta.key.clone()));
        }))
}

/// The parts of a node on which an eviction depends.
fn eviction_inputs(node: &Node) -> (Option<ConditionStatus>, Vec<&Taint>) {
    (health::readiness(node), node.evicting_taints().collect())
}

fn plan(flags: &Flags, key: &Key, view: &View<'_>) -> Result<Plan> {
    let (mut plan, now) = (Plan::new(), view.now());
    let Some(pod) = view.get::<Pod>(key).filter(|pod| !pod.meta.terminating) else { return Ok(plan) };
    let Some(node) = pod.node().and_then(|node| view.get::<Node>(node)) else { return Ok(plan) };
    let version = view.server_minor_version();
    match (flags.taint_eviction, version) {
        (TaintEviction::Auto, Some(SEPARATE_CONTROLLER_SINCE..)) => return Ok(plan),
        (TaintEviction::Auto, None) => {
            let message =
                "The API server does not tell its version, so nothing is evicted; set --taint-eviction to on or off";
            plan.warn(&node, reasons::EVICTION_UNDECIDED, message);
            plan.requeue_at(flags.grace_from(now, view));
            return Ok(plan);
        }
        _ => {}
    }
    let deadlines = node.evicting_taints().filter_map(|taint| {
        Some((tolerated_until(&pod, &node, taint)?.max(trusted_from(flags, view, &node, taint)?), taint))
    });
    let Some((deadline, taint)) = deadlines.min_by_key(|(deadline, _)| *deadline) else { return Ok(plan) };
    if now < deadline {
        plan.requeue_at(deadline);
        return Ok(plan);
    }

    // A watch may hang without an error, and a deletion cannot be taken back.
    let fresh = view.fetch(kind::NODE, &node.meta.key)?.map(Object::<Node>::from_value).transpose()?;
    if fresh.is_none_or(|fresh| eviction_inputs(&fresh) != eviction_inputs(&node)) {
        plan.wait(reasons::WATCH_BEHIND, "the watch of nodes is behind");
        plan.requeue_at(after(now, flags.heartbeat_interval(view)));
        return Ok(plan);
    }
    let reason = format!("it no longer tolerates {} on {}", taint.key, node.meta.key);
    if version >= Some(DISRUPTED_SINCE) {
        let whole = view.fetch(kind::POD, key)?;
        plan.then_all(
            whole.map(|whole| Change::merge(&pod, mark_disrupted(whole, &reason, now), &reason).on("status")),
        );
    }
    let event = Event::normal(&pod, reasons::TAINT_MANAGER_EVICTION, format!("Deleted, because {reason}"));
    plan.then(Change::delete_if_unchanged(&pod, reason).announce(event));
    Ok(plan)
}

/// `None` if the pod tolerates the taint without limit.
fn tolerated_until(pod: &Object<Pod>, node: &Node, taint: &Taint) -> Option<Timestamp> {
    let Some(toleration) = pod.tolerations.governing(taint) else { return Some(Timestamp::MIN) };
    let length = Duration::from_secs(toleration.seconds?.try_into().unwrap_or(0));
    // `kubectl taint` sets no `timeAdded`. Stored times are rounded down, so a second is added, or a pod could be
    // evicted early.
    let stored = |time| after(time, Duration::from_secs(1));
    let tainted = taint.time_added.map_or(node.tainted_at.0, stored);
    Some(after(tainted.max(stored(pod.meta.created)).max(pod.retimed_at().unwrap_or_default()), length))
}

/// From when a taint may cause an eviction. A taint for an unready or unreachable node counts only while that outage
/// lasts, and only after a grace period in which we would have heard of its end.
fn trusted_from(flags: &Flags, view: &View<'_>, node: &Object<Node>, taint: &Taint) -> Option<Timestamp> {
    let observed_since = match health::evicts_for(taint) {
        None => return Some(Timestamp::MIN),
        ours if ours != health::outage(node) => return None,
        Some(Outage::NotReady) => node_lease::listening_since(view),
        Some(Outage::Unreachable) => node_lease::silent_since(view, node),
    };
    Some(flags.grace_from(observed_since.unwrap_or(view.now()), view))
}

/// A merge patch; empty if the pod is marked already.
fn mark_disrupted(pod: &Value, reason: &str, now: Timestamp) -> Value {
    let (marks, mut conditions): (Vec<_>, Vec<_>) = json::items(&pod["status"]["conditions"])
        .iter()
        .cloned()
        .partition(|condition| condition["type"] == reasons::DISRUPTION_TARGET.name);
    if marks.iter().any(|mark| mark["status"] == "True") {
        return json!({});
    }
    conditions.push(json!({
        "type": reasons::DISRUPTION_TARGET,
        "status": "True",
        "reason": reasons::DELETION_BY_TAINT_MANAGER,
        "message": format!("Evicted, because {reason}"),
        "lastTransitionTime": whole_seconds(now),
    }));
    json!({"status": {"conditions": conditions}})
}
