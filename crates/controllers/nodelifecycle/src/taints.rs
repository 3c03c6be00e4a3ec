//! Keeps the taints and labels that follow at once from a node's own state. Adding a NoExecute taint is `zones`' job.

use jiff::Timestamp;
use serde_json::{Map, json};
use yurt_api::{
    Object,
    condition::whole_seconds,
    taint::{NO_SCHEDULE, Taint},
};
use yurt_kubernetes::cached::{
    node::{ConditionStatus, Node},
    pod::Outage,
};
use yurt_runtime::{Change, Plan, Reconciler, Watch};

use crate::{health, patch};

/// Each taint, and the condition and status that call for it.
const BY_CONDITION: [(&str, &str, ConditionStatus); 6] = [
    ("node.kubernetes.io/not-ready", "Ready", ConditionStatus::False),
    ("node.kubernetes.io/unreachable", "Ready", ConditionStatus::Unknown),
    ("node.kubernetes.io/memory-pressure", "MemoryPressure", ConditionStatus::True),
    ("node.kubernetes.io/disk-pressure", "DiskPressure", ConditionStatus::True),
    ("node.kubernetes.io/pid-pressure", "PIDPressure", ConditionStatus::True),
    ("node.kubernetes.io/network-unavailable", "NetworkUnavailable", ConditionStatus::True),
];
const CORDONED: &str = "node.kubernetes.io/unschedulable";

/// Each label, and the older name that selectors may still use.
const OLDER_LABELS: [(&str, &str); 2] =
    [("kubernetes.io/os", "beta.kubernetes.io/os"), ("kubernetes.io/arch", "beta.kubernetes.io/arch")];

pub(crate) fn reconciler() -> Reconciler {
    Reconciler::new("node_lifecycle_controller_taints", |key, view| {
        let mut plan = Plan::new();
        if let Some(node) = view.get::<Node>(key) {
            plan.then(retaint(&node, view.now()));
            plan.then(relabel(&node));
        }
        Ok(plan)
    })
    .watch(Watch::<Node>::all().enqueues_itself())
}

fn retaint(node: &Object<Node>, now: Timestamp) -> Change {
    let (mut unwanted, mut added) = (Vec::new(), Vec::new());
    let mut require = |taint: Taint, wanted: bool| {
        let present = node.spec.taints.iter().any(|existing| existing.competes_with(&taint));
        match (present, wanted) {
            (true, false) => unwanted.push(taint),
            (false, true) => added.push(taint),
            _ => {}
        }
    };
    let no_schedule = |key: &str| Taint {
        key: key.into(),
        effect: NO_SCHEDULE.into(),
        time_added: Some(whole_seconds(now)),
        ..Taint::default()
    };

    // The API server taints a new node as not ready. That stays until the node has said otherwise.
    let has_reported = health::readiness(node).is_some();
    for (key, name, status) in BY_CONDITION.into_iter().filter(|(_, name, _)| has_reported || *name != "Ready") {
        require(no_schedule(key), node.condition(name).is_some_and(|condition| condition.status == status));
    }
    require(no_schedule(CORDONED), node.spec.unschedulable);
    if let Some(evicting) = health::outage_taint(node).filter(|_| has_reported) {
        // One takes over from the other with its time, so a node that flaps between the two is still drained.
        for outage in Outage::BOTH {
            require(Taint { time_added: evicting.time_added, ..outage.taint() }, health::outage(node) == Some(outage));
        }
    }
    let is_unwanted = |taint: &Taint| unwanted.iter().any(|unwanted| unwanted.competes_with(taint));
    patch::retaint(node, is_unwanted, added, "its taints do not match its conditions")
}

fn relabel(node: &Object<Node>) -> Change {
    let labels = &node.meta.labels;
    let copies = OLDER_LABELS.into_iter().filter_map(|(current, older)| {
        let value = labels.get(current).filter(|value| labels.get(older) != Some(value))?;
        Some((older.to_owned(), value.into()))
    });
    let copies: Map<_, _> = copies.collect();
    let patch = if copies.is_empty() { json!({}) } else { json!({"metadata": {"labels": copies}}) };
    Change::merge(node, patch, "older selectors need its system and architecture under their beta names")
}
