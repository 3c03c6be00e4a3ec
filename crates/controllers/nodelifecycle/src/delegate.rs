//! A node that is cut off from the cloud can have another node of its site renew its Lease. It is alive, so it keeps
//! its pods; it cannot hear of new ones, so it gets none.

use std::time::Duration;

use anyhow::Result;
use yurt_api::{
    Key,
    keys::DELEGATED_TAINT,
    kind,
    reason::Reports,
    taint::{NO_SCHEDULE, Taint},
    time::after,
};
use yurt_autonomy::node_lease;
use yurt_kubernetes::cached::{lease::Lease, node::Node};
use yurt_runtime::{Change, Controller, Declaration, Grant, ManagerSettings, Plan, Reconciler, Verb, View, Watch};

use crate::{health, patch, reasons};

/// Fewer delegated renewals in a row than this are a passing fault.
const MIN_DELEGATED_RENEWALS: u8 = 4;
/// How long one renewal shows that the node is alive.
const RENEWAL_LASTS: Duration = Duration::from_secs(40);

pub(crate) struct DelegateLease;

impl Controller for DelegateLease {
    const NAME: &'static str = "delegate-lease-controller";
    const ALIASES: &'static [&'static str] = &["delegatelease"];
    const ABOUT: &'static str = "Keeps a node Ready, and closed to new pods, while its site renews its Lease for it";
    const WORKERS: Option<(&'static str, u16)> = Some(("delegatelease", 5));
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS];
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let leases = node_lease::watch().enqueues(|delta, view, enqueue| {
            let Some(name) = delta.both().find(|lease| lease.is_delegated()).map(|lease| lease.meta.name()) else {
                return;
            };
            let is_lost = || view.get::<Node>(name).is_some_and(|node| health::is_lost(&node));
            if delta.changes(|lease| (lease.is_delegated(), has_lasted(lease))) || is_lost() {
                enqueue.key(Key::cluster(name));
            }
        });
        let nodes = Watch::<Node>::all().enqueues(|delta, view, enqueue| {
            let is_delegated = |name| node_lease::of_node(view, name).is_some_and(|lease| lease.is_delegated());
            let concerned = delta.new.filter(|node| has_delegated_taint(node) || is_delegated(node.meta.name()));
            enqueue.all(concerned.map(|node| node.meta.key.clone()));
        });
        Ok(Declaration::new()
            .reconciler(Reconciler::new(Self::NAME, |key, view| Ok(plan(key, view))).watch(leases).watch(nodes))
            .may(Grant::new(&[Verb::Patch], kind::NODE))
            .may(Grant::status(kind::NODE)))
    }
}

fn has_lasted(lease: &Lease) -> bool {
    lease.delegated_renewals >= MIN_DELEGATED_RENEWALS
}

fn has_delegated_taint(node: &Node) -> bool {
    node.spec.taints.iter().any(|taint| taint.key == DELEGATED_TAINT)
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let Some(node) = view.get::<Node>(key) else { return plan };
    let Some(lease) = node_lease::of_node(view, key.name()).filter(|lease| lease.is_delegated()) else {
        return Plan::of(patch::retaint(
            &node,
            |taint| taint.key == DELEGATED_TAINT,
            None,
            "its Lease is not delegated",
        ));
    };
    if !has_lasted(&lease) {
        return plan;
    }
    let reason = "its site renews its Lease for it";
    if !has_delegated_taint(&node) {
        let taint =
            Taint { key: DELEGATED_TAINT.into(), value: "true".into(), effect: NO_SCHEDULE.into(), time_added: None };
        plan.then(patch::retaint(&node, |_| false, Some(taint), reason));
    }
    // Only a renewal made after the node was found silent makes it Ready again. Otherwise this controller and the node
    // lifecycle controller would undo each other for ever.
    let is_alive = yurt_autonomy::silent_since(&node).is_some_and(|lost_at| lost_at < lease.heard_at)
        && view.now() < after(lease.heard_at, RENEWAL_LASTS);
    if let Some(position) = node.status.conditions.iter().position(|it| it.name == "Ready").filter(|_| is_alive) {
        let cause = (reasons::NODE_DELEGATE_LEASE, "Node disconnect with ApiServer and lease delegate.");
        let operations = patch::set_condition(position, "True", Some(cause), view.now());
        plan.then(Change::json_patch(&node, operations, reason).on("status"));
    }
    plan
}
