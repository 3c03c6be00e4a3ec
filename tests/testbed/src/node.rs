//! Simulated nodes: what a kubelet tells the API server about its machine.

use std::{
    net::Ipv6Addr,
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{ApiError, Client, Cluster, Resource, condition, items, kubelet, name, now, text};

pub(crate) const POOL_LABEL: &str = "apps.openyurt.io/nodepool";
const EDGE_LABEL: &str = "openyurt.io/is-edge-worker";
/// On a node: no pod turns ready there whose image begins with this text. Removing it repairs the node.
const CANNOT_RUN: &str = "testbed/cannot-run";
const STATUS_PERIOD: Duration = Duration::from_mins(5);

/// A Ready edge node in no pool, unless told otherwise.
#[must_use]
pub struct NodeSetup<'a> {
    cluster: &'a Cluster,
    object: Value,
    heartbeat: Duration,
    runs_pods: bool,
}

impl<'a> NodeSetup<'a> {
    pub(crate) fn new(cluster: &'a Cluster, name: &str) -> Self {
        let room = json!({"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "250"});
        let labels = json!({
            EDGE_LABEL: "true",
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
        });
        let object = json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": labels},
            "status": {
                "addresses": [{"type": "InternalIP", "address": next_address()}, {"type": "Hostname", "address": name}],
                "capacity": room,
                "allocatable": room,
                "conditions": conditions(true, &Value::Null),
                "nodeInfo": {"kubeletVersion": format!("v1.{}.0", cluster.minor()), "operatingSystem": "linux"},
            },
        });
        Self { cluster, object, heartbeat: Duration::from_secs(10), runs_pods: true }
    }

    pub fn pool(self, pool: &str) -> Self {
        self.label(POOL_LABEL, pool)
    }

    pub fn cloud(self) -> Self {
        self.label(EDGE_LABEL, "false")
    }

    pub fn label(self, key: &str, value: &str) -> Self {
        self.edit(|node| node["metadata"]["labels"][key] = value.into())
    }

    pub fn without_label(self, key: &str) -> Self {
        self.edit(|node| drop(node["metadata"]["labels"].as_object_mut().map(|labels| labels.remove(key))))
    }

    pub fn annotation(self, key: &str, value: &str) -> Self {
        self.edit(|node| node["metadata"]["annotations"][key] = value.into())
    }

    pub fn edit(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        edit(&mut self.object);
        self
    }

    /// How often the Lease is renewed. The default is a kubelet's: 10 s.
    pub fn heartbeat(mut self, period: Duration) -> Self {
        self.heartbeat = period;
        self
    }

    /// Gives the node hardware on which the images that begin with `prefix` never turn ready.
    pub fn cannot_run(self, prefix: &str) -> Self {
        self.annotation(CANNOT_RUN, prefix)
    }

    /// Leaves the node's pods to the test.
    pub fn without_pods(mut self) -> Self {
        self.runs_pods = false;
        self
    }

    /// The Node alone, for a test that creates it and plays the kubelet itself.
    pub fn object(self) -> Value {
        self.object
    }

    #[track_caller]
    pub fn start(self) -> Node {
        let Self { cluster, object, heartbeat, runs_pods } = self;
        let created = cluster.nodes().create(object);
        let node = Node(Arc::new(Machine {
            client: Client::clone(cluster),
            name: name(&created).into(),
            uid: text(&created["metadata"]["uid"]).into(),
            address: text(&created["status"]["addresses"][0]["address"]).into(),
            heartbeat,
            runs_pods,
            began_faulty: created["metadata"]["annotations"][CANNOT_RUN].is_string(),
            state: Mutex::new(State { silent: false, ready: true, renewed: Instant::now(), posted: Instant::now() }),
        }));
        node.renew_lease().expect("cannot create a node's Lease");
        cluster.own_nodes.lock().push(node.clone());
        cluster.kubelets.add(node.clone());
        node.catch_up_on_pods();
        node
    }
}

/// Keeps running when this handle is dropped.
#[derive(Clone)]
pub struct Node(Arc<Machine>);

struct Machine {
    client: Client,
    name: String,
    uid: String,
    address: String,
    heartbeat: Duration,
    runs_pods: bool,
    /// Only then is the Node read again for each pod.
    began_faulty: bool,
    /// Held during each request, so that nothing is sent once `silence` has returned.
    state: Mutex<State>,
}

struct State {
    silent: bool,
    ready: bool,
    renewed: Instant,
    posted: Instant,
}

impl Node {
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn address(&self) -> &str {
        &self.0.address
    }

    /// The Node as it is now.
    #[track_caller]
    pub fn get(&self) -> Value {
        self.0.client.nodes().get(self.name())
    }

    /// Cuts the link: no heartbeat, no status, and no pod starts or finishes.
    pub fn silence(&self) {
        self.0.state.lock().silent = true;
    }

    #[track_caller]
    pub fn revive(&self) {
        self.0.state.lock().silent = false;
        self.heartbeat();
        self.catch_up_on_pods();
    }

    /// Keeps the heartbeat, and reports this from now on.
    #[track_caller]
    pub fn set_ready(&self, ready: bool) {
        self.0.state.lock().ready = ready;
        self.heartbeat();
    }

    /// Renews the Lease and posts the status now, unless the node is silent.
    #[track_caller]
    pub fn heartbeat(&self) {
        self.report(&mut self.0.state.lock(), true).expect("a node cannot report");
    }

    /// Stops the node and deletes it.
    pub fn remove(&self) {
        self.silence();
        self.0.client.nodes().try_delete(self.name()).ok();
    }

    pub(crate) fn runs_pods(&self) -> bool {
        self.0.runs_pods
    }

    pub(crate) fn heartbeat_if_due(&self) {
        let mut state = self.0.state.lock();
        if state.renewed.elapsed() >= self.0.heartbeat {
            let is_status_due = state.posted.elapsed() >= STATUS_PERIOD;
            // Any other failure is left to the next heartbeat.
            state.silent |= self.report(&mut state, is_status_due).is_err_and(|error| error.code == 404);
        }
    }

    pub(crate) fn run(&self, pod: &Value) {
        let state = self.0.state.lock();
        if self.runs_pods() && !state.silent {
            kubelet::run_pod(&self.0.client, self.address(), self.failing_here(pod).as_ref().unwrap_or(pod));
        }
    }

    /// A copy of the pod that fails its readiness probe, if this machine cannot run it.
    fn failing_here(&self, pod: &Value) -> Option<Value> {
        let node = self.0.began_faulty.then(|| self.0.client.nodes().try_get(self.name()))?.ok()?.body;
        let prefix = node["metadata"]["annotations"][CANNOT_RUN].as_str()?;
        items(&pod["spec"]["containers"]).iter().find(|container| text(&container["image"]).starts_with(prefix))?;
        let mut failing = pod.clone();
        failing["metadata"]["annotations"][kubelet::BEHAVIOUR] = "unready".into();
        Some(failing)
    }

    fn catch_up_on_pods(&self) {
        if self.runs_pods() {
            let own = self.0.client.api("v1", "pods").param("fieldSelector", &format!("spec.nodeName={}", self.name()));
            own.list().iter().for_each(|pod| self.run(pod));
        }
    }

    /// Like a kubelet, it also posts its status when somebody has overwritten it.
    fn report(&self, state: &mut State, must_post: bool) -> Result<(), ApiError> {
        if state.silent {
            return Ok(());
        }
        state.renewed = Instant::now();
        let nodes = self.0.client.nodes();
        let seen = nodes.try_get(self.name())?.body;
        self.renew_lease()?;
        if must_post || condition(&seen, "Ready")["status"] != kubelet::status(state.ready) {
            let patch = json!({"status": {"conditions": conditions(state.ready, &seen)}});
            nodes.subresource("status").try_strategic_patch(self.name(), patch)?;
            state.posted = Instant::now();
        }
        Ok(())
    }

    fn renew_lease(&self) -> Result<(), ApiError> {
        let leases: Resource = self.0.client.api("coordination.k8s.io/v1", "leases").within("kube-node-lease");
        let owner = json!({"apiVersion": "v1", "kind": "Node", "name": self.name(), "uid": self.0.uid});
        let renewed = format!("{:.6}", jiff::Timestamp::now());
        let lease = json!({
            "metadata": {"name": self.name(), "ownerReferences": [owner]},
            "spec": {"holderIdentity": self.name(), "leaseDurationSeconds": 40, "renewTime": renewed},
        });
        match leases.try_patch(self.name(), lease.clone()) {
            Err(error) if error.code == 404 => leases.try_create(lease).map(drop),
            patched => patched.map(drop),
        }
    }
}

fn conditions(ready: bool, node: &Value) -> Value {
    let conditions = [
        ("MemoryPressure", false, "KubeletHasSufficientMemory"),
        ("DiskPressure", false, "KubeletHasNoDiskPressure"),
        ("PIDPressure", false, "KubeletHasSufficientPID"),
        ("Ready", ready, if ready { "KubeletReady" } else { "KubeletNotReady" }),
    ];
    let entry = |(kind, holds, reason): (&str, bool, &str)| {
        let mut entry = kubelet::condition_of(node, kind, holds);
        entry["reason"] = reason.into();
        entry["message"] = "simulated".into();
        entry["lastHeartbeatTime"] = now().into();
        entry
    };
    conditions.into_iter().map(entry).collect()
}

/// From the ranges kept for documentation: the 762 of IPv4, then IPv6.
fn next_address() -> String {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let index = TAKEN.fetch_add(1, Ordering::Relaxed);
    match ["192.0.2", "198.51.100", "203.0.113"].get(usize::from(index / 254)) {
        Some(network) => format!("{network}.{}", index % 254 + 1),
        None => Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, index).to_string(),
    }
}
