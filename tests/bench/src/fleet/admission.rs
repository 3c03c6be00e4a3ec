//! How long a manager's webhooks take, called as the API server calls them.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use yurt_testbed::{Client, Cluster, Manager, text};

use super::{Flags, objects, percentile, pods};

const CALLERS: usize = 4;
const CALLS: usize = 250;
const ENDPOINTS: u32 = 100;

/// The 99th percentiles for a Pod, a Node and an EndpointSlice, in milliseconds.
pub(super) fn measure(cluster: &Cluster, manager: &Manager, flags: &Flags) -> Result<[f64; 3]> {
    let hooks = cluster.api("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations").list().remove(0);
    let ca = String::from_utf8(BASE64_STANDARD.decode(text(&hooks["webhooks"][0]["clientConfig"]["caBundle"]))?)?;
    let client = Client::connect(&format!("https://localhost:{}", manager.webhook_port()), &ca, "none");
    let node = cluster.nodes().get(&objects::node_name(1));
    Ok([
        time(&client, "/mutate-core-openyurt-io-v1-pod", &review("pods", &pods::model(), None))?,
        time(&client, "/mutate-core-openyurt-io-v1-node", &review("nodes", &node, Some(&node)))?,
        time(&client, "/mutate-discovery-k8s-io-v1-endpointslice", &{
            let slice = slice(flags);
            review("endpointslices", &slice, Some(&slice))
        })?,
    ])
}

/// A full slice, with a tenth of its pods not ready.
fn slice(flags: &Flags) -> Value {
    let endpoint = |index: u32| {
        let pod = index % flags.pods;
        json!({
            "addresses": [pods::address(pod)],
            "conditions": {"ready": !index.is_multiple_of(10)},
            "nodeName": objects::node_name(pod % flags.nodes),
            "targetRef": {"kind": "Pod", "namespace": pods::namespace(pod), "name": pods::pod_name(pod)},
        })
    };
    json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": "app-abcde", "namespace": pods::namespace(0)},
        "addressType": "IPv4",
        "endpoints": (0..ENDPOINTS).map(endpoint).collect::<Value>(),
        "ports": [{"name": "http", "port": 8080, "protocol": "TCP"}],
    })
}

fn review(resource: &str, object: &Value, old: Option<&Value>) -> Value {
    let api_version = text(&object["apiVersion"]);
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "00000000-0000-4000-8000-000000000000",
        "kind": {"group": group, "version": version, "kind": object["kind"]},
        "resource": {"group": group, "version": version, "resource": resource},
        "name": object["metadata"]["name"],
        "namespace": text(&object["metadata"]["namespace"]),
        "operation": if old.is_some() { "UPDATE" } else { "CREATE" },
        "userInfo": {"username": "system:kube-controller-manager"},
        "object": object,
        "oldObject": old,
    }})
}

fn time(client: &Client, path: &str, review: &Value) -> Result<f64> {
    let body = review.to_string().into_bytes();
    let call = |_| {
        thread::sleep(Duration::from_millis(10));
        let start = Instant::now();
        let reply = client.send("POST", path, "application/json", body.clone())?.body;
        ensure!(reply["response"]["allowed"] == true, "{path} answered {reply}");
        Ok(start.elapsed())
    };
    // The first calls open connections.
    let caller = || (0..CALLS + 5).map(call).collect::<Result<Vec<_>>>().map(|mut times| times.split_off(5));
    let times = thread::scope(|scope| {
        let callers: Vec<_> = (0..CALLERS).map(|_| scope.spawn(caller)).collect();
        callers.into_iter().map(|it| it.join().map_err(|_| anyhow!("a caller failed"))?).collect::<Result<Vec<_>>>()
    })?;
    Ok(percentile(times.concat(), 99))
}
