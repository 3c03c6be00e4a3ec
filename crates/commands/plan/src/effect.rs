//! What one RolloutAction would do to the sites, apart from what is due anyway.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use yurt_api::{
    Key, Kind, json,
    keys::{NODE_POOL, PRE_PULL_OF},
    kind::{DAEMON_SET, DEPLOYMENT, NODE, POD, STATEFUL_SET},
    rolloutaction,
};
use yurt_kubernetes::defaults;
use yurt_rollout::reasons::NO_BUDGET;
use yurt_runtime::simulation::ObjectChange;
use yurt_simulator::Simulator;

use crate::pods::PendingDisruptions;

#[derive(Debug, Default, Serialize)]
pub struct TouchedSite {
    /// `None` for nodes outside any pool.
    pub pool: Option<String>,
    /// Each write to a workload or pod there, such as `update Deployment web-lab-x7k2p to web:2`.
    pub changes: Vec<String>,
    /// How many running pods would feel it.
    pub restarted: usize,
    pub evicted: usize,
}

/// Lets `simulator`, which is freshly loaded, settle. Then it stores `action` without admission, and returns the sites of
/// `workload` that are written to because of that, or that then wait only for their turn in a budget.
pub async fn sites_touched_by(
    simulator: &mut Simulator,
    action: Value,
    workload: (&'static Kind, &Key),
) -> Vec<TouchedSite> {
    simulator.set_defaults(defaults::restore);
    simulator.foresee(drop).await;
    simulator.take_differences().for_each(drop);
    let queued_before = queued(simulator, workload).await;
    simulator.put(rolloutaction::KIND, action);
    simulator.foresee(drop).await;

    let (mut disruptions, mut sites) = (PendingDisruptions::default(), BTreeMap::<Option<String>, TouchedSite>::new());
    for difference in simulator.take_differences().collect::<Vec<_>>() {
        let Some((object, change)) = describe(&difference) else { continue };
        let site = sites.entry(pool_of(simulator, object).await).or_default();
        site.changes.push(change);
        // The count for a whole plan takes in every outdated daemon or static pod, whatever its wave.
        if difference.kind == POD {
            site.restarted += usize::from(replaces_a_pod(object, difference.before.is_none()));
        } else {
            disruptions.note(&difference);
        }
    }
    for pods in disruptions.count(simulator).await.pools {
        let site = sites.entry(pods.pool).or_default();
        (site.restarted, site.evicted) = (site.restarted + pods.restarted, pods.evicted);
    }
    for ((pool, node), pods) in
        queued(simulator, workload).await.iter().filter(|(it, _)| !queued_before.contains_key(it))
    {
        let site = sites.entry(Some(pool.clone()).filter(|pool| !pool.is_empty())).or_default();
        site.restarted += pods;
        site.changes.push(node.as_ref().map_or_else(
            || "update it once maxConcurrentPools allows".into(),
            |node| format!("update node {node} once the budget allows"),
        ));
    }
    sites.into_iter().map(|(pool, site)| TouchedSite { pool, ..site }).collect()
}

/// How many pods run at each site that nothing but a budget holds, by its pool and node.
async fn queued(
    simulator: &mut Simulator,
    (kind, key): (&'static Kind, &Key),
) -> BTreeMap<(String, Option<String>), usize> {
    let sites = simulator.explain(kind, key).await.into_iter().flat_map(|plan| plan.sites);
    let pods_of = |name: &str| {
        let key = Key::new(key.namespace(), name);
        let stored = [DEPLOYMENT, STATEFUL_SET].into_iter().find_map(|kind| simulator.get(kind, key.as_str()))?;
        usize::try_from(stored["status"]["replicas"].as_u64()?).ok()
    };
    let queued = sites.filter(|site| site.reason == Some(NO_BUDGET)).map(|site| {
        let pods = site.workload.as_deref().and_then(pods_of).unwrap_or(site.node.is_some().into());
        ((site.pool, site.node), pods)
    });
    queued.collect()
}

/// A daemon pod is replaced by deleting it, and a static pod by creating an upgrade worker.
fn replaces_a_pod(pod: &Value, is_created: bool) -> bool {
    let is_daemon_pod = json::items(&pod["metadata"]["ownerReferences"]).iter().any(|it| it["kind"] == DAEMON_SET.name);
    pod["metadata"]["labels"][PRE_PULL_OF].is_null() && (is_created || is_daemon_pod)
}

/// The object and what is done to it, if that is something that a site would notice.
fn describe(ObjectChange { kind, key, before, after }: &ObjectChange) -> Option<(&Value, String)> {
    let name = format!("{kind} {}", key.name());
    match (before, after) {
        _ if ![DEPLOYMENT, STATEFUL_SET, POD].contains(kind) => None,
        (None, Some(new)) => Some((new, format!("create {name}"))),
        (Some(old), new) if new.as_ref().is_none_or(json::is_terminating) => Some((old, format!("delete {name}"))),
        (Some(old), Some(new)) if old["spec"] != new["spec"] => {
            let (old_images, new_images) = (images(old), images(new));
            let to = if old_images == new_images { String::new() } else { format!(" to {}", new_images.join(", ")) };
            Some((new, format!("update {name}{to}")))
        }
        _ => None,
    }
}

fn images(workload: &Value) -> Vec<&str> {
    let containers = json::items(&workload["spec"]["template"]["spec"]["containers"]);
    containers.iter().map(|container| json::text(&container["image"])).collect()
}

/// Of a pod's node, or of a workload that is for one pool.
async fn pool_of(simulator: &mut Simulator, object: &Value) -> Option<String> {
    let Some(node) = object["spec"]["nodeName"].as_str() else {
        return object["spec"]["template"]["spec"]["nodeSelector"][NODE_POOL].as_str().map(Into::into);
    };
    let node = simulator.fetch(NODE, &Key::cluster(node)).await.ok()??;
    node["metadata"]["labels"][NODE_POOL].as_str().map(Into::into)
}
