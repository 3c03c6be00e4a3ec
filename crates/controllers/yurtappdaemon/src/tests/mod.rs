mod admission;
mod overriders;
mod pools;
mod pre_pull;
mod takeover;

use serde_json::{Value, json};
use yurt_api::{
    Kind,
    json::{items, text},
    keys::{self, CONTROLLER_REVISION_HASH, MANAGED, WORKLOAD_POOL},
    kind::{CONTROLLER_REVISION, DEPLOYMENT, STATEFUL_SET},
    nodepool::KIND as POOL,
    rolloutpolicy,
    yurtappdaemon::KIND as DAEMON,
    yurtappoverrider::KIND as OVERRIDER,
};
use yurt_simulator::Simulator;

use crate::CONTROLLERS;

const AGENT: &str = "shop/agent";

fn daemon(image: &str) -> Value {
    let labels = json!({"app": "agent"});
    let pod = json!({
        "containers": [{"name": "agent", "image": image}],
        "nodeSelector": {"disk": "ssd"},
        "affinity": {"podAntiAffinity": {}},
    });
    let template =
        json!({"metadata": {"labels": labels}, "spec": {"template": {"metadata": {"labels": labels}, "spec": pod}}});
    json!({
        "metadata": {"name": "agent", "namespace": "shop"},
        "spec": {"selector": {"matchLabels": labels}, "nodepoolSelector": {}, "workloadTemplate": {"deploymentTemplate": template}},
    })
}

fn overrider(entries: &Value) -> Value {
    let subject = json!({"apiVersion": "apps.openyurt.io/v1alpha1", "kind": "YurtAppDaemon", "name": "agent"});
    json!({"metadata": {"name": "local", "namespace": "shop"}, "subject": subject, "entries": entries})
}

fn image_in(pools: &[&str], image: &str) -> Value {
    json!([{"pools": pools, "items": [{"image": {"containerName": "agent", "imageClaim": image}}]}])
}

fn two_pools() -> Simulator {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    for name in ["a", "b"] {
        cluster.put(POOL, json!({"metadata": {"name": name}, "status": {"readyNodeNum": 1}}));
    }
    cluster
}

/// Submits and settles, and checks that a restart then finds nothing to do.
fn apply(cluster: &mut Simulator, kind: &'static Kind, mut object: Value) {
    let key = format!("{}/{}", text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]));
    object = cluster.patched(kind, key.trim_start_matches('/'), &object).unwrap_or(object);
    assert_eq!(cluster.submit("me", kind, object).unwrap().refusal, None);
    cluster.settle().unwrap();
    cluster.restart();
    assert_eq!(cluster.settle().unwrap().len(), 0);
}

fn refused_at(cluster: &mut Simulator, kind: &'static Kind, object: Value) -> String {
    cluster.submit("me", kind, object).unwrap().refusal.unwrap().errors.remove(0).path
}

fn pods(cluster: &Simulator) -> Vec<Value> {
    cluster.list(DEPLOYMENT).iter().map(|deployment| deployment["spec"]["template"]["spec"].clone()).collect()
}

fn images(cluster: &Simulator) -> Vec<String> {
    pods(cluster).iter().map(|pod| text(&pod["containers"][0]["image"]).to_owned()).collect()
}

fn status(cluster: &Simulator) -> &Value {
    &cluster.get(DAEMON, AGENT).unwrap()["status"]
}

/// A daemon that upstream brought to `agent:1` in `pools`, labelling the Deployments with an earlier revision.
fn left_by_upstream(pools: &[&str]) -> Simulator {
    let mut made = two_pools();
    apply(&mut made, DAEMON, daemon("agent:1"));
    let mut stored = made.get(DAEMON, AGENT).unwrap().clone();
    stored["metadata"]["annotations"] = json!({});
    stored["status"] = json!({"observedGeneration": 1, "currentRevision": "agent-first"});

    let mut cluster = two_pools();
    let owners = &made.list(DEPLOYMENT)[0]["metadata"]["ownerReferences"];
    let metadata =
        |name: &str, labels| json!({"name": name, "namespace": "shop", "labels": labels, "ownerReferences": owners});
    let data = json!({"spec": {"workloadTemplate": stored["spec"]["workloadTemplate"]}});
    let revision = json!({"metadata": metadata("agent-second", json!({"app": "agent"})), "revision": 2, "data": data});
    cluster.put(CONTROLLER_REVISION, revision);
    for pool in pools {
        let labels = json!({"app": "agent", WORKLOAD_POOL: pool, CONTROLLER_REVISION_HASH: "agent-first"});
        let spec = json!({"selector": {}, "template": {"spec": {"containers": [{"image": "as it runs"}]}}});
        cluster.put(DEPLOYMENT, json!({"metadata": metadata(&format!("agent-{pool}"), labels), "spec": spec}));
    }
    cluster.put(DAEMON, stored);
    cluster
}
