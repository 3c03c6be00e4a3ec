mod delegate;
mod eviction;
mod heartbeats;
mod properties;
mod readiness;
mod taints;
mod zones;

use std::{
    collections::BTreeSet,
    ops::{Deref, DerefMut},
    time::Duration,
};

use serde_json::{Value, json};
use yurt_api::{
    json::{items, text},
    kind::{LEASE, NODE, POD},
};
use yurt_simulator::{AppliedWrite, Simulator};

const UNREACHABLE: [&str; 2] = ["unreachable:NoExecute", "unreachable:NoSchedule"];
const NO_TAINTS: [&str; 0] = [];

/// A cluster whose live nodes renew their Leases every ten seconds.
struct LifecycleCluster {
    simulator: Simulator,
    live: BTreeSet<String>,
}

impl Deref for LifecycleCluster {
    type Target = Simulator;

    fn deref(&self) -> &Simulator {
        &self.simulator
    }
}

impl DerefMut for LifecycleCluster {
    fn deref_mut(&mut self) -> &mut Simulator {
        &mut self.simulator
    }
}

impl LifecycleCluster {
    /// Its nodes have been Ready for a minute, and have just renewed their Leases.
    fn new(flags: &[&str], nodes: &[&str]) -> Self {
        let mut cluster =
            Self { simulator: Simulator::with_flags(crate::CONTROLLERS, flags).unwrap(), live: BTreeSet::new() };
        // The last release whose grace period is 40 s.
        cluster.set_server_minor_version(31);
        for node in nodes {
            cluster.join(node, &json!({}));
        }
        cluster.run(60);
        cluster
    }

    fn join(&mut self, name: &str, labels: &Value) {
        self.put(NODE, json!({"metadata": {"name": name, "labels": labels}}));
        self.report(name, "True");
    }

    /// The node's kubelet posts its status, and renews its Lease from now on.
    fn report(&mut self, node: &str, ready: &str) {
        let now = self.now();
        let conditions = [("MemoryPressure", "False"), ("DiskPressure", "False"), ("Ready", ready)].map(
            |(name, status)| json!({"type": name, "status": status, "lastHeartbeatTime": now, "lastTransitionTime": now}),
        );
        self.edit(node, &json!({"status": {"conditions": conditions}}));
        self.renew(node, &json!({}));
        self.live.insert(node.to_owned());
    }

    fn renew(&mut self, node: &str, annotations: &Value) {
        let metadata = json!({"namespace": "kube-node-lease", "name": node, "annotations": annotations});
        let lease = json!({"metadata": metadata, "spec": {"renewTime": self.now()}});
        self.put(LEASE, lease);
    }

    fn silence(&mut self, nodes: &[&str]) {
        self.live.retain(|node| !nodes.contains(&node.as_str()));
    }

    fn edit(&mut self, node: &str, patch: &Value) {
        self.patch(NODE, node, patch).unwrap();
    }

    fn run(&mut self, seconds: u64) -> Vec<AppliedWrite> {
        let mut applied = self.settle().unwrap();
        for _ in 0..seconds {
            applied.append(&mut self.advance(Duration::from_secs(1)).unwrap());
            if self.now().as_second() % 10 == 0 {
                self.live.clone().iter().for_each(|node| self.renew(node, &json!({})));
            }
        }
        applied
    }

    /// A ready pod that tolerates both outages for `seconds`.
    fn start_pod(&mut self, name: &str, node: &str, seconds: Option<i64>) {
        let conditions = ["ContainersReady", "Ready"].map(|name| json!({"type": name, "status": "True"}));
        let spec = json!({"nodeName": node, "tolerations": tolerations(seconds)});
        let status = json!({"phase": "Running", "conditions": conditions});
        self.put(POD, json!({"metadata": {"namespace": "apps", "name": name}, "spec": spec, "status": status}));
    }

    fn has_pod(&self, name: &str) -> bool {
        self.get(POD, &format!("apps/{name}")).is_some()
    }

    fn pod_is_ready(&self, name: &str) -> bool {
        condition(self.get(POD, &format!("apps/{name}")).unwrap(), "Ready")["status"] == "True"
    }

    fn node(&self, name: &str) -> &Value {
        self.get(NODE, name).unwrap()
    }

    fn ready(&self, node: &str) -> &str {
        text(&condition(self.node(node), "Ready")["status"])
    }

    /// Sorted, as `key:effect` without the key's prefix.
    fn taints(&self, node: &str) -> Vec<String> {
        let name =
            |taint: &Value| format!("{}:{}", text(&taint["key"]).rsplit('/').next().unwrap(), text(&taint["effect"]));
        let sorted: BTreeSet<_> = items(&self.node(node)["spec"]["taints"]).iter().map(name).collect();
        sorted.into_iter().collect()
    }

    /// The nodes that have a NoExecute taint.
    fn draining(&self) -> Vec<&str> {
        let names = self.list(NODE).into_iter().map(|node| text(&node["metadata"]["name"]));
        names.filter(|node| self.taints(node).iter().any(|taint| taint.ends_with("NoExecute"))).collect()
    }

    /// The names of the objects that got an Event with this reason.
    fn told(&self, reason: &str) -> Vec<&str> {
        self.events().iter().filter(|event| event.reason == reason).map(|event| event.subject.key.name()).collect()
    }
}

fn tolerations(seconds: Option<i64>) -> Value {
    let toleration = |outage| {
        let key = format!("node.kubernetes.io/{outage}");
        json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds})
    };
    json!(["not-ready", "unreachable"].map(toleration))
}

fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    items(&object["status"]["conditions"]).iter().find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
}
