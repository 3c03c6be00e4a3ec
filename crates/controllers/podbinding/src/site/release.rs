//! When a live site gives up a node that is silent, or keeps reporting that it is not Ready.
//!
//! Ready conditions lag: the rest of the site may have fallen silent too and not be marked yet, and a cache that has
//! lost the API server shows them Ready for ever. So a release also needs heartbeats that we saw ourselves.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use yurt_api::{Object, time::after};
use yurt_autonomy::node_lease;
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::{Change, Event, Plan, View};

use super::{nodes::SiteNodes, set_released};
use crate::reasons;

/// Stored times are rounded down to this.
const PRECISION: Duration = Duration::from_secs(1);

/// The releases that are due. `plan` learns what the others wait for.
pub(super) fn dead_nodes(
    nodes: &SiteNodes,
    live_since: Timestamp,
    grace: Duration,
    view: &View<'_>,
    plan: &mut Plan,
) -> Vec<Change> {
    let now = view.now();
    // Nothing enqueues a plan for a heartbeat or a watch that is back, so evidence is polled for.
    let soon = after(now, (grace / 4).max(PRECISION));
    let heartbeats = nodes.alive.iter().map(|node| last_heard(node, view));
    let recent: Vec<Timestamp> = heartbeats.filter(|heard| after(*heard, grace) > now).collect();

    let mut releases = Vec::new();
    for node in nodes.held().chain(nodes.faulty().filter(|node| !yurt_autonomy::is_released(node))) {
        let (name, is_faulty) = (node.meta.name(), yurt_autonomy::reports_fault(node));
        let Some(listening_since) = node_lease::listening_since(view) else {
            plan.wait(reasons::HELD_BY_SITE, "no node is released while the API server is out of reach");
            plan.requeue_at(soon);
            break;
        };
        let since = if is_faulty { node.transitioned_at.0 } else { yurt_autonomy::ready_changed(node) };
        let start = after(since.max(live_since), PRECISION).max(listening_since);
        let due = after(if is_faulty { start } else { start.max(last_heard(node, view)) }, grace);
        // Only heartbeats from the second half of the wait count. Earlier ones may be the site's last before its link
        // failed, or old ones that a watch replayed.
        let witnesses = recent.iter().filter(|heard| **heard > after(start, grace / 2)).count();
        if due > now {
            let (state, cure) = if is_faulty { ("not Ready", "recover") } else { ("silent", "report") };
            plan.object_waits(
                node,
                reasons::HELD_BY_SITE,
                format!("node {name} is {state} and has until {due:.0} to {cure}"),
            );
            plan.requeue_at(due);
        } else if is_faulty && !still_reports(node, due, grace, view) {
            plan.object_waits(
                node,
                reasons::HELD_BY_SITE,
                format!("node {name} is held until it reports again, or is found silent"),
            );
            plan.requeue_at(soon);
        } else if nodes.is_quorum(witnesses) {
            let reason = if is_faulty {
                "it kept reporting that it is not Ready while its site was live"
            } else {
                "it stayed silent while its site was live"
            };
            let event =
                Event::warning(node, reasons::RELEASED_BY_SITE, format!("its pods may be evicted, because {reason}"));
            releases.push(set_released(node, &json!(yurt_autonomy::ready_changed(node)), reason).announce(event));
        } else {
            plan.object_waits(
                node,
                reasons::HELD_BY_SITE,
                format!("node {name} is held until enough of its site is heard from"),
            );
            plan.requeue_at(soon);
        }
    }
    releases
}

/// A fault counts only if the node itself has been heard since its time ran out, and lately. Otherwise it may have
/// recovered behind a link that has failed meanwhile.
fn still_reports(node: &Object<Node>, due: Timestamp, grace: Duration, view: &View<'_>) -> bool {
    let own_lease = node_lease::of_node(view, node.meta.name()).filter(|lease| !lease.is_delegated());
    let heard = own_lease.map(|lease| lease.heard_at).unwrap_or_default().max(node.heard_at.0);
    heard >= due && after(heard, grace / 2) > view.now()
}

fn last_heard(node: &Object<Node>, view: &View<'_>) -> Timestamp {
    let renewed = node_lease::of_node(view, node.meta.name()).map(|lease| lease.heard_at);
    renewed.unwrap_or_default().max(node.heard_at.0)
}
