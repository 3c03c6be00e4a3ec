//! One workload under one RolloutPolicy, with the real controllers, and what an operator or an outage does to it.

mod actions;
mod hand_edits;
mod pools;
mod pulls;
mod readings;
mod records;
mod site;
mod spec;
mod status;

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};
use yurt_api::{
    keys::{self, ROLLOUT_POLICY, ROLLOUT_RETRY},
    rolloutaction, rolloutpolicy, yurtappoverrider,
};
use yurt_simulator::{AppliedWrite, Simulator};

pub(crate) use self::{
    pools::PoolSetup,
    readings::Reading,
    site::{ObservedSite, PodContent, SiteWrite},
    spec::{DesiredSpec, StatefulSetStrategy, WorkloadKind},
    status::state_in,
};
use crate::kubernetes::{NAME, NAMESPACE, SimulatedKubernetes, daemon_set, key};

/// Times are in seconds. Kubernetes takes one step in each tick.
pub(crate) const TICK: u64 = 10;
pub(crate) const SOAK: u64 = 60;
pub(crate) const DEADLINE: u64 = 150;
/// Long enough for a site to replace its pods, and shorter than the soak.
pub(crate) const STARTUP: u64 = 50;
pub(crate) const POLICY_NAME: &str = "careful";

pub(crate) struct SimulatedFleet {
    pub(crate) cluster: Simulator,
    pub(crate) kubernetes: SimulatedKubernetes,
    pub(crate) workload: WorkloadKind,
    pub(crate) spec: DesiredSpec,
    pub(crate) pools: BTreeMap<String, PoolSetup>,
    /// What the manager has done to sites since this was last taken.
    pub(crate) writes: Vec<SiteWrite>,
    /// Its writes that changed the spec of the workload, the policy or an action. There should never be one.
    pub(crate) spec_edits: Vec<String>,
    /// The next time that it has something to do, the manager dies after this many writes and is started again.
    pub(crate) crash_after: Option<usize>,
    retries: u32,
    actions: u32,
}

impl SimulatedFleet {
    /// A cluster with no pool and no workload yet, and a policy whose one wave is the pool `lab`.
    pub(crate) fn new(workload: WorkloadKind, spec: DesiredSpec) -> Self {
        let own = match workload {
            WorkloadKind::Deployments | WorkloadKind::StatefulSets => yurt_yurtappset::CONTROLLERS,
            WorkloadKind::AppDaemon => yurt_yurtappdaemon::CONTROLLERS,
            WorkloadKind::DaemonSet => yurt_daemonpods::CONTROLLERS,
            WorkloadKind::StaticSet => yurt_yurtstaticset::CONTROLLERS,
        };
        let mut cluster = Simulator::with_flags(&[own, yurt_rolloutpolicy::CONTROLLERS].concat(), &[]).unwrap();
        let policy = json!({
            "waves": [{"name": "canary", "pools": ["lab"], "soak": format!("{SOAK}s")}],
            "progressDeadline": format!("{DEADLINE}s"),
        });
        let metadata = json!({"namespace": NAMESPACE, "name": POLICY_NAME});
        cluster.put(rolloutpolicy::KIND, json!({"metadata": metadata, "spec": policy}));
        let (kubernetes, pools, writes, spec_edits) = Default::default();
        Self {
            cluster,
            kubernetes,
            workload,
            spec,
            pools,
            writes,
            spec_edits,
            crash_after: None,
            retries: 0,
            actions: 0,
        }
    }

    /// These pools, all available on `app:1`.
    pub(crate) fn running(workload: WorkloadKind, pools: &[&str]) -> Self {
        Self::new(workload, DesiredSpec::of("app:1")).installed_in(pools)
    }

    pub(crate) fn installed_in(mut self, pools: &[&str]) -> Self {
        self.install(pools.iter().map(|name| (*name, PoolSetup::default())));
        self.run(STARTUP);
        self.writes.clear();
        self
    }

    /// Creates the pools, and then the workload.
    pub(crate) fn install<'n>(&mut self, pools: impl IntoIterator<Item = (&'n str, PoolSetup)>) {
        for (name, pool) in pools {
            self.register_pool(name, pool);
        }
        self.store_spec();
        self.settle();
        for pool in self.pools.keys().cloned().collect::<Vec<_>>() {
            self.start_static_pods(&pool);
        }
        self.settle();
    }

    pub(crate) fn edit(&mut self, edit: impl FnOnce(&mut DesiredSpec)) {
        let tolerant_before = self.spec.tolerant_pool.clone();
        edit(&mut self.spec);
        for pool in [tolerant_before, self.spec.tolerant_pool.clone()].iter().flatten() {
            self.store_pool(pool);
        }
        self.store_spec();
        self.settle();
    }

    pub(crate) fn release(&mut self, image: &str) {
        self.edit(|spec| spec.image = image.into());
    }

    /// Applies a merge patch to the policy's spec.
    pub(crate) fn edit_policy(&mut self, patch: &Value) {
        self.cluster.patch(rolloutpolicy::KIND, &key(POLICY_NAME), &json!({"spec": patch})).unwrap();
        self.settle();
    }

    pub(crate) fn set_paused(&mut self, paused: bool) {
        self.edit_policy(&json!({"paused": paused}));
    }

    /// The clock starts at midnight, and no test lasts until the late window.
    pub(crate) fn set_window_open(&mut self, open: bool) {
        let start = if open { "00:00" } else { "23:00" };
        let duration = if open { "23h" } else { "30m" };
        self.edit_policy(&json!({"windows": [{"start": start, "duration": duration}]}));
    }

    /// Replaces the policy's freezes with one that is in force for this long.
    pub(crate) fn freeze_for(&mut self, seconds: u64) {
        self.edit_policy(&json!({"freezes": [{"from": "2000-01-01", "to": self.time_in(seconds)}]}));
    }

    pub(crate) fn is_frozen(&self) -> bool {
        self.policy()["spec"]["freezes"][0]["to"].as_str().is_some_and(|end| *end > *self.time_in(0))
    }

    /// Such times compare as their text does.
    pub(crate) fn time_in(&self, seconds: u64) -> String {
        (self.cluster.now() + Duration::from_secs(seconds)).to_string()
    }

    /// `None` removes the annotation.
    pub(crate) fn annotate(&mut self, annotation: &str, value: Option<&str>) {
        let patch = json!({"metadata": {"annotations": {annotation: value}}});
        self.cluster.patch(self.workload.kind(), &key(NAME), &patch).unwrap();
        self.settle();
    }

    pub(crate) fn retry(&mut self) {
        self.retries += 1;
        self.annotate(ROLLOUT_RETRY, Some(&self.retries.to_string()));
    }

    pub(crate) fn restart_manager(&mut self) {
        self.cluster.restart();
        self.settle();
    }

    pub(crate) fn run(&mut self, seconds: u64) {
        for _ in 0..seconds / TICK {
            self.step_kubernetes();
            self.wait(TICK);
        }
    }

    /// Runs until `done`, for at most half an hour.
    #[track_caller]
    pub(crate) fn run_until(&mut self, done: impl Fn(&Self) -> bool) {
        for _ in 0..1800 / TICK {
            if done(self) {
                return;
            }
            self.run(TICK);
        }
        panic!("it never got there: {}; {}", self.images(), self.rollout());
    }

    pub(crate) fn step_kubernetes(&mut self) {
        self.kubernetes.step(&mut self.cluster);
        self.settle();
    }

    /// Lets time pass for the manager alone.
    pub(crate) fn wait(&mut self, seconds: u64) {
        let applied = self.cluster.advance(Duration::from_secs(seconds)).unwrap();
        self.note(&applied);
    }

    /// Lets time pass with every watch down, and nothing happening in the cluster.
    pub(crate) fn freeze_api_server(&mut self, seconds: u64) {
        self.cluster.set_connected(false);
        self.wait(seconds);
        self.cluster.set_connected(true);
        self.settle();
    }

    /// The same, but it is a new process that sees the cluster again.
    pub(crate) fn stop_manager_for(&mut self, seconds: u64) {
        self.cluster.set_connected(false);
        self.wait(seconds);
        self.restart_manager();
    }

    pub(crate) fn settle(&mut self) {
        if let Some(writes) = self.crash_after.take() {
            let applied = self.cluster.crash_after(writes).unwrap();
            self.note(&applied);
        }
        let applied = self.cluster.settle().unwrap();
        self.note(&applied);
    }

    fn note(&mut self, applied: &[AppliedWrite]) {
        let writes: Vec<_> = applied.iter().filter_map(|write| self.site_write(write)).collect();
        self.writes.extend(writes);
        for AppliedWrite { change, before, after, .. } in applied {
            let is_users =
                [self.workload.kind(), rolloutpolicy::KIND, rolloutaction::KIND].contains(&change.subject.kind);
            let keeps_spec = before.as_ref().map(|it| &it["spec"]) == after.as_ref().map(|it| &it["spec"]);
            self.spec_edits.extend((is_users && !keeps_spec).then(|| change.to_string()));
        }
    }

    /// Keeps the status and the annotations, as `kubectl apply` does.
    fn store_spec(&mut self) {
        let kind = self.workload.kind();
        let new = || json!({"metadata": {"namespace": NAMESPACE, "name": NAME, "annotations": {ROLLOUT_POLICY: POLICY_NAME}}});
        let mut object = self.cluster.get(kind, &key(NAME)).cloned().unwrap_or_else(new);
        object["spec"] = self.spec.to_json(self.workload);
        match self.workload {
            WorkloadKind::Deployments | WorkloadKind::StatefulSets => self.cluster.put(kind, object),
            WorkloadKind::AppDaemon => {
                object["metadata"]["annotations"][keys::MANAGED] = json!("true");
                self.cluster.put(kind, object);
                self.store_overrider();
            }
            WorkloadKind::DaemonSet => {
                let annotations = &mut object["metadata"]["annotations"];
                annotations[keys::UPDATE_STRATEGY] = json!("AdvancedRollingUpdate");
                annotations[keys::MAX_UNAVAILABLE] = json!(self.spec.max_unavailable);
                daemon_set::store(&mut self.cluster, object);
            }
            // Its webhook fills in defaults.
            WorkloadKind::StaticSet => assert_eq!(self.cluster.submit("operator", kind, object).unwrap().refusal, None),
        }
    }

    fn store_overrider(&mut self) {
        let next: Vec<_> = self.pools.iter().filter(|(_, pool)| pool.next).map(|(name, _)| name.as_str()).collect();
        let wanted = self.spec.to_overrider(&next);
        let overrider = self.cluster.patched(yurtappoverrider::KIND, &key(NAME), &wanted).unwrap_or(wanted);
        self.cluster.put(yurtappoverrider::KIND, overrider);
    }
}
