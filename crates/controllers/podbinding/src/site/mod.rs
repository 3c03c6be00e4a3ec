//! Site autonomy: tells a dead node from a lost link, and reports which it is. The key is the pool.
//!
//! Every node of a site is held until it is released here. So whenever the evidence is unclear, doing nothing is safe.

mod nodes;
mod release;

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{
    Key, Object,
    condition::{self, Condition},
    keys::{AUTONOMY_THRESHOLD, POOL_AUTONOMY, RELEASED},
    nodepool::NodePool,
};
use yurt_autonomy::{
    node_lease,
    reasons::{LINK_DOWN, NODES_ALIVE, SITE_CONNECTED},
};
use yurt_kubernetes::cached::{
    node::{self, Node},
    pod::{self, Pod},
};
use yurt_runtime::{Change, Event, Gauge, GaugeSample, Plan, Reconciler, View, Watch, status_rows::Explains};

use self::nodes::SiteNodes;
use crate::{binding::is_evictable, reasons};

pub(crate) const DARK: Gauge = Gauge {
    name: "yurt_manager_site_dark",
    help: "1 while too few nodes of an autonomous site are alive, else 0.",
    labels: &["pool"],
    measure: |view| sites(view).map(|(pool, nodes)| GaugeSample::new(&[pool.name()], nodes.is_dark())).collect(),
};

pub(crate) const SILENT_NODES: Gauge = Gauge {
    name: "yurt_manager_site_silent_nodes",
    help: "The silent nodes of an autonomous site, by whether their pods are held or released.",
    labels: &["pool", "state"],
    measure: |view| {
        let samples = sites(view).flat_map(|(pool, nodes)| {
            [("held", nodes.held().count()), ("released", nodes.released().count())]
                .map(|(state, count)| GaugeSample::new(&[pool.name(), state], count))
        });
        samples.collect()
    },
};

fn sites<'v>(view: &'v View<'_>) -> impl Iterator<Item = (Key, SiteNodes)> + 'v {
    let pools = view.list::<NodePool>().into_iter().filter(|pool| yurt_autonomy::is_site(&pool.meta));
    pools.map(|pool| (pool.meta.key.clone(), SiteNodes::of(&pool.meta, view)))
}

pub(crate) fn reconciler(grace: Option<Duration>) -> Reconciler {
    let pools = Watch::<NodePool>::all().enqueues(|delta, _, enqueue| {
        if delta.changes(|pool| (&pool.meta.annotations, condition::find(&pool.status.conditions, SITE_CONNECTED))) {
            enqueue.all(delta.new.map(|pool| pool.meta.key.clone()));
        }
    });
    let nodes = Watch::<Node>::all().index(&node::BY_POOL).enqueues(|delta, view, enqueue| {
        if delta.changes(|node| (node::pool_of(&node.meta), node.condition("Ready"), yurt_autonomy::is_released(node)))
        {
            let pools = delta.both().filter_map(|node| view.get::<NodePool>(node::pool_of(&node.meta)?));
            enqueue.all(pools.filter(|pool| yurt_autonomy::is_site(&pool.meta)).map(|pool| pool.meta.key.clone()));
        }
    });
    Reconciler::new("siteautonomy", move |key, view| Ok(plan(key, view, node_lease::grace_period(grace, view))))
        .explains(Explains::Object(yurt_api::nodepool::KIND))
        .explains(Explains::Group(yurt_api::kind::NODE))
        .watch(pools)
        .watch(nodes)
        .watch(node_lease::watch())
        .watch(Watch::<Pod>::all().index(&pod::BY_NODE))
}

/// Sets the node's record of its release, or removes it with null.
pub(crate) fn set_released(node: &Object<Node>, value: &Value, reason: &str) -> Change {
    Change::merge(node, json!({"metadata": {"annotations": {RELEASED: value}}}), reason)
}

fn plan(key: &Key, view: &View<'_>, grace: Duration) -> Plan {
    let mut plan = Plan::new();
    let Some(pool) = view.get::<NodePool>(key) else { return plan };
    if !yurt_autonomy::is_site(&pool.meta) {
        if pool.meta.annotations.non_empty(POOL_AUTONOMY).is_some() {
            let message = format!("annotation {POOL_AUTONOMY} is ignored: its only value is {}", yurt_autonomy::SITE);
            plan.warn(&pool, reasons::INVALID_AUTONOMY, message);
        }
        plan.then_all(remove_condition(&pool, "it is no longer an autonomous site"));
        return plan;
    }

    let nodes = SiteNodes::of(&pool.meta, view);
    if nodes::threshold(&pool.meta).is_none() {
        let message = format!("annotation {AUTONOMY_THRESHOLD} is ignored: write a whole percentage from 1% to 100%");
        plan.warn(&pool, reasons::INVALID_AUTONOMY_THRESHOLD, message);
    }
    let mut changes = Vec::from_iter(report(&pool, &nodes, view.now()));
    if nodes.is_dark() {
        let released = nodes.released().chain(nodes.faulty().filter(|node| yurt_autonomy::is_released(node)));
        changes.extend(released.filter_map(|node| hold_again(node, view)));
    } else if let Some(connected) = condition::find(&pool.status.conditions, SITE_CONNECTED).filter(|it| it.holds()) {
        // The stored time, so that the members' time to report survives a change of leader.
        let live_since = connected.last_transition_time.unwrap_or_default();
        changes.extend(release::dead_nodes(&nodes, live_since, grace, view, &mut plan));
    }
    plan.then_all(changes);
    plan
}

/// A node that seemed dead may only have lost its link first. One with no pod left to save stays out of service.
fn hold_again(node: &Object<Node>, view: &View<'_>) -> Option<Change> {
    let pods = view.find(&pod::BY_NODE, &node.meta.key);
    pods.iter().any(|pod| is_evictable(pod)).then(|| set_released(node, &Value::Null, "its whole site has gone dark"))
}

fn report(pool: &Object<NodePool>, nodes: &SiteNodes, now: Timestamp) -> Option<Change> {
    let (dark, percent) = (nodes.is_dark(), nodes.percent);
    let (reason, message) = if dark {
        (LINK_DOWN, format!("fewer than {percent}% of the nodes are alive; pods are held and stay in service"))
    } else {
        (NODES_ALIVE, format!("at least {percent}% of the nodes are alive"))
    };
    let mut conditions = pool.status.conditions.clone();
    let was_dark = condition::find(&conditions, SITE_CONNECTED).is_some_and(|connected| !connected.holds());
    condition::set(&mut conditions, Condition::new(SITE_CONNECTED, !dark, reason, &message), now);
    let change = write_conditions(pool, &conditions, &message)?;
    Some(match (was_dark, dark) {
        (false, true) => change.announce(Event::warning(pool, reasons::SITE_DARK, message)),
        (true, false) => change.announce(Event::normal(pool, reasons::SITE_RETURNED, message)),
        _ => change,
    })
}

pub(crate) fn remove_condition(pool: &Object<NodePool>, reason: &str) -> Option<Change> {
    let others = pool.status.conditions.iter().filter(|other| other.name != SITE_CONNECTED).cloned();
    write_conditions(pool, &others.collect::<Vec<_>>(), reason)
}

/// The list is written whole, and refused if another controller has changed the pool since.
fn write_conditions(pool: &Object<NodePool>, conditions: &[Condition], reason: &str) -> Option<Change> {
    let patch = || json!({"status": {"conditions": Some(conditions).filter(|list| !list.is_empty())}});
    (pool.status.conditions != conditions).then(|| Change::merge(pool, patch(), reason).on("status"))
}
