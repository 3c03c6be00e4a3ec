//! The process itself: starting, election, certificates, reviews, and riding out faults.

mod certificates;
mod election;
mod faults;
mod idle;
mod isolation;
mod managed_fields;
mod protobuf;
mod quiet;
mod restore;
mod reviews;
mod schemas;
mod start;

use serde_json::{Value, json};
use yurt_testbed::Cluster;

/// Creates a node in `pool` that nothing drives.
fn join(cluster: &Cluster, node: &str, pool: &str) {
    cluster.create(cluster.node(node).pool(pool).object());
}

fn wait_for_members(cluster: &Cluster, pool: &str, names: &[&str]) -> Value {
    cluster.pools().wait_for(pool, |pool| pool["status"]["nodes"] == json!(names))
}
