//! Pods, Nodes and Leases are cached from protobuf. That must give the records that their JSON gives.

use std::{fmt::Debug, sync::Arc, thread, time::Duration};

use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{Object, Record};
use yurt_autonomy::node_lease;
use yurt_kubernetes::cached::{
    lease::{self, Lease},
    node::Node,
    pod::Pod,
};
use yurt_runtime::{Watch, cache::Cache, client::ApiClient};
use yurt_testbed::{Cluster, documents, eventually, eventually_eq, name, text, unique, wait_until};

const OBJECTS: &str = r#"
apiVersion: v1
kind: Node
metadata:
  labels: {a: "", b: c}
  annotations: {note: "é \"quoted\"\n"}
  finalizers: [example.com/hold]
spec:
  podCIDR: 198.18.0.0/24
  unschedulable: true
  taints: [{key: a, value: b, effect: NoExecute, timeAdded: "2026-01-01T00:00:00Z"}, {key: c, effect: NoSchedule}]
status:
  addresses: [{type: InternalIP, address: 192.0.2.1}]
  conditions:
  - {type: DiskPressure, status: "False"}
  - {type: Ready, status: "True", reason: Fine, lastHeartbeatTime: "2026-01-02T00:00:00Z", lastTransitionTime: "2026-01-03T00:00:00Z"}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {namespace: kube-node-lease, annotations: {openyurt.io/delegate-heartbeat: "true"}}
spec: {acquireTime: "2026-01-01T00:00:00.000000Z", renewTime: "2026-01-01T00:00:01.234567Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: default
  labels: {controller-revision-hash: abc}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, uid: u, controller: true, blockOwnerDeletion: true}]
spec:
  containers: [{name: a, image: a}]
  readinessGates: [{conditionType: example.com/gate}]
  tolerations: [{key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 0}, {operator: Exists}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [wanted]}]}]
"#;

/// Each gives another `failure` or `reported_ready`.
fn pod_statuses() -> [Value; 5] {
    let container = |ready, state| json!([{"name": "a", "image": "a", "imageID": "", "ready": ready, "state": state}]);
    let conditions = |gate| {
        json!([
            {"type": "example.com/gate", "status": gate},
            {"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"},
            {"type": "PodNeedUpgrade", "status": "True", "reason": "Old", "message": "there is a newer one"},
        ])
    };
    let running = container(true, json!({"running": {}}));
    [
        json!({"phase": "Running", "conditions": conditions("True"), "containerStatuses": running}),
        json!({"phase": "Running", "conditions": conditions("False"), "containerStatuses": running}),
        json!({"containerStatuses": container(false, json!({"waiting": {"reason": "Pull", "message": "no image"}}))}),
        json!({"containerStatuses": container(false, json!({"terminated": {"exitCode": -1, "reason": "Error", "message": "oh"}}))}),
        json!({"phase": "Failed", "reason": "Evicted", "message": "no room"}),
    ]
}

/// One of each object, under names that begin with `prefix`.
fn store(cluster: &Cluster, prefix: &str) {
    for mut object in documents(OBJECTS) {
        if object["kind"] != "Pod" {
            object["metadata"]["name"] = prefix.into();
            cluster.create(object);
            continue;
        }
        for (index, status) in pod_statuses().into_iter().enumerate() {
            object["metadata"]["name"] = format!("{prefix}-{index}").into();
            object["spec"]["nodeName"] = if index == 0 { "" } else { prefix }.into();
            cluster.create(object.clone());
            cluster.pods("default").patch_status(name(&object), status);
        }
    }
    cluster.nodes().delete(prefix);
}

fn follow(cluster: &Cluster, runtime: &tokio::runtime::Runtime) -> Arc<Cache> {
    follow_with(&cluster.kubeconfig(), runtime)
}

fn follow_with(kubeconfig: &std::path::Path, runtime: &tokio::runtime::Runtime) -> Arc<Cache> {
    let cache =
        Arc::new(Cache::new(&[Watch::<Pod>::all().into(), Watch::<Node>::all().into(), node_lease::watch().into()]));
    let api = runtime.block_on(ApiClient::connect(Some(kubeconfig), None)).unwrap();
    let followed = cache.clone();
    runtime.spawn(async move { followed.follow(&api, drop).await });
    wait_until("the lists", || cache.obstacle().is_none());
    cache
}

/// `seen_at` gives the one field that comes from our own clock.
fn assert_same<R: Record + Debug>(cache: &Cache, stored: &[Value], seen_at: fn(&R) -> Timestamp) {
    let both = || {
        let cached = cache.view().list::<R>();
        let decode = |(json, cached): (&Value, &Arc<Object<R>>)| {
            let mut object = Object::<R>::from_value(json).unwrap();
            R::compact(&mut object, None, seen_at(cached));
            object
        };
        // As text, which also shows the fields that equality skips.
        [format!("{cached:#?}"), format!("{:#?}", stored.iter().zip(&cached).map(decode).collect::<Vec<_>>())]
            .map(|text| (cached.len(), text))
    };
    eventually("equal records", both, |[cached, decoded]| cached.0 == stored.len() && cached == decoded);
}

#[test]
fn listed_and_watched_records_equal_those_of_json() {
    for version in ["1.18.8", "1.34.3"] {
        let (cluster, runtime) = (Cluster::private().version(version).start(), tokio::runtime::Runtime::new().unwrap());
        store(&cluster, "listed");
        let cache = follow(&cluster, &runtime);
        store(&cluster, "watched");
        assert_same::<Pod>(&cache, &cluster.pods("default").list(), |_| Timestamp::UNIX_EPOCH);
        assert_same::<Node>(&cache, &cluster.nodes().list(), |node| node.heard_at.0);
        let leases = cluster.api("coordination.k8s.io/v1", "leases").within(lease::NAMESPACE);
        assert_same::<Lease>(&cache, &leases.list(), |lease| lease.heard_at);
    }
}

#[test]
fn a_long_list_is_complete_in_pages_and_takes_two_requests_once_the_servers_cache_is_current() {
    const COUNT: usize = 1300;
    let (cluster, runtime) = (Cluster::private().start(), tokio::runtime::Runtime::new().unwrap());
    for index in 0..COUNT {
        cluster.nodes().create(json!({"metadata": {"name": format!("n{index}")}}));
    }
    let served = || {
        let metrics = cluster.get_path("/metrics").unwrap().body;
        let parts = ["apiserver_request_total{", "resource=\"nodes\"", "verb=\"LIST\"", "code=\"200\""];
        let line = text(&metrics).lines().find(|line| parts.iter().all(|part| line.contains(part)));
        line.map_or(0, |line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap())
    };
    let requests_of_a_list = || {
        let before = served();
        assert_eq!(follow(&cluster, &runtime).view().list::<Node>().len(), COUNT);
        served() - before
    };

    // The server's cache of nodes hears nothing of a write to another kind, and so stays behind.
    cluster.namespace();
    requests_of_a_list();

    let while_a_node_changes = || {
        thread::scope(|scope| {
            let list = scope.spawn(requests_of_a_list);
            while !list.is_finished() {
                cluster.nodes().patch("n0", json!({"metadata": {"labels": {"beat": unique("at")}}}));
                thread::sleep(Duration::from_millis(100));
            }
            list.join().unwrap()
        })
    };
    eventually_eq("the requests of a list", while_a_node_changes, 2);

    // A connection that breaks while the server stays up costs no list of that length.
    let proxy = yurt_fault_proxy::Proxy::start(cluster.url(), cluster.ca(), Vec::new(), 0).unwrap();
    let kubeconfig = cluster.folder().join("through-proxy");
    std::fs::write(&kubeconfig, yurt_testbed::read(cluster.kubeconfig()).replace(cluster.url(), proxy.url())).unwrap();
    let cache = follow_with(&kubeconfig, &runtime);
    let requests_after_a_break = || {
        let (before, beat) = (served(), unique("at"));
        proxy.sever();
        cluster.nodes().patch("n0", json!({"metadata": {"labels": {"beat": beat}}}));
        let is_seen = || cache.view().get::<Node>("n0").unwrap().meta.labels.get("beat") == Some(beat.as_str());
        wait_until("the watch to resume", is_seen);
        served() - before
    };
    eventually_eq("the lists after a break", requests_after_a_break, 0);
}
