//! When a live site gives up a silent node.
//!
//! Ready conditions lag: the rest of the site may have fallen silent too and not be marked yet, and a cache that has
//! lost the API server shows them Ready for ever. So a release also needs heartbeats that we saw ourselves.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use yurt_api::{Object, time::after};
use yurt_records::{autonomy, lease, node::Node};
use yurt_runtime::{Change, Event, Plan, View};

use super::{census::Census, mark};

/// Stored times are rounded down to this.
const PRECISION: Duration = Duration::from_secs(1);

/// The releases that are due. `plan` learns what the others wait for.
pub(super) fn dead_nodes(
    census: &Census,
    live_since: Timestamp,
    grace: Duration,
    view: &View<'_>,
    plan: &mut Plan,
) -> Vec<Change> {
    let now = view.now();
    // Nothing wakes a plan for a heartbeat or a watch that is back, so evidence is polled for.
    let soon = after(now, (grace / 4).max(PRECISION));
    let heartbeats = census.alive.iter().map(|node| last_heard(node, view));
    let recent: Vec<Timestamp> = heartbeats.filter(|heard| after(*heard, grace) > now).collect();

    let mut releases = Vec::new();
    for node in census.held() {
        let (name, silent_since) = (node.meta.name(), autonomy::ready_changed(node));
        let Some(listening_since) = lease::listening_since(view) else {
            plan.wait("no node is released while the API server is out of reach");
            plan.look_again_at(soon);
            break;
        };
        let start = after(silent_since.max(live_since), PRECISION).max(listening_since);
        let due = after(start.max(last_heard(node, view)), grace);
        // Only from the second half of the wait: earlier ones may be a site's last, or old ones that a watch replayed.
        let witnesses = recent.iter().filter(|heard| **heard > after(start, grace / 2)).count();
        if due > now {
            plan.wait(format!("node {name} is silent and has until {due:.0} to report"));
            plan.look_again_at(due);
        } else if census.is_quorum(witnesses) {
            let reason = "it stayed silent while its site was live";
            let event = Event::warning(node, "ReleasedBySite", format!("its pods may be evicted, because {reason}"));
            releases.push(mark(node, &json!(silent_since), reason).announce(event));
        } else {
            plan.wait(format!("node {name} is held until enough of its site is heard from"));
            plan.look_again_at(soon);
        }
    }
    releases
}

fn last_heard(node: &Object<Node>, view: &View<'_>) -> Timestamp {
    let renewed = lease::of_node(view, node.meta.name()).map(|lease| lease.heard_at);
    renewed.unwrap_or_default().max(node.heard_at.0)
}
