//! A retail chain: a lab, and twenty stores in two regions.

use serde_json::json;
use yurt_testbed::{Cluster, items, terminal::step};

const STORES: usize = 20;
/// Its machine is too old for version 2 of the till.
const BAD_HARDWARE: (&str, &str) = ("store-13", "till:2.");

/// Each site has one node.
pub(crate) fn build(cluster: &Cluster) {
    let region = |number| if number <= STORES / 2 { "north" } else { "south" };
    let stores = (1..=STORES).map(|number| (format!("store-{number:02}"), region(number)));
    step(&format!("Open a lab and {STORES} stores"), || {
        for (pool, region) in [("lab".to_owned(), "office")].into_iter().chain(stores) {
            let metadata = json!({"name": pool, "labels": {"region": region}});
            cluster.pools().create(json!({"kind": "NodePool", "metadata": metadata, "spec": {"type": "Edge"}}));
            let node = cluster.node(&format!("{pool}-0")).pool(&pool);
            if pool == BAD_HARDWARE.0 { node.cannot_run(BAD_HARDWARE.1) } else { node }.start();
        }
        cluster.pools().wait_for_list(|pools| pools.iter().all(|pool| pool["status"]["readyNodeNum"] == 1));
        cluster.nodes().wait_for_list(|nodes| nodes.iter().all(|node| items(&node["spec"]["taints"]).is_empty()));
    });
}
