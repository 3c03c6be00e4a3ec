//! Many realistic pods.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use yurt_testbed::{Cluster, documents, eventually_eq, name, text};

use super::{
    etcd::{self, BATCH, Model},
    objects::node_name,
};

const NAMESPACES: u32 = 20;
const PODS_PER_APP: u32 = 50;

pub(super) fn model() -> Value {
    documents(include_str!("pod.yaml")).remove(0)
}

fn app(index: u32) -> String {
    format!("app{:05}", index / PODS_PER_APP)
}

pub(super) fn namespace(index: u32) -> String {
    format!("team-{:02}", index / PODS_PER_APP % NAMESPACES)
}

pub(super) fn pod_name(index: u32) -> String {
    format!("{}-7d9f8b6c5d-{index:06}", app(index))
}

pub(super) fn address(index: u32) -> String {
    format!("10.{}.{}.{}", 100 + index / 10_000, 100 + index / 100 % 100, 100 + index % 100)
}

/// Returns the size of a pod as JSON. No webhook may be in the way.
pub(super) fn load(cluster: &Cluster, count: u32, nodes: u32) -> Result<usize> {
    for team in (0..NAMESPACES).map(|index| namespace(index * PODS_PER_APP)).chain(["team-zz".into()]) {
        cluster.api("v1", "namespaces").create(json!({"metadata": {"name": team}}));
    }
    let (pods, etcd, pod) = (cluster.pods("team-zz"), cluster.etcd(), model());
    pods.param("fieldManager", "kube-controller-manager").create(pod.clone());
    let pod = pods.param("fieldManager", "kubelet").patch_status(name(&pod), pod["status"].clone());
    let markers = ["appzzzzz", "qqqqqq", "team-zz", "node-zzzzzz", "10.255.255.255", text(&pod["metadata"]["uid"])];
    let model = Model::read(&etcd, &format!("/registry/pods/team-zz/{}", name(&pod)), &markers.map(str::as_bytes))?;
    pods.try_delete_with(name(&pod), json!({"gracePeriodSeconds": 0}))?;

    let copy = |index: u32| {
        let uid = format!("{:08x}-0000-4000-8000-{index:012x}", fastrand::u32(..));
        model.copy(&[
            app(index),
            format!("{index:06}"),
            namespace(index),
            node_name(index % nodes),
            address(index),
            uid,
        ])
    };
    for first in (0..count).step_by(BATCH as usize) {
        etcd::put(&etcd, (first..count.min(first + BATCH)).map(copy))?;
    }
    let last = cluster.pods(&namespace(count - 1)).param("resourceVersion", "0");
    let phase = || last.get(&pod_name(count - 1))["status"]["phase"].clone();
    eventually_eq("the last pod in the API server's cache", phase, json!("Running"));
    let first = cluster.api("v1", "pods").param("limit", "1").try_get("")?.body;
    let others = first["metadata"]["remainingItemCount"].as_u64().unwrap_or(0);
    ensure!(others + 1 == u64::from(count), "the API server has {} pods", others + 1);
    Ok(pod.to_string().len())
}
