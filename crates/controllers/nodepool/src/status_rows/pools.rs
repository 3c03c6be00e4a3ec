//! The row of a pool. Its nodes are counted afresh, so the counts are right even while no manager runs.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use yurt_api::{Kind, Object, Record, condition, names::some_of, nodepool};
use yurt_autonomy::reasons::SITE_CONNECTED;
use yurt_kubernetes::cached::node::{BY_POOL, Node};
use yurt_runtime::{
    View,
    status_rows::{
        Health, KnownReasons, StatusRow, StatusSection,
        cells::{count, time_and_age},
    },
};

use crate::reasons::NODES_READY;

/// How many nodes a message names.
const MAX_NAMED: usize = 3;

static SECTION: StatusSection =
    StatusSection { title: "POOLS", columns: &["READY", "AUTONOMY", "DARK SINCE"], max_rows: 8, mixes_kinds: false };

/// The status alone, which can also be read from an OpenYurt that serves only v1beta1.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct ListedPool {
    status: nodepool::Status,
}

impl Record for ListedPool {
    const KIND: &'static Kind = &Kind { fallback_version: Some("v1beta1"), ..*nodepool::KIND };
}

pub(super) fn rows(view: &View<'_>, reasons: &KnownReasons) -> Vec<StatusRow> {
    let members = |name| view.is_synced::<Node>().then(|| view.find(&BY_POOL, name));
    let pools = view.list::<ListedPool>();
    pools.iter().map(|pool| row(pool, members(pool.meta.name()).as_deref(), reasons, view.now())).collect()
}

/// `members` is `None` if nodes cannot be read. The counts then come from the pool's status.
pub(super) fn row(
    pool: &Object<ListedPool>,
    members: Option<&[Arc<Object<Node>>]>,
    reasons: &KnownReasons,
    now: Timestamp,
) -> StatusRow {
    let status = &pool.status;
    let (nodes, ready_nodes) = match members {
        Some(members) => (members.len(), members.iter().filter(|node| node.is_ready()).count()),
        None => (count(status.ready_node_num) + count(status.unready_node_num), count(status.ready_node_num)),
    };
    let known = members.unwrap_or_default();
    let silences: Vec<_> = known.iter().filter_map(|node| yurt_autonomy::silent_since(node)).collect();
    // The condition outlives the outage if no manager is there to clear it, so a silent node must confirm it.
    let disconnected = condition::find(&status.conditions, SITE_CONNECTED)
        .filter(|connected| !connected.holds() && (members.is_none() || !silences.is_empty()));
    let all_silent_since = silences.iter().max().copied().filter(|_| silences.len() == nodes);
    let dark_since = disconnected.and_then(|condition| condition.last_transition_time).or(all_silent_since);

    let is_autonomous = |node: &&Arc<Object<Node>>| matches!(yurt_autonomy::own_duration(&node.meta), Ok(Some(_)));
    let autonomous_nodes = members.map(|members| members.iter().filter(is_autonomous).count());
    let site_autonomy = yurt_autonomy::is_site(&pool.meta);
    let autonomy = match autonomous_nodes {
        _ if site_autonomy => "site".into(),
        None => "unknown".into(),
        Some(0) => "none".into(),
        Some(autonomous) => format!("{autonomous}/{nodes} nodes"),
    };
    let cells = vec![format!("{ready_nodes}/{nodes}"), autonomy, time_and_age(dark_since, now)];
    let fields = json!({
        "nodes": nodes, "readyNodes": ready_nodes, "darkSince": dark_since,
        "siteAutonomy": site_autonomy, "autonomousNodes": autonomous_nodes,
    });

    let mut row = StatusRow::new(ListedPool::KIND, &pool.meta, &SECTION, cells, fields);
    if dark_since.is_some() {
        row.add_problem(Health::Offline, disconnected.map_or("every node is silent", |condition| &condition.message));
    } else if nodes == 0 {
        row.add_problem(Health::Waiting, "it has no node");
    } else if ready_nodes < nodes {
        let health = if ready_nodes == 0 && members.is_some() { Health::Failing } else { Health::Waiting };
        row.add_problem(health, name_unready(known, nodes - ready_nodes));
    }
    let others = status.conditions.iter().filter(|other| other.name != SITE_CONNECTED && other.name != NODES_READY);
    row.judge_conditions(others, &[], reasons);
    StatusRow { conditions: status.conditions.clone(), ..row }
}

fn name_unready(members: &[Arc<Object<Node>>], unready: usize) -> String {
    if members.is_empty() {
        return format!("{unready} not ready");
    }
    let names = members.iter().filter(|node| !node.is_ready()).map(|node| node.meta.name());
    format!("not ready: {}", some_of(names, MAX_NAMED))
}
