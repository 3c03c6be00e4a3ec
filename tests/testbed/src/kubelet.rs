//! Drives a cluster's simulated nodes, and runs their pods.

use std::{
    collections::HashMap,
    net::Ipv4Addr,
    sync::{
        Arc, Once, Weak,
        atomic::{AtomicU32, Ordering},
    },
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Client, Node, condition, items, name, node::POOL_LABEL, now, text};

/// On a pod: `unready` fails its readiness probe, and `ignore` leaves it to the test.
pub(crate) const BEHAVIOUR: &str = "testbed/kubelet";
const PRE_PULL_OF: &str = "fleet.yurtmanager.io/pre-pull-of";
const TICK: Duration = Duration::from_millis(100);

/// Its threads end when it is dropped.
pub(crate) struct Kubelets {
    client: Client,
    nodes: Mutex<HashMap<String, Node>>,
    pod_watch: Once,
}

impl Kubelets {
    pub(crate) fn start(client: Client) -> Arc<Self> {
        let kubelets = Arc::new(Self { client, nodes: Mutex::default(), pod_watch: Once::new() });
        let weak = Arc::downgrade(&kubelets);
        thread::spawn(move || {
            while let Some(nodes) = weak.upgrade().map(|kubelets| kubelets.nodes.lock().clone()) {
                nodes.values().take_while(|_| weak.strong_count() > 0).for_each(Node::heartbeat_if_due);
                thread::sleep(TICK);
            }
        });
        kubelets
    }

    pub(crate) fn add(self: &Arc<Self>, node: Node) {
        if node.runs_pods() {
            let (weak, client) = (Arc::downgrade(self), self.client.clone());
            self.pod_watch.call_once(|| drop(thread::spawn(move || watch_pods(&weak, &client))));
        }
        self.nodes.lock().insert(node.name().into(), node);
    }

    pub(crate) fn of_pool(&self, pool: &str) -> Vec<Node> {
        let members = self.client.nodes().labelled(&format!("{POOL_LABEL}={pool}")).names();
        let nodes = self.nodes.lock();
        members.iter().filter_map(|member| nodes.get(member).cloned()).collect()
    }
}

/// Each new watch begins with all pods, which also retries whatever failed.
fn watch_pods(kubelets: &Weak<Kubelets>, client: &Client) {
    let bound = client.api("v1", "pods").param("fieldSelector", "spec.nodeName!=").param("timeoutSeconds", "20");
    // Without a version, 1.34 waits for its cache of pods to reach etcd's newest, which it may never do if no pod changes.
    let bound = bound.param("resourceVersion", "0");
    while kubelets.strong_count() > 0 {
        for event in bound.watch_with_existing().filter(|event| event["type"] != "DELETED") {
            let Some(kubelets) = kubelets.upgrade() else { return };
            let node = kubelets.nodes.lock().get(text(&event["object"]["spec"]["nodeName"])).cloned();
            if let Some(node) = node {
                node.run(&event["object"]);
            }
        }
        thread::sleep(TICK);
    }
}

pub(crate) fn run_pod(client: &Client, host: &str, pod: &Value) {
    let metadata = &pod["metadata"];
    let (pods, behaviour) = (client.pods(text(&metadata["namespace"])), &metadata["annotations"][BEHAVIOUR]);
    if behaviour == "ignore" {
        return;
    }
    if !metadata["deletionTimestamp"].is_null() {
        if metadata["deletionGracePeriodSeconds"] != 0 {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}});
            pods.try_delete_with(name(pod), options).ok();
        }
        return;
    }
    if metadata["labels"][PRE_PULL_OF].is_string() {
        if pod["status"]["containerStatuses"].is_null() {
            pods.subresource("status").try_strategic_patch(name(pod), json!({"status": pulled(pod)})).ok();
        }
        return;
    }
    let images = |containers: &Value| items(containers).iter().map(|one| one["image"].clone()).collect::<Vec<_>>();
    let wanted = images(&pod["spec"]["containers"]);
    let ready = behaviour != "unready" && !wanted.iter().any(is_broken);
    let is_current =
        condition(pod, "Ready")["status"] == status(ready) && images(&pod["status"]["containerStatuses"]) == wanted;
    if !is_current && !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed") {
        let guard = json!({"resourceVersion": metadata["resourceVersion"]});
        let patch = json!({"metadata": guard, "status": running(pod, host, ready)});
        pods.subresource("status").try_strategic_patch(name(pod), patch).ok();
    }
}

/// The status of a pod that only pulls images. The tag `missing` is not found, and the tag `slow` times out.
fn pulled(pod: &Value) -> Value {
    let container = |container: &Value| {
        let (name, image) = (&container["name"], &container["image"]);
        let waiting = |message: &str| ("", json!({"waiting": {"reason": "ErrImagePull", "message": message}}));
        let (id, state) = match text(image).rsplit(':').next() {
            Some("missing") => waiting("failed to resolve reference: not found"),
            Some("slow") => waiting("failed to copy: i/o timeout"),
            _ => ("sha256:0", json!({"terminated": {"exitCode": 128, "reason": "StartError"}})),
        };
        json!({"name": name, "image": image, "imageID": id, "ready": false, "restartCount": 0, "state": state})
    };
    let containers: Vec<Value> = items(&pod["spec"]["containers"]).iter().map(container).collect();
    let phase = if containers.iter().any(|container| container["imageID"] == "") { "Pending" } else { "Failed" };
    json!({"phase": phase, "containerStatuses": containers})
}

fn is_broken(image: &Value) -> bool {
    text(image).ends_with(":broken")
}

fn running(pod: &Value, host: &str, ready: bool) -> Value {
    let address = match pod["status"]["podIP"].as_str() {
        Some(address) => address.into(),
        None if pod["spec"]["hostNetwork"] == true => host.into(),
        None => next_pod_address(),
    };
    let container = |container: &Value| {
        let state = if is_broken(&container["image"]) {
            json!({"waiting": {"reason": "CrashLoopBackOff"}})
        } else {
            json!({"running": {"startedAt": now()}})
        };
        let (name, image) = (&container["name"], &container["image"]);
        json!({"name": name, "image": image, "imageID": "", "ready": ready, "restartCount": 0, "state": state})
    };
    let conditions = [("PodScheduled", true), ("Initialized", true), ("ContainersReady", ready), ("Ready", ready)];
    json!({
        "phase": "Running",
        "hostIP": host,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": pod["status"]["startTime"].as_str().map_or_else(now, Into::into),
        "conditions": conditions.map(|(kind, holds)| condition_of(pod, kind, holds)),
        "containerStatuses": items(&pod["spec"]["containers"]).iter().map(container).collect::<Value>(),
    })
}

pub(crate) fn status(holds: bool) -> &'static str {
    if holds { "True" } else { "False" }
}

/// Keeps the transition time that `object` has, if the status stays.
pub(crate) fn condition_of(object: &Value, kind: &str, holds: bool) -> Value {
    let before = condition(object, kind);
    let since = if before["status"] == status(holds) { before["lastTransitionTime"].clone() } else { now().into() };
    json!({"type": kind, "status": status(holds), "lastTransitionTime": since})
}

/// From 198.18.0.0/15, which is kept for tests and routed nowhere.
fn next_pod_address() -> String {
    static TAKEN: AtomicU32 = AtomicU32::new(1);
    Ipv4Addr::from(Ipv4Addr::new(198, 18, 0, 0).to_bits() + TAKEN.fetch_add(1, Ordering::Relaxed) % (1 << 17))
        .to_string()
}
