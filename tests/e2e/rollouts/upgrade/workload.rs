//! A workload `web` of any kind under the policy `careful`, driven alike under either manager.

use serde_json::{Value, json};
use yurt_testbed::{Resource, condition, eventually, name, text};

use crate::{
    edge_upgrades::{EdgeNodes, image_in},
    rollouts::canary::{POLICY, is_observed},
    takeover::is_ready,
    workloads::{image_of, template},
};

/// Tells a simulated node how a pod fares.
const BEHAVIOUR: &str = "testbed/kubelet";

#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(clippy::enum_variant_names, reason = "these are the kinds' names")]
pub(super) enum RolloutKind {
    AppSet,
    DaemonSet,
    StaticSet,
}

pub(super) struct RolloutUnderTest<'c> {
    pub(super) kind: RolloutKind,
    pub(super) fleet: EdgeNodes<'c>,
}

impl RolloutUnderTest<'_> {
    pub(super) fn api(&self, api_version: &str, plural: &str) -> Resource {
        self.fleet.cluster.api(api_version, plural).within(&self.fleet.namespace)
    }

    fn objects(&self) -> Resource {
        match self.kind {
            RolloutKind::AppSet => self.api("apps.openyurt.io/v1beta1", "yurtappsets"),
            RolloutKind::DaemonSet => self.api("apps/v1", "daemonsets"),
            RolloutKind::StaticSet => self.api("apps.openyurt.io/v1alpha1", "yurtstaticsets"),
        }
    }

    fn policies(&self) -> Resource {
        self.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies")
    }

    /// What the policy reports of it.
    pub(super) fn rollout(&self) -> Value {
        self.policies().get("careful")["status"]["workloads"][0].clone()
    }

    /// The content of the ConfigMaps that hold its progress.
    pub(super) fn record(&self) -> Vec<Value> {
        let maps = self.api("v1", "configmaps").list().into_iter();
        maps.filter(|map| name(map).starts_with("rollout-")).map(|mut map| map["data"].take()).collect()
    }

    /// The tag that each pool was given, in the order of the pools' names.
    pub(super) fn versions(&self) -> String {
        let (deployments, pods) = (self.api("apps/v1", "deployments").list(), self.fleet.pods_of("web"));
        let images: Vec<_> = match self.kind {
            RolloutKind::AppSet => deployments.iter().map(image_of).collect(),
            RolloutKind::DaemonSet | RolloutKind::StaticSet => pods.iter().map(image_in).collect(),
        };
        images.iter().filter_map(|image| Some(image.split_once(':')?.1)).collect::<Vec<_>>().join(" ")
    }

    /// Installs version 1. `set_spec` says where a YurtAppSet runs; the other kinds run in `lab` and `shop`.
    pub(super) fn install(&self, mut set_spec: Value) {
        let spec = json!({"waves": [{"name": "canary", "pools": ["lab"]}]});
        self.policies().create(json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": spec}));
        let mut metadata = json!({"name": "web", "annotations": {POLICY: "careful"}});
        let pools = set_spec["pools"].as_array().unwrap().len();
        match self.kind {
            RolloutKind::AppSet => {
                set_spec["workload"]["workloadTemplate"] = json!({"deploymentTemplate": template("web:1")});
                self.objects().create(json!({"kind": "YurtAppSet", "metadata": metadata, "spec": set_spec}));
            }
            RolloutKind::DaemonSet => {
                metadata["annotations"]["apps.openyurt.io/update-strategy"] = json!("AdvancedRollingUpdate");
                let mut spec = template("web:1")["spec"].take();
                let pools = json!({"key": "apps.openyurt.io/nodepool", "operator": "In", "values": ["lab", "shop"]});
                let required = json!({"nodeSelectorTerms": [{"matchExpressions": [pools]}]});
                spec["template"]["spec"]["affinity"] =
                    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}});
                let spec = json!({
                    "selector": spec["selector"], "template": spec["template"], "updateStrategy": {"type": "OnDelete"},
                });
                self.objects().create(json!({"kind": "DaemonSet", "metadata": metadata, "spec": spec}));
            }
            RolloutKind::StaticSet => self.fleet.static_set(&metadata, &json!({"maxUnavailable": "100%"})),
        }
        self.run_until("Complete", &vec!["1"; pools].join(" "));
    }

    /// Returns once the manager has seen the edit, so that it cannot see a later edit of the workload first.
    fn edit_policy(&self, spec: &Value) {
        self.policies().patch("careful", json!({"spec": spec}));
        self.policies().wait_for("careful", is_observed);
    }

    pub(super) fn set_soak(&self, soak: &str) {
        self.edit_policy(&json!({"waves": [{"name": "canary", "pools": ["lab"], "soak": soak}]}));
    }

    pub(super) fn release(&self, version: u8) {
        self.edit_pods(version, &Value::Null);
    }

    fn edit_pods(&self, version: u8, behaviour: &Value) {
        let containers = json!([{"name": "web", "image": format!("web:{version}")}]);
        let pods = json!({"metadata": {"annotations": {BEHAVIOUR: behaviour}}, "spec": {"containers": containers}});
        let mut spec = json!({"template": pods});
        if self.kind == RolloutKind::AppSet {
            spec = json!({"workload": {"workloadTemplate": {"deploymentTemplate": {"spec": spec}}}});
        }
        self.objects().patch("web", json!({"spec": spec}));
    }

    /// Releases a version that fails in `lab` for a passing cause, so that a retry of it can succeed.
    pub(super) fn fail(&self, version: u8, on_failure: &str, state: &str) {
        self.edit_policy(&json!({"onFailure": on_failure}));
        let pods = self.api("v1", "pods");
        if self.kind == RolloutKind::StaticSet {
            self.release(version);
            let workers = eventually("a worker", || self.fleet.workers(), |workers| !workers.is_empty());
            pods.patch_status(name(&workers["lab-0"]), json!({"phase": "Failed"}));
        } else {
            self.edit_pods(version, &json!("unready"));
            pods.wait_for_list(|pods| {
                pods.iter().any(|pod| is_held_unready(pod) && pod["status"]["phase"] == "Running")
            });
            self.edit_policy(&json!({"progressDeadline": "1s"}));
        }
        eventually(state, || self.rollout(), |rollout| rollout["state"] == state);
        self.edit_policy(&json!({"progressDeadline": "10m"}));
        if state == "RolledBack" {
            pods.wait_for_list(|pods| !pods.iter().any(is_held_unready));
        }
    }

    /// As the manual says, which for a static set begins with deleting the failed worker.
    pub(super) fn retry(&self) {
        let failed = self.api("v1", "pods").param("fieldSelector", "status.phase=Failed");
        for worker in failed.names() {
            self.api("v1", "pods").delete(&worker);
        }
        // The manager must not see the retry first, and then the same failure again.
        if self.kind == RolloutKind::StaticSet {
            self.objects().wait_for("web", |set| condition(set, "Upgraded")["reason"] != "WorkerFailed");
        }
        self.objects().patch("web", json!({"metadata": {"annotations": {"fleet.yurtmanager.io/rollout-retry": "1"}}}));
    }

    /// Lets every pod and worker succeed, until the rollout gives this reason and the pools run these versions.
    #[track_caller]
    pub(super) fn run_until(&self, reason: &str, versions: &str) {
        let pods = self.api("v1", "pods");
        let step = || {
            for pod in pods.list().iter().filter(|pod| is_held_unready(pod)) {
                // The pod may be gone by now.
                pods.try_patch(name(pod), json!({"metadata": {"annotations": {BEHAVIOUR: null}}})).ok();
            }
            self.fleet.workers().values().for_each(|worker| self.fleet.work(worker));
            let (given, running) = (self.versions(), self.fleet.pods_of("web"));
            let is_settled = running.len() == given.split(' ').count() && running.iter().all(is_ready);
            (given, is_settled, self.rollout())
        };
        let what = format!("{} to be {reason} on {versions}", self.fleet.namespace);
        eventually(&what, step, |(given, is_settled, rollout)| {
            let is_last_good = rollout["lastGoodRevision"] == rollout["revision"];
            let has_arrived = text(&rollout["reason"]) == reason && is_last_good == (reason == "Complete");
            given == versions && *is_settled && has_arrived
        });
    }
}

fn is_held_unready(pod: &Value) -> bool {
    pod["metadata"]["annotations"][BEHAVIOUR] == "unready"
}
