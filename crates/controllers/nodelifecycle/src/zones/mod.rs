//! Gives failed nodes their NoExecute taint, no faster than their zone's health allows: when many nodes fail together,
//! the network is a likelier fault than the nodes.

mod counts;
mod rate_limit;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use yurt_api::{
    Index, Key, Object,
    condition::whole_seconds,
    taint::{NO_SCHEDULE, Taint},
    time::after,
};
use yurt_autonomy::ready_changed;
use yurt_kubernetes::cached::{node::Node, pod::Outage};
use yurt_runtime::{Change, Event, Plan, Reconciler, View, Watch};

pub(crate) use self::counts::GAUGES;
use self::{
    counts::{Zone, ZoneCounts},
    rate_limit::TaintRateLimit,
};
use crate::{flags::Flags, health, patch, reasons};

/// The only key. All zones are planned together, because none is drained while all of them are down.
const ALL_ZONES: &str = "zones";

/// The nodes that are not Ready, under [`ALL_ZONES`].
static UNREADY: Index<Node> = Index::new(|node| if node.is_ready() { Vec::new() } else { vec![ALL_ZONES.into()] });

pub(crate) fn reconciler(flags: Flags) -> Reconciler {
    Reconciler::new("node_lifecycle_controller_zones", move |_, view| Ok(plan(&flags, view))).watch(
        Watch::<Node>::all().index(&UNREADY).enqueues(|delta, _, enqueue| {
            let moved = delta.changes(|node| (Zone::of(&node.meta), counts::is_counted(&node.meta)));
            if moved || delta.changes(|node| (node.is_ready(), UntaintedOutage::of(node), health::outage_taint(node))) {
                enqueue.key(Key::cluster(ALL_ZONES));
            }
        }),
    )
}

/// An outage that still lacks its NoExecute taint.
#[derive(Clone, Copy, PartialEq)]
struct UntaintedOutage {
    outage: Outage,
    /// When it got the NoSchedule taint. That is by our clock, which a condition's time may not be.
    since: Timestamp,
}

impl UntaintedOutage {
    fn of(node: &Object<Node>) -> Option<Self> {
        let outage = health::outage(node).filter(|_| health::outage_taint(node).is_none())?;
        let closed = node.spec.taints.iter().find(|taint| taint.is(&outage.taint().key, NO_SCHEDULE))?;
        Some(Self { outage, since: closed.time_added.unwrap_or(node.meta.created) })
    }

    /// When the node may get its taint. Nodes that are cut off together are found silent up to one heartbeat apart, so
    /// the first waits until the zone's counts include them all. A node that was down together with the whole cluster
    /// gets a grace period to come back.
    fn due(self, flags: &Flags, cluster_up_since: Option<Timestamp>, view: &View<'_>) -> Timestamp {
        // Times are stored rounded down to the second.
        let counted = after(after(self.since, flags.heartbeat_interval(view)), Duration::from_secs(1));
        cluster_up_since.filter(|up| self.since <= *up).map_or(counted, |up| counted.max(flags.grace_from(up, view)))
    }
}

type UnreadyNodes = Vec<Arc<Object<Node>>>;

fn plan(flags: &Flags, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let unready = view.find(&UNREADY, ALL_ZONES);
    if unready.is_empty() {
        return plan;
    }
    let nodes = view.list::<Node>();
    let zone_counts = counts::by_zone(&nodes);
    if !zone_counts.is_empty() && zone_counts.values().all(|count| count.unready == count.nodes) {
        let reason = "no node is Ready, so pods have nowhere to go";
        let is_ours = |taint: &Taint| health::evicts_for(taint).is_some();
        plan.then_all(unready.iter().map(|node| patch::retaint(node, is_ours, None, reason)));
        plan.wait(reasons::EVICTION_LIMITED, reason);
        return plan;
    }

    let witnesses = nodes.iter().filter(|node| node.is_ready() && counts::is_counted(&node.meta));
    let cluster_up_since =
        witnesses.map(|node| ready_changed(node)).min().filter(|up| *up <= flags.grace_from(view.now(), view));
    let mut by_zone = BTreeMap::<Zone<'_>, UnreadyNodes>::new();
    for node in &unready {
        by_zone.entry(Zone::of(&node.meta)).or_default().push(node.clone());
    }
    let mut changes = Vec::new();
    for (zone, members) in by_zone {
        let count = zone_counts.get(&zone).copied().unwrap_or_default();
        changes.append(&mut ZoneQueue { flags, zone, count, members, cluster_up_since }.next(view, &mut plan));
    }
    plan.then_all(changes);
    plan
}

/// The unready nodes of one zone.
struct ZoneQueue<'a> {
    flags: &'a Flags,
    zone: Zone<'a>,
    count: ZoneCounts,
    members: UnreadyNodes,
    cluster_up_since: Option<Timestamp>,
}

impl ZoneQueue<'_> {
    /// The taints that may be added now, oldest failure first. What the rest wait for goes into `plan`.
    fn next(&self, view: &View<'_>, plan: &mut Plan) -> Vec<Change> {
        let now = view.now();
        let mut line: Vec<_> =
            self.members.iter().filter_map(|node| Some((node, UntaintedOutage::of(node)?))).collect();
        if line.is_empty() {
            return Vec::new();
        }
        let (zone, ZoneCounts { nodes, unready }) = (self.zone, self.count);
        let state = format!("zone \"{zone}\" has {unready} of {nodes} nodes unready");
        let Some(limit) = TaintRateLimit::of(self.count.rate(self.flags)) else {
            plan.wait(reasons::EVICTION_LIMITED, format!("{state}; no more of them are drained"));
            return Vec::new();
        };
        let added = self.members.iter().filter_map(|node| health::outage_taint(node)?.time_added);
        let room = limit.room(added, now).unwrap_or_else(|free_at| {
            plan.wait(reasons::EVICTION_LIMITED, format!("{state}; the next is drained when the eviction rate allows"));
            plan.requeue_at(free_at);
            0
        });
        line.retain(|(_, failure)| {
            let due = failure.due(self.flags, self.cluster_up_since, view);
            if now < due {
                plan.requeue_at(due);
            }
            due <= now
        });
        // A node that cannot be written must not hold up the others.
        let was_refused = |node: &Key| view.failures().iter().any(|failure| failure.subject.key == *node);
        line.sort_by_key(|(node, failure)| (was_refused(&node.meta.key), failure.since));
        line.into_iter().take(room).map(|(node, failure)| taint(node, failure.outage, now)).collect()
    }
}

fn taint(node: &Object<Node>, outage: Outage, now: Timestamp) -> Change {
    let taint = Taint { time_added: Some(whole_seconds(now)), ..outage.taint() };
    let message = format!("Tainted {}:NoExecute; each pod stays as long as it tolerates that", taint.key);
    patch::retaint(node, |_| false, Some(taint), "it is not Ready, and its turn has come").announce(Event::normal(
        node,
        reasons::NODE_TAINTED,
        message,
    ))
}
