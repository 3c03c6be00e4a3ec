//! RolloutActions, as admission would have stored them.

use serde_json::{Value, json};
use yurt_api::{json::text, names, rolloutaction};

use super::SimulatedFleet;
use crate::kubernetes::{NAME, NAMESPACE, key};

const AUTHOR: &str = "operator";

impl SimulatedFleet {
    /// Creates an action with a new name, and returns that. `spec` is such as `{"action": "Approve", "wave": "eu"}`.
    pub(crate) fn act(&mut self, spec: &Value) -> String {
        self.actions += 1;
        // Like the command's names, these say nothing of the order.
        let name = format!("action-{}", names::digest(self.actions.to_string(), 8));
        self.act_as(&name, spec);
        name
    }

    /// Fills in the workload, the author and the present rollout's ID, unless `spec` gives them.
    pub(crate) fn act_as(&mut self, name: &str, spec: &Value) {
        let mut whole = json!({"workload": {"kind": self.workload.kind().name, "name": NAME}, "author": AUTHOR});
        if !matches!(text(&spec["action"]), "Pause" | "Pin") {
            whole["rollout"] = json!(self.rollout_id());
        }
        whole.as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
        let metadata = json!({"namespace": NAMESPACE, "name": name});
        self.cluster.put(rolloutaction::KIND, json!({"metadata": metadata, "spec": whole}));
        self.settle();
    }

    pub(crate) fn delete_action(&mut self, name: &str) {
        self.cluster.delete(rolloutaction::KIND, &key(name));
        self.settle();
    }

    pub(crate) fn action(&self, name: &str) -> &Value {
        self.cluster.get(rolloutaction::KIND, &key(name)).unwrap()
    }

    /// Empty until the manager has answered.
    pub(crate) fn phase_of(&self, action: &str) -> &str {
        text(&self.action(action)["status"]["phase"])
    }

    pub(crate) fn message_of(&self, action: &str) -> &str {
        text(&self.action(action)["status"]["message"])
    }

    pub(crate) fn rollout_id(&self) -> String {
        text(&self.rollout()["id"]).into()
    }
}
