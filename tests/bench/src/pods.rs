//! Loads many realistic pods quickly: the API server stores one, and copies of its bytes go straight into etcd.

use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use yurt_testbed::{Client, Cluster, documents, eventually_eq, name, text};

use crate::objects::node_name;

const NAMESPACES: u32 = 20;
const PODS_PER_APP: u32 = 50;
const WRITERS: u32 = 8;

struct Model {
    key: Vec<u8>,
    stored: Vec<u8>,
    uid: String,
}

/// Returns the size of a pod as JSON. No webhook may be in the way.
pub(crate) fn load(cluster: &Cluster, count: u32, nodes: u32) -> Result<usize> {
    for team in (0..NAMESPACES).map(|index| format!("team-{index:02}")).chain(["team-zz".into()]) {
        cluster.api("v1", "namespaces").create(json!({"metadata": {"name": team}}));
    }
    let (pods, etcd) = (cluster.pods("team-zz"), cluster.etcd());
    let pod = documents(include_str!("pod.yaml")).remove(0);
    pods.param("fieldManager", "kube-controller-manager").create(pod.clone());
    let pod = pods.param("fieldManager", "kubelet").patch_status(name(&pod), pod["status"].clone());
    let key = format!("/registry/pods/team-zz/{}", name(&pod)).into_bytes();
    let found = call(&etcd, "range", &json!({"key": BASE64_STANDARD.encode(&key)}))?;
    let stored = BASE64_STANDARD.decode(found["kvs"][0]["value"].as_str().context("the pod is not in etcd")?)?;
    let model = Model { key, stored, uid: text(&pod["metadata"]["uid"]).into() };
    pods.try_delete_with(name(&pod), json!({"gracePeriodSeconds": 0}))?;

    thread::scope(|scope| {
        let (model, etcd) = (&model, &etcd);
        let write = move |writer| {
            let mut share = (writer..count).step_by(WRITERS as usize);
            share.try_for_each(|index| call(etcd, "put", &model.copy(index, nodes)).map(drop))
        };
        let writers: Vec<_> = (0..WRITERS).map(|writer| scope.spawn(move || write(writer))).collect();
        writers.into_iter().try_for_each(|writer| writer.join().map_err(|_| anyhow!("a writer failed"))?)
    })?;
    let first =
        || cluster.api("v1", "pods").param("limit", "1").try_get("").map(|reply| reply.body).unwrap_or_default();
    eventually_eq(
        "the count of other pods",
        || first()["metadata"]["remainingItemCount"].as_u64().unwrap_or(0),
        u64::from(count - 1),
    );
    ensure!(first()["items"][0]["status"]["phase"] == "Running", "the API server cannot read the pods");
    Ok(pod.to_string().len())
}

impl Model {
    /// Text of the same length keeps the protobuf's framing valid.
    fn copy(&self, index: u32, nodes: u32) -> Value {
        let app = index / PODS_PER_APP;
        let replacements = [
            ("appzzzzz", format!("app{app:05}")),
            ("qqqqqq", format!("{index:06}")),
            ("team-zz", format!("team-{:02}", app % NAMESPACES)),
            ("node-zzzzzz", node_name(index % nodes)),
            (
                "10.255.255.255",
                format!("10.{}.{}.{}", 100 + index / 10_000, 100 + index / 100 % 100, 100 + index % 100),
            ),
            (&self.uid, format!("{:08x}-0000-4000-8000-{index:012x}", fastrand::u32(..))),
        ];
        let [key, value] = [&self.key, &self.stored].map(|original| {
            let mut copy = original.clone();
            for (marker, text) in &replacements {
                for start in memchr::memmem::find_iter(original, marker) {
                    copy[start..start + marker.len()].copy_from_slice(text.as_bytes());
                }
            }
            BASE64_STANDARD.encode(copy)
        });
        json!({"key": key, "value": value})
    }
}

fn call(etcd: &Client, operation: &str, request: &Value) -> Result<Value> {
    Ok(etcd.send("POST", &format!("/v3/kv/{operation}"), "application/json", request.to_string().into())?.body)
}
