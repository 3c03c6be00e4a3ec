//! Nodes join, and leave again so that the next round finds the same fleet.

use std::{
    collections::HashMap,
    sync::mpsc,
    thread::{self, sleep},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use yurt_testbed::{Cluster, Watch, eventually_within, name};

use super::{
    in_parallel,
    objects::{self, GIVEN_LABEL},
};

const PATIENCE: Duration = Duration::from_mins(10);
const PACE: Duration = Duration::from_millis(30);
const NEWCOMER: &str = "example.com/newcomer";

fn newcomer(cluster: &Cluster, index: u32, pool: u32) -> Value {
    let mut node = objects::node(cluster, &format!("newcomer-{index}"), pool);
    node["metadata"]["labels"][NEWCOMER] = "true".into();
    node
}

fn labelled(cluster: &Cluster) -> Watch {
    let watch = cluster.nodes().labelled(&format!("{NEWCOMER},{GIVEN_LABEL}")).param("resourceVersion", "0");
    let watch = watch.watch_with_existing();
    // Lets it open.
    sleep(Duration::from_millis(500));
    watch
}

/// From the request that creates each node to the event that shows its pool's label.
pub(super) fn all_at_once(cluster: &Cluster, count: u32) -> Result<Vec<Duration>> {
    let (watch, (sender, sent)) = (labelled(cluster), mpsc::channel());
    let seen = thread::scope(|scope| {
        let watcher = scope.spawn(move || {
            let mut seen = HashMap::new();
            while seen.len() < count as usize {
                let event = watch.next_within(PATIENCE).context("a node never got its pool's label")?;
                seen.entry(name(&event["object"]).to_owned()).or_insert_with(Instant::now);
            }
            anyhow::Ok(seen)
        });
        in_parallel(count, |index| {
            let node = newcomer(cluster, index, 0);
            sender.send((name(&node).to_owned(), Instant::now()))?;
            Ok(cluster.nodes().try_create(node).map(drop)?)
        })?;
        watcher.join().map_err(|_| anyhow!("the watch failed"))?
    })?;
    Ok(sent.try_iter().map(|(node, start)| seen[&node].duration_since(start)).collect())
}

/// The same, for nodes that join the small pools one after another, too slowly to share a write of their pool.
pub(super) fn one_by_one(cluster: &Cluster, count: u32, pools: u32) -> Result<Vec<Duration>> {
    let watch = labelled(cluster);
    let join = |index| {
        sleep(PACE);
        let (node, start) = (newcomer(cluster, index, 1 + index % (pools - 1)), Instant::now());
        let node = cluster.nodes().create(node);
        while name(&watch.next_within(PATIENCE).context("a node never got its pool's label")?["object"]) != name(&node)
        {
        }
        Ok(start.elapsed())
    };
    (0..count).map(join).collect()
}

/// Until the pools and their buckets each list this many newcomers.
pub(super) fn wait_listed(cluster: &Cluster, count: u32) {
    for resource in [cluster.pools(), cluster.api("apps.openyurt.io/v1alpha1", "nodebuckets")] {
        let listed = || {
            sleep(Duration::from_millis(500));
            Value::from(resource.list()).to_string().matches("\"newcomer-").count()
        };
        eventually_within(PATIENCE, "the newcomers to be listed", listed, |listed| *listed == count as usize);
    }
}

pub(super) fn leave(cluster: &Cluster, count: u32) -> Result<()> {
    in_parallel(count, |index| Ok(cluster.nodes().try_delete(&format!("newcomer-{index}")).map(drop)?))?;
    wait_listed(cluster, 0);
    Ok(())
}
