//! What a running fleet keeps doing: Leases every 10 s, node statuses every 5 minutes, and 20 pod changes a second.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
    thread::{self, JoinHandle, sleep},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use serde_json::json;
use yurt_testbed::{Client, Cluster, now};

use super::{
    Flags,
    etcd::{self, BATCH, Model},
    objects::node_name,
    pods,
};

const POD_PERIOD: Duration = Duration::from_millis(50);
const LEASE_PERIOD: Duration = Duration::from_secs(10);
const STATUS_PERIOD: Duration = Duration::from_mins(5);
/// Several, so that one slow answer does not lower the rate.
const POD_WRITERS: u32 = 4;

#[derive(Default)]
struct State {
    paused: AtomicBool,
    finished: AtomicBool,
    pod_changes: AtomicU32,
}

pub(super) struct Load {
    state: Arc<State>,
    threads: Vec<JoinHandle<Result<()>>>,
}

impl Load {
    pub(super) fn start(cluster: &Cluster, &Flags { nodes, pods, .. }: &Flags) -> Result<Self> {
        let mut load = Self { state: Arc::default(), threads: Vec::new() };

        let (etcd, lease) = (cluster.etcd(), lease_model(cluster)?);
        let batches = nodes.div_ceil(BATCH / 10);
        let renew = move |turn: u32| {
            let (batch, seconds) = (turn % batches, varint(Timestamp::now().as_second()));
            let copy = |index: u32| lease.copy(&[node_name(index).as_bytes(), &seconds]);
            etcd::put(&etcd, (batch..nodes).step_by(batches as usize).map(copy))
        };
        (0..batches).try_for_each(&renew)?;
        load.every(LEASE_PERIOD / batches, renew);

        let statuses = cluster.nodes().subresource("status");
        load.every(STATUS_PERIOD / nodes, move |turn| {
            let patch = json!({"status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": now()}]}});
            Ok(statuses.try_strategic_patch(&node_name(turn % nodes), patch).map(drop)?)
        });

        for _ in 0..POD_WRITERS {
            let (client, state) = (Client::clone(cluster), load.state.clone());
            load.every(POD_PERIOD * POD_WRITERS, move |_| {
                // A pod fails its probe, and then passes it.
                let change = state.pod_changes.fetch_add(1, Ordering::Relaxed);
                let (index, ready) = (change / 20 * 10 + change % 10, if change % 20 < 10 { "False" } else { "True" });
                let condition = |kind| json!({"type": kind, "status": ready, "lastTransitionTime": now()});
                let patch = json!({"status": {"conditions": [condition("ContainersReady"), condition("Ready")]}});
                let statuses = client.pods(&pods::namespace(index % pods)).subresource("status");
                Ok(statuses.try_strategic_patch(&pods::pod_name(index % pods), patch).map(drop)?)
            });
        }
        Ok(load)
    }

    /// It catches up on a stall of up to a second, and skips a longer one.
    fn every(&mut self, period: Duration, work: impl Fn(u32) -> Result<()> + Send + 'static) {
        let state = self.state.clone();
        self.threads.push(thread::spawn(move || {
            let mut due = Instant::now();
            for turn in (0..u32::MAX).take_while(|_| !state.finished.load(Ordering::Relaxed)) {
                due = if due.elapsed() > Duration::from_secs(1) { Instant::now() } else { due + period };
                sleep(due.saturating_duration_since(Instant::now()));
                if !state.paused.load(Ordering::Relaxed) {
                    work(turn)?;
                }
            }
            Ok(())
        }));
    }

    pub(super) fn pod_changes(&self) -> u32 {
        self.state.pod_changes.load(Ordering::Relaxed)
    }

    pub(super) fn paused<T>(&self, work: impl FnOnce() -> T) -> T {
        self.state.paused.store(true, Ordering::Relaxed);
        let result = work();
        self.state.paused.store(false, Ordering::Relaxed);
        result
    }

    /// Fails if any part of the load stopped early, which would void the figures.
    pub(super) fn finish(self) -> Result<()> {
        self.state.finished.store(true, Ordering::Relaxed);
        self.threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| anyhow!("the load panicked"))?)
    }
}

fn lease_model(cluster: &Cluster) -> Result<Model> {
    let (name, renewed) = ("node-zzzzzz", Timestamp::from_second(2_000_000_000)?);
    let leases = cluster.api("coordination.k8s.io/v1", "leases").within("kube-node-lease");
    let owner =
        json!({"apiVersion": "v1", "kind": "Node", "name": name, "uid": "00000000-0000-4000-8000-000000000000"});
    leases.param("fieldManager", "kubelet").create(json!({
        "metadata": {"name": name, "ownerReferences": [owner]},
        "spec": {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": format!("{renewed:.6}")},
    }));
    let markers = [name.as_bytes(), &varint(renewed.as_second())];
    let model = Model::read(&cluster.etcd(), &format!("/registry/leases/kube-node-lease/{name}"), &markers);
    leases.delete(name);
    model
}

/// Protobuf's form of the seconds of any time from 1979 to 3058.
fn varint(seconds: i64) -> [u8; 5] {
    std::array::from_fn(|index| (seconds >> (7 * index)).to_le_bytes()[0] & 0x7f | if index < 4 { 0x80 } else { 0 })
}
