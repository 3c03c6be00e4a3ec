//! Fleets in memory, for the tests of both controllers.

#![allow(clippy::missing_panics_doc, clippy::unwrap_used, reason = "a test fails by panicking")]

mod simulation;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use yurt_api::{
    Kind, json, keys,
    kind::{CONFIG_MAP, NODE, POD},
    nodepool, rolloutaction, rolloutpolicy,
};
use yurt_pre_pull::testing::is_pull_pod;
use yurt_simulator::{AppliedWrite, Simulator};

pub use simulation::{PerNodeWorkload, simulate};

/// The namespace of every workload.
pub const NAMESPACE: &str = "edge";

pub fn key(name: &str) -> String {
    format!("{NAMESPACE}/{name}")
}

pub fn name_of(object: &Value) -> String {
    json::text(&object["metadata"]["name"]).to_owned()
}

/// An object's condition of that type, or null.
pub fn condition<'o>(object: &'o Value, name: &str) -> &'o Value {
    json::items(&object["status"]["conditions"]).iter().find(|entry| entry["type"] == name).unwrap_or(&Value::Null)
}

pub fn is_ready(object: &Value) -> bool {
    condition(object, "Ready")["status"] == "True"
}

/// Each write as `verb Kind key`.
pub fn described(writes: &[AppliedWrite]) -> Vec<String> {
    writes.iter().map(|write| write.change.to_string()).collect()
}

/// A node's pool is its name up to the dash. A name without one is in no pool.
pub fn pool_of(node: &str) -> &str {
    node.split_once('-').map_or("", |(pool, _)| pool)
}

/// What tests do to a [`Simulator`].
pub trait SimulatedNodes {
    /// Adds Ready nodes and their pools; see [`pool_of`].
    fn add_nodes(&mut self, names: &[&str]);
    fn node_names(&self) -> Vec<String>;
    fn is_online(&self, node: &str) -> bool;
    fn set_online(&mut self, node: &str, online: bool);
    fn set_ready(&mut self, pod: &str, ready: bool);
    /// Adds or replaces one condition.
    fn set_condition(&mut self, kind: &'static Kind, key: &str, wanted: Value);
    fn annotate(&mut self, kind: &'static Kind, key: &str, annotation: &str, value: Value);
    /// Stores a policy and makes the workload follow it.
    fn follow_policy(&mut self, kind: &'static Kind, key: &str, spec: Value);
    /// Creates a RolloutAction with these fields, for the present rollout unless it is a pause or pin. Returns its key.
    fn act(&mut self, kind: &'static Kind, workload: &str, spec: Value) -> String;
    /// By node.
    fn pull_pods(&self) -> BTreeMap<String, Value>;
    /// Gives the pull pod on `node` a status.
    fn report_pull(&mut self, node: &str, status: fn(&Value) -> Value);
    /// The rollout status in the only record.
    fn rollout_status(&self) -> Value;
    /// The messages of the Events with this reason.
    fn told(&self, reason: &str) -> Vec<String>;
    /// Settles, and checks that a new process finds nothing to write.
    fn assert_at_rest(&mut self);
}

impl SimulatedNodes for Simulator {
    fn add_nodes(&mut self, names: &[&str]) {
        for name in names {
            let pool = pool_of(name);
            if !pool.is_empty() {
                self.put(nodepool::KIND, json!({"metadata": {"name": pool}}));
            }
            self.put(NODE, json!({"metadata": {"name": name, "labels": {keys::NODE_POOL: pool}}}));
            self.set_online(name, true);
        }
    }

    fn node_names(&self) -> Vec<String> {
        self.list(NODE).into_iter().map(name_of).collect()
    }

    fn is_online(&self, node: &str) -> bool {
        self.get(NODE, node).is_some_and(is_ready)
    }

    fn set_online(&mut self, node: &str, online: bool) {
        self.set_condition(NODE, node, json!({"type": "Ready", "status": if online { "True" } else { "Unknown" }}));
    }

    fn set_ready(&mut self, pod: &str, ready: bool) {
        self.set_condition(POD, pod, json!({"type": "Ready", "status": if ready { "True" } else { "False" }}));
    }

    fn set_condition(&mut self, kind: &'static Kind, key: &str, mut wanted: Value) {
        let mut conditions = json::items(&self.get(kind, key).unwrap()["status"]["conditions"]).to_vec();
        wanted["lastTransitionTime"] = json!(self.now());
        match conditions.iter_mut().find(|present| present["type"] == wanted["type"]) {
            Some(present) if (&present["status"], &present["message"]) == (&wanted["status"], &wanted["message"]) => {}
            Some(present) => *present = wanted,
            None => conditions.push(wanted),
        }
        self.patch(kind, key, &json!({"status": {"conditions": conditions}})).unwrap();
    }

    fn annotate(&mut self, kind: &'static Kind, key: &str, annotation: &str, value: Value) {
        self.patch(kind, key, &json!({"metadata": {"annotations": {annotation: value}}})).unwrap();
    }

    fn follow_policy(&mut self, kind: &'static Kind, key: &str, spec: Value) {
        self.put(rolloutpolicy::KIND, json!({"metadata": {"namespace": NAMESPACE, "name": "careful"}, "spec": spec}));
        self.annotate(kind, key, keys::ROLLOUT_POLICY, json!("careful"));
        self.settle().unwrap();
    }

    fn act(&mut self, kind: &'static Kind, workload: &str, mut spec: Value) -> String {
        if spec["action"] != "Pause" && spec["action"] != "Pin" {
            spec["rollout"] = self.rollout_status()["id"].take();
        }
        spec["workload"] = json!({"kind": kind.name, "name": workload.trim_start_matches(&key(""))});
        spec["author"] = json!("admin");
        let name = format!("action-{}", self.list(rolloutaction::KIND).len());
        self.put(rolloutaction::KIND, json!({"metadata": {"namespace": NAMESPACE, "name": name}, "spec": spec}));
        key(&name)
    }

    fn pull_pods(&self) -> BTreeMap<String, Value> {
        let pods = self.list(POD).into_iter().filter(|pod| is_pull_pod(pod));
        pods.map(|pod| (json::text(&pod["spec"]["nodeName"]).to_owned(), pod.clone())).collect()
    }

    fn report_pull(&mut self, node: &str, status: fn(&Value) -> Value) {
        let pod = &self.pull_pods()[node];
        self.patch(POD, &key(&name_of(pod)), &status(pod)).unwrap();
    }

    fn rollout_status(&self) -> Value {
        let record = self.list(CONFIG_MAP).into_iter().find_map(|map| map["data"]["rollout.json"].as_str()).unwrap();
        serde_json::from_str::<Value>(record).unwrap()["status"].take()
    }

    fn told(&self, reason: &str) -> Vec<String> {
        self.events().iter().filter(|event| event.reason == reason).map(|event| event.message.clone()).collect()
    }

    fn assert_at_rest(&mut self) {
        self.settle().unwrap();
        self.restart();
        assert_eq!(described(&self.settle().unwrap()), [""; 0]);
    }
}
