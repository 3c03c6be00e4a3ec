//! A simulator with the parts of Kubernetes that autonomy works beside: kubelets, the node controller and the endpoint
//! controllers. Each node runs one pod of the same name, and all are behind the Service `web`.

use std::{
    collections::BTreeMap,
    ops::{Deref, DerefMut},
    time::Duration,
};

use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{
    json::{items, text},
    keys::{self, POOL_AUTONOMY},
    kind::{ENDPOINT_SLICE, ENDPOINTS, LEASE, NODE, POD},
    nodepool,
};
use yurt_kubernetes::cached::{lease, pod::Outage};
use yurt_runtime::{ManagerSettings, Registration};
use yurt_simulator::{AppliedWrite, Simulator};

/// The default of `--node-monitor-grace-period` on the simulator's release of Kubernetes.
pub(super) const GRACE: u64 = 50;
const HEARTBEAT: i64 = 10;
pub(super) const HELD: [Option<i64>; 2] = [None, None];
pub(super) const ORIGINAL: [Option<i64>; 2] = [Some(300), Some(300)];

pub(super) struct SiteCluster {
    simulator: Simulator,
    kubelets: BTreeMap<String, SimulatedKubelet>,
    /// While false, nobody marks a silent node.
    pub(super) node_controller_runs: bool,
    pub(super) webhooks_answer: bool,
}

struct SimulatedKubelet {
    linked: bool,
    renewed: Timestamp,
}

pub(super) fn tolerations(seconds: [Option<i64>; 2]) -> Value {
    let toleration = |(outage, seconds): (Outage, Option<i64>)| {
        let mut toleration = json!({"key": outage.taint().key, "operator": "Exists", "effect": "NoExecute"});
        if let Some(seconds) = seconds {
            toleration["tolerationSeconds"] = seconds.into();
        }
        toleration
    };
    Outage::BOTH.into_iter().zip(seconds).map(toleration).collect()
}

pub(super) fn annotation(key: &str, value: impl Into<Value>) -> Value {
    json!({"metadata": {"annotations": {key: value.into()}}})
}

/// A pod's status, given what its kubelet last said and its Ready condition.
pub(super) fn pod_status(containers_ready: bool, ready: bool) -> Value {
    let ready = json!({"type": "Ready", "status": if ready { "True" } else { "False" }});
    json!({"status": {"phase": "Running", "conditions": [ready], "containerStatuses": [{"ready": containers_ready}]}})
}

impl SiteCluster {
    pub(super) fn new() -> Self {
        let simulator = Simulator::with_flags(crate::CONTROLLERS, &[]).unwrap();
        Self { simulator, kubelets: BTreeMap::new(), node_controller_runs: true, webhooks_answer: true }
    }

    /// The edge node `n` with one annotation, settled.
    pub(super) fn edge(key: &str, value: &str) -> Self {
        let mut cluster = Self::new();
        cluster.add_node("n", &json!({keys::EDGE_WORKER: "true"}));
        cluster.edit_node("n", &annotation(key, value));
        cluster.step();
        cluster
    }

    /// The autonomous site `site` with the nodes `n0`, `n1` and so on, none of which runs an agent, long settled.
    pub(super) fn site(nodes: usize) -> Self {
        let mut cluster = Self::new();
        cluster.put(nodepool::KIND, json!({"metadata": {"name": "site", "annotations": {POOL_AUTONOMY: "Site"}}}));
        (0..nodes).for_each(|index| cluster.add_node(&format!("n{index}"), &json!({keys::NODE_POOL: "site"})));
        cluster.run(2 * GRACE);
        cluster
    }

    /// Restarts the manager with the stand-ins of `podbinding` in its place. It is elected through the Lease `own`.
    pub(super) fn switch_off(&mut self) {
        let settings = ManagerSettings { lease: Some("own".into()), ..ManagerSettings::default() };
        let (podbinding, webhooks) = crate::CONTROLLERS.split_first().unwrap();
        let enable = |it: &Registration| it.enable(&clap::ArgMatches::default(), &settings).unwrap();
        let mut simulator =
            Simulator::new(podbinding.stand_ins.iter().chain(webhooks).map(enable).collect(), self.now());
        for kind in [nodepool::KIND, NODE, LEASE, POD, ENDPOINTS, ENDPOINT_SLICE] {
            self.list(kind).into_iter().for_each(|object| simulator.put(kind, object.clone()));
        }
        simulator.restart();
        self.simulator = simulator;
        self.sync_endpoints();
    }

    pub(super) fn add_node(&mut self, name: &str, labels: &Value) {
        self.put(NODE, json!({"metadata": {"name": name, "labels": labels}}));
        self.add_pod(name, name, &json!({}));
        self.link(name);
    }

    pub(super) fn add_pod(&mut self, name: &str, node: &str, patch: &Value) {
        let spec = json!({"nodeName": node, "tolerations": tolerations(ORIGINAL)});
        self.put(POD, json!({"metadata": {"name": name, "namespace": "app"}, "spec": spec}));
        self.edit_pod(name, &pod_status(true, true));
        self.edit_pod(name, patch);
    }

    pub(super) fn edit_pod(&mut self, name: &str, patch: &Value) {
        self.patch(POD, &format!("app/{name}"), patch).unwrap();
    }

    pub(super) fn edit_node(&mut self, name: &str, patch: &Value) {
        self.patch(NODE, name, patch).unwrap();
    }

    pub(super) fn edit_pool(&mut self, patch: &Value) {
        self.patch(nodepool::KIND, "site", patch).unwrap();
    }

    pub(super) fn cut(&mut self, node: &str) {
        self.kubelets.get_mut(node).unwrap().linked = false;
    }

    /// The node reports at once, and its pod with the next heartbeat.
    pub(super) fn link(&mut self, node: &str) {
        self.renew(node);
        self.set_ready(node, "True");
    }

    pub(super) fn set_ready(&mut self, node: &str, status: &str) {
        if self.ready(node) != status {
            let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": self.now()});
            self.edit_node(node, &json!({"status": {"conditions": [ready]}}));
        }
    }

    /// What the node controller does when a node's grace has run out.
    pub(super) fn mark_silent(&mut self, node: &str) {
        self.cut(node);
        self.set_ready(node, "Unknown");
        if self.get(POD, &format!("app/{node}")).is_some() {
            self.edit_pod(node, &json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}));
        }
    }

    fn renew(&mut self, node: &str) {
        let now = self.now();
        self.kubelets.insert(node.into(), SimulatedKubelet { linked: true, renewed: now });
        self.put(LEASE, json!({"metadata": {"name": node, "namespace": lease::NAMESPACE}, "spec": {"renewTime": now}}));
    }

    /// Lets so many seconds pass, and returns the manager's writes.
    pub(super) fn run(&mut self, seconds: u64) -> Vec<AppliedWrite> {
        (0..seconds).flat_map(|_| self.step()).collect()
    }

    /// One second.
    pub(super) fn step(&mut self) -> Vec<AppliedWrite> {
        let now = self.now();
        let states = self.kubelets.iter().map(|(name, it)| (name.clone(), it.linked, now.duration_since(it.renewed)));
        let mut pods_changed = self.get(ENDPOINTS, "app/web").is_none();
        for (node, linked, silence) in states.collect::<Vec<_>>() {
            if linked && silence.as_secs() >= HEARTBEAT {
                self.renew(&node);
                if self.get(POD, &format!("app/{node}")).is_some_and(|pod| !is_ready(pod)) {
                    self.edit_pod(&node, &pod_status(true, true));
                    pods_changed = true;
                }
            } else if self.node_controller_runs && silence.as_secs() > GRACE.cast_signed() && !self.is_silent(&node) {
                self.mark_silent(&node);
                pods_changed = true;
            }
        }
        if pods_changed {
            self.sync_endpoints();
        }
        self.advance(Duration::from_secs(1)).unwrap()
    }

    /// Writes what the endpoint controllers would.
    pub(super) fn sync_endpoints(&mut self) {
        let (mut addresses, mut endpoints) = ([Vec::new(), Vec::new()], Vec::new());
        for pod in self.list(POD) {
            let target = json!({"kind": "Pod", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
            let ready = is_ready(pod);
            endpoints.push(json!({"targetRef": target, "conditions": {"ready": ready, "serving": ready}}));
            addresses[usize::from(ready)].push(json!({"targetRef": target}));
        }
        let subsets = json!([{"notReadyAddresses": addresses[0], "addresses": addresses[1]}]);
        for (kind, field, list) in [(ENDPOINTS, "subsets", subsets), (ENDPOINT_SLICE, "endpoints", json!(endpoints))] {
            let fresh = json!({"metadata": {"name": "web", "namespace": "app"}});
            let mut object = self.get(kind, "app/web").cloned().unwrap_or(fresh);
            object[field] = list;
            if self.webhooks_answer {
                assert_eq!(self.submit("endpoint-controller", kind, object).unwrap().refusal, None);
            } else {
                self.put(kind, object);
            }
        }
    }

    /// The pods that get traffic. The Endpoints and the slice must agree.
    pub(super) fn in_service(&self) -> Vec<String> {
        let names = |addresses: Vec<&Value>| {
            let mut names: Vec<String> = addresses.iter().map(|it| text(&it["targetRef"]["name"]).into()).collect();
            names.sort();
            names
        };
        let endpoints = items(&self.get(ENDPOINT_SLICE, "app/web").unwrap()["endpoints"]);
        assert!(endpoints.iter().all(|it| it["conditions"]["ready"] == it["conditions"]["serving"]));
        let in_slice = names(endpoints.iter().filter(|it| it["conditions"]["ready"] == true).collect());
        let addresses = items(&self.get(ENDPOINTS, "app/web").unwrap()["subsets"][0]["addresses"]);
        assert_eq!(in_slice, names(addresses.iter().collect()));
        in_slice
    }

    pub(super) fn pod(&self, name: &str) -> &Value {
        self.get(POD, &format!("app/{name}")).unwrap()
    }

    /// The seconds of the not-ready and the unreachable toleration.
    pub(super) fn seconds(&self, pod: &str) -> [Option<i64>; 2] {
        let all = items(&self.pod(pod)["spec"]["tolerations"]);
        let of = |outage: Outage| all.iter().find(|it| it["key"] == *outage.taint().key).unwrap();
        Outage::BOTH.map(|outage| of(outage)["tolerationSeconds"].as_i64())
    }

    pub(super) fn saved(&self, pod: &str) -> [Option<&str>; 2] {
        Outage::BOTH.map(|outage| self.pod(pod)["metadata"]["annotations"][outage.annotation()].as_str())
    }

    fn ready(&self, node: &str) -> &str {
        text(&self.get(NODE, node).unwrap()["status"]["conditions"][0]["status"])
    }

    pub(super) fn is_silent(&self, node: &str) -> bool {
        self.ready(node) == "Unknown"
    }

    /// The nodes whose pod eviction would take.
    pub(super) fn exposed(&self) -> Vec<String> {
        let with_pod = self.kubelets.keys().filter(|node| self.get(POD, &format!("app/{node}")).is_some());
        with_pod.filter(|node| self.seconds(node) != HELD).cloned().collect()
    }

    /// The pool's condition, or null.
    pub(super) fn connected(&self) -> &Value {
        let conditions = items(&self.get(nodepool::KIND, "site").unwrap()["status"]["conditions"]);
        conditions.iter().find(|condition| condition["type"] == "SiteConnected").unwrap_or(&Value::Null)
    }

    pub(super) fn event_reasons(&self) -> Vec<&str> {
        self.events().iter().map(|event| event.reason.name).collect()
    }

    #[track_caller]
    pub(super) fn assert_restart_writes_nothing(&mut self) {
        self.restart();
        let writes: Vec<String> = self.run(2 * GRACE).iter().map(|write| write.change.to_string()).collect();
        assert_eq!(writes, [""; 0]);
    }
}

fn is_ready(pod: &Value) -> bool {
    pod["status"]["conditions"][0]["status"] == "True"
}

impl Deref for SiteCluster {
    type Target = Simulator;

    fn deref(&self) -> &Simulator {
        &self.simulator
    }
}

impl DerefMut for SiteCluster {
    fn deref_mut(&mut self) -> &mut Simulator {
        &mut self.simulator
    }
}
