//! Elects each pool's leaders.

use anyhow::Result;
use yurt_api::{
    Key, Object, address,
    condition::{self, Condition, whole_seconds},
    names,
    nodepool::{self, LeaderEndpoint, NodePool},
    reason::Reports,
};
use yurt_kubernetes::cached::node::{BY_POOL, Node, pool_of};
use yurt_runtime::{
    Controller, CustomKinds, Declaration, Delta, Enqueue, Grant, ManagerSettings, Plan, Reconciler, View, Watch,
    checks::Check, status_rows::Explains,
};

use crate::reasons;

pub(crate) struct HubLeader;

impl Controller for HubLeader {
    const NAME: &'static str = "hubleader-controller";
    const ALIASES: &'static [&'static str] = &["hubleader"];
    const ABOUT: &'static str = "Elects the hub leaders of each pool";
    const WORKERS: Option<(&'static str, u16)> = Some(("hubleader", 3));
    const DEFINES: CustomKinds = &[&nodepool::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS];
    const CHECKS: &'static [Check] = crate::checks::CHECKS;
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let reconciler = Reconciler::new(Self::NAME, |key, view| Ok(plan(key, view)))
            .explains(Explains::AlsoObject(nodepool::KIND))
            .watch(Watch::<NodePool>::all().enqueues_itself())
            .watch(
                Watch::<Node>::all()
                    .index(&BY_POOL)
                    .enqueues(|delta, view, enqueue| pools_whose_candidate_changed(&delta, view, enqueue)),
            );
        Ok(Declaration::new().reconciler(reconciler).may(Grant::status(nodepool::KIND)))
    }
}

fn pools_whose_candidate_changed(delta: &Delta<'_, Node>, view: &View<'_>, enqueue: &mut Enqueue) {
    for pool in delta.both().filter_map(|node| view.get::<NodePool>(pool_of(&node.meta)?)) {
        if pool.spec.enable_leader_election && delta.changes(|node| (as_candidate(&pool, node), address_fault(node))) {
            enqueue.key(pool.meta.key.clone());
        }
    }
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let Some(pool) = view.get::<NodePool>(key).filter(|pool| !pool.meta.terminating) else { return plan };
    let mut status = pool.status.clone();
    let leaders = if pool.spec.enable_leader_election {
        let replicas = usize::try_from(pool.spec.leader_replicas).unwrap_or_default().max(1);
        let leaders = elect(&pool, replicas, view, &mut plan);
        condition::set(&mut status.conditions, readiness(&pool, leaders.len(), replicas), view.now());
        leaders
    } else {
        status.conditions.retain(|condition| condition.name != reasons::LEADER_READY);
        Vec::new()
    };
    if leaders != status.leader_endpoints {
        status.leader_last_elected_time = Some(whole_seconds(view.now()));
    }
    let count = i32::try_from(leaders.len()).unwrap_or(i32::MAX);
    if status.leader_num.unwrap_or_default() != count {
        status.leader_num = (count > 0).then_some(count);
    }
    status.leader_endpoints = leaders;
    plan.set_status(&pool, &pool.status, &status);
    plan
}

/// Present leaders stay, in the same order, because each change makes the pool's yurthubs reconnect.
fn elect(pool: &Object<NodePool>, replicas: usize, view: &View<'_>, plan: &mut Plan) -> Vec<LeaderEndpoint> {
    let members = view.find(&BY_POOL, pool.meta.name());
    for (node, fault) in members.iter().filter_map(|node| Some((node, address_fault(node)?))) {
        plan.warn(node, reasons::UNUSABLE_ADDRESS, fault);
    }
    let mut candidates: Vec<LeaderEndpoint> = members.iter().filter_map(|node| as_candidate(pool, node)).collect();
    candidates.sort_by_cached_key(|candidate| {
        let position = pool.status.leader_endpoints.iter().position(|leader| leader == candidate);
        // The digest spreads leaders as chance would, and a repeated plan still picks the same ones.
        position.ok_or_else(|| names::digest(format!("{}/{}", pool.meta.uid, candidate.node_name), 8))
    });
    candidates.truncate(replicas);
    candidates
}

fn as_candidate(pool: &Object<NodePool>, node: &Object<Node>) -> Option<LeaderEndpoint> {
    let mut marks = pool.spec.leader_node_label_selector.iter();
    let is_marked = !elects_by_mark(pool) || marks.all(|(key, value)| node.meta.labels.get(key) == Some(value));
    // A node writes its own addresses, and this one goes into a list that every yurthub of the pool splits.
    let address = node.addresses("InternalIP").next().filter(|address| address::parse_remote(address).is_ok())?;
    (pool_of(&node.meta) == Some(pool.meta.name()) && node.is_ready() && is_marked)
        .then(|| LeaderEndpoint { node_name: node.meta.name().to_owned(), address: address.to_owned() })
}

fn address_fault(node: &Node) -> Option<String> {
    let text = node.addresses("InternalIP").next()?;
    let fault = address::parse_remote(text).err()?;
    Some(format!("It cannot be a hub leader: its InternalIP {text:?} {fault}; correct the kubelet's --node-ip"))
}

fn elects_by_mark(pool: &NodePool) -> bool {
    pool.spec.leader_election_strategy == nodepool::ELECT_BY_MARK
}

fn readiness(pool: &NodePool, elected: usize, replicas: usize) -> Condition {
    let tally = format!("{elected} of {replicas} leaders are elected");
    if elected == replicas {
        return Condition::new(reasons::LEADER_READY, true, reasons::ELECTED, tally);
    }
    let marks = if elects_by_mark(pool) { " and the labels in spec.leaderNodeLabelSelector" } else { "" };
    let message = format!("{tally}; a candidate is a Ready member with an InternalIP{marks}");
    Condition::new(reasons::LEADER_READY, elected > 0, reasons::TOO_FEW_CANDIDATES, message)
}
