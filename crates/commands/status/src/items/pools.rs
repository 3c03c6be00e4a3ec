//! Pools. Their nodes are counted afresh, so the counts hold while no manager runs.

use std::sync::Arc;

use serde::Deserialize;
use yurt_api::{Kind, Object, Record, condition, names::some_of, nodepool};
use yurt_kubernetes::cached::node::{BY_POOL, Node};
use yurt_runtime::View;

use super::count;
use crate::report::{Facts, Health, Item};

const CONNECTED: &str = "SiteConnected";
/// How many nodes a message names.
const NAMED: usize = 3;

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Pool {
    status: nodepool::Status,
}

impl Record for Pool {
    const KIND: &'static Kind = &Kind { fallback_version: Some("v1beta1"), ..*nodepool::KIND };
}

pub(crate) fn items(view: &View<'_>) -> Vec<Item> {
    let members = |pool: &Object<Pool>| view.is_synced::<Node>().then(|| view.find(&BY_POOL, pool.meta.name()));
    view.list::<Pool>().iter().map(|pool| item(pool, members(pool).as_deref())).collect()
}

/// Without `members`, it goes by the pool's status.
pub(crate) fn item(pool: &Object<Pool>, members: Option<&[Arc<Object<Node>>]>) -> Item {
    let status = &pool.status;
    let (nodes, ready_nodes) = match members {
        Some(members) => (members.len(), members.iter().filter(|node| node.is_ready()).count()),
        None => (count(status.ready_node_num) + count(status.unready_node_num), count(status.ready_node_num)),
    };
    let known = members.unwrap_or_default();
    let silences: Vec<_> = known.iter().filter_map(|node| yurt_autonomy::silent_since(node)).collect();
    // The condition outlives the outage if no manager is there to clear it.
    let declared = condition::find(&status.conditions, CONNECTED)
        .filter(|connected| !connected.holds() && (members.is_none() || !silences.is_empty()));
    let all_silent_since = silences.iter().max().copied().filter(|_| silences.len() == nodes);
    let dark_since = declared.and_then(|connected| connected.last_transition_time).or(all_silent_since);

    let is_autonomous = |node: &&Arc<Object<Node>>| matches!(yurt_autonomy::own_duration(&node.meta), Ok(Some(_)));
    let autonomous_nodes = members.map(|members| members.iter().filter(is_autonomous).count());
    let site_autonomy = yurt_autonomy::is_site(&pool.meta);
    let facts = Facts::Pool { nodes, ready_nodes, dark_since, site_autonomy, autonomous_nodes };
    let mut item = Item { conditions: status.conditions.clone(), ..Item::new(Pool::KIND, &pool.meta, facts) };

    if dark_since.is_some() {
        item.find(Health::Offline, declared.map_or("every node is silent", |connected| &connected.message));
    } else if nodes == 0 {
        item.find(Health::Waiting, "it has no node");
    } else if ready_nodes < nodes {
        let is_broken = ready_nodes == 0 && members.is_some();
        item.find(if is_broken { Health::Failing } else { Health::Waiting }, name_unready(known, nodes - ready_nodes));
    }
    item.heed(status.conditions.iter().filter(|other| ![CONNECTED, "NodesReady"].contains(&other.name.as_str())));
    item
}

fn name_unready(members: &[Arc<Object<Node>>], unready: usize) -> String {
    if members.is_empty() {
        return format!("{unready} not ready");
    }
    let names = members.iter().filter(|node| !node.is_ready()).map(|node| node.meta.name());
    format!("not ready: {}", some_of(names, NAMED))
}
