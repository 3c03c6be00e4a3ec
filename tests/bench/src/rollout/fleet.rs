//! Pools of one node each, a manager, and a policy that updates ten pools at a time.

use std::time::Duration;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Manager, Resource, eventually_within, name, terminal::step, wait_until};

use crate::{Options, start_cluster};

pub(super) const POLICY: &str = "fleet.yurtmanager.io/rollout-policy";
pub(super) const PATIENCE: Duration = Duration::from_mins(20);
const QUIET: Duration = Duration::from_secs(2);

pub(super) struct RolloutFleet {
    pub(super) manager: Manager,
    pub(super) cluster: Cluster,
    pub(super) pools: u32,
}

impl RolloutFleet {
    /// Starts a cluster and a manager with its default controllers, and waits until every pool is online.
    pub(super) fn start(options: &Options, pools: u32) -> Self {
        let cluster = start_cluster();
        let setup = cluster.manager().binary(&options.manager).flags(&["--leader-elect=false"]);
        let fleet = Self { manager: options.limit_rate(setup).start(), cluster, pools };
        step(&format!("Add {pools} pools"), || fleet.add_pools());
        let spec = json!({"waves": [wave(10, "0s")]});
        fleet.policies().create(json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": spec}));
        fleet.wait_quiet();
        fleet
    }

    fn add_pools(&self) {
        let Self { cluster, .. } = self;
        for site in self.sites() {
            let metadata = json!({"name": site, "labels": stores()["matchLabels"]});
            cluster.pools().create(json!({"kind": "NodePool", "metadata": metadata, "spec": {"type": "Edge"}}));
            cluster.nodes().create(cluster.node(&site).pool(&site).object());
        }
        for site in self.sites() {
            cluster.pools().wait_for(&site, |pool| pool["status"]["readyNodeNum"] == 1);
        }
    }

    /// The names of the pools, which their nodes have too.
    pub(super) fn sites(&self) -> impl Iterator<Item = String> {
        (0..self.pools).map(site_name)
    }

    pub(super) fn api(&self, api_version: &str, plural: &str) -> Resource {
        self.cluster.api(api_version, plural).within("default")
    }

    fn policies(&self) -> Resource {
        self.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies")
    }

    pub(super) fn edit_policy(&self, spec: &Value) {
        self.policies().patch("careful", json!({"spec": spec}));
        self.policies().wait_for("careful", is_observed);
    }

    pub(super) fn restart_manager(&mut self) {
        self.manager.restart();
        wait_until("the new process to plan", || self.manager.has_planned("yurt-app-set-controller"));
        self.wait_quiet();
    }

    /// Takes the first pool offline and back. Each half is awaited, so that the manager cannot skip one.
    pub(super) fn flap_node(&self) {
        for (ready, offline) in [("False", 1), ("True", 0)] {
            let status = json!({"conditions": [{"type": "Ready", "status": ready}]});
            self.cluster.nodes().patch_status(&site_name(0), status);
            self.wait_for(|rollout| rollout["offline"] == offline);
        }
    }

    /// Lets a paused rollout go to every pool at once and soak there, which is when it has the most to remember.
    /// Returns the size, as JSON, of the largest ConfigMap that holds a part of its record.
    pub(super) fn largest_record(&self) -> usize {
        self.update_all_at_once();
        self.wait_soaking();
        let maps = self.api("v1", "configmaps").list();
        let records = maps.iter().filter(|map| name(map).starts_with("rollout-"));
        records.map(|record| record.to_string().len()).max().unwrap_or_default()
    }

    /// And lets them soak for longer than any scenario lasts.
    pub(super) fn update_all_at_once(&self) {
        self.edit_policy(&json!({"paused": false, "waves": [wave("100%", "1h")]}));
    }

    pub(super) fn wait_soaking(&self) {
        self.wait_for(|rollout| rollout["reason"] == "Soaking" && rollout["updated"] == self.pools);
        self.wait_quiet();
    }

    /// What the policy reports of its one workload, which may itself be too large to poll.
    pub(super) fn rollout(&self) -> Value {
        self.policies().get("careful")["status"]["workloads"][0].clone()
    }

    pub(super) fn wait_for(&self, accept: impl Fn(&Value) -> bool) {
        eventually_within(PATIENCE, "the rollout", || self.rollout(), accept);
    }

    pub(super) fn wait_complete(&self) {
        self.wait_for(|rollout| rollout["state"] == "Complete" && rollout["updated"] == self.pools);
    }

    pub(super) fn wait_quiet(&self) {
        self.cluster.audit().wait_quiet(QUIET);
    }
}

pub(super) fn is_observed(object: &Value) -> bool {
    object["status"]["observedGeneration"] == object["metadata"]["generation"]
}

/// Selects every pool.
pub(super) fn stores() -> Value {
    json!({"matchLabels": {"tier": "store"}})
}

fn wave(at_once: impl Into<Value>, soak: &str) -> Value {
    json!({"name": "stores", "nodepoolSelector": stores(), "maxConcurrentPools": at_once.into(), "soak": soak})
}

fn site_name(index: u32) -> String {
    format!("site-{index:04}")
}
