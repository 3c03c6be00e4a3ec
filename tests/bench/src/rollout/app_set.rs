//! A YurtAppSet in every pool. The harness stands in for Kubernetes' Deployment controller, which with its pods would
//! take most of the machine.

use std::{collections::HashSet, thread};

use serde_json::{Value, json};
use yurt_testbed::{Resource, condition, name};

use super::fleet::{POLICY, RolloutFleet, is_observed, stores};

pub(super) struct AppSet<'f> {
    fleet: &'f RolloutFleet,
    template_bytes: usize,
    sets: Resource,
    deployments: Resource,
}

impl<'f> AppSet<'f> {
    pub(super) fn install(fleet: &'f RolloutFleet, template_bytes: usize) -> Self {
        let sets = fleet.api("apps.openyurt.io/v1beta1", "yurtappsets");
        let set = Self { fleet, template_bytes, sets, deployments: fleet.api("apps/v1", "deployments") };
        play_controller(set.deployments.clone());
        let metadata = json!({"name": "web", "annotations": {POLICY: "careful"}});
        let spec = json!({"nodepoolSelector": stores(), "workload": set.workload(1)});
        set.sets.create(json!({"kind": "YurtAppSet", "metadata": metadata, "spec": spec}));
        set.wait_ready();
        fleet.wait_quiet();
        set
    }

    pub(super) fn release(&self, version: u8) {
        let before = self.fleet.rollout()["revision"].take();
        self.sets.patch("web", json!({"spec": {"workload": self.workload(version)}}));
        self.fleet.wait_for(|rollout| rollout["revision"] != before);
    }

    /// Returns as soon as this many Deployments have been written.
    pub(super) fn release_until(&self, version: u8, count: u32) {
        let (events, mut written) = (self.deployments.param("timeoutSeconds", "86400").watch(), HashSet::new());
        self.sets.patch("web", json!({"spec": {"workload": self.workload(version)}}));
        for event in events {
            written.insert(name(&event["object"]).to_owned());
            if written.len() == count as usize {
                break;
            }
        }
    }

    pub(super) fn rollout_id(&self) -> Value {
        self.sets.get("web")["status"]["rollout"]["id"].take()
    }

    pub(super) fn roll_out(&self, version: u8) {
        self.release(version);
        self.wait_ready();
    }

    /// Makes the first pool's Deployment unready and ready again. Each half is awaited.
    pub(super) fn flap_pod(&self) {
        let first = self.deployments.param("limit", "1").names().remove(0);
        for ready in [0, 1] {
            self.deployments.patch_status(&first, status(1, ready));
            self.sets.wait_for("web", |set| set["status"]["readyWorkloads"] == self.fleet.pools - 1 + ready);
        }
    }

    fn wait_ready(&self) {
        self.fleet.wait_complete();
        self.sets.wait_for("web", |set| is_observed(set) && condition(set, "AppReady")["status"] == "True");
    }

    /// Most of the template's bytes are in short variables, because many fields cost more than one long one.
    fn workload(&self, version: u8) -> Value {
        let variable = |index: usize| json!({"name": format!("SETTING_{index:05}"), "value": format!("{index:064}")});
        let env: Value = (0..self.template_bytes / (variable(0).to_string().len() + 1)).map(variable).collect();
        let container = json!({"name": "web", "image": format!("registry.example.com/web:{version}"), "env": env});
        let labels = json!({"app": "web"});
        let pods = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
        let spec = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": pods});
        json!({"workloadTemplate": {"deploymentTemplate": {"metadata": {"labels": labels}, "spec": spec}}})
    }
}

/// Reports each new spec first as under way and then as rolled out, until the API server goes.
fn play_controller(deployments: Resource) {
    let events = deployments.param("timeoutSeconds", "86400").watch();
    thread::spawn(move || {
        for deployment in events.map(|mut event| event["object"].take()).filter(|object| !is_observed(object)) {
            for mut status in [status(2, 1), status(1, 1)] {
                status["observedGeneration"] = deployment["metadata"]["generation"].clone();
                deployments.patch_status(name(&deployment), status);
            }
        }
    });
}

/// The counts of a Deployment that asks for one pod and has one of its present template.
fn status(pods: u32, ready: u32) -> Value {
    json!({
        "replicas": pods,
        "updatedReplicas": 1,
        "readyReplicas": ready,
        "availableReplicas": ready,
        "unavailableReplicas": pods - ready,
    })
}
