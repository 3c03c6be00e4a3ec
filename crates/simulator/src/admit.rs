//! Admission in the simulator.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use yurt_api::{Key, Kind};

use super::{
    Simulator, at_once,
    controller_client::{ControllerClient, SimulatedCluster},
    object_store::ObjectId,
};
use yurt_runtime::{
    ObjectRef,
    admission::{AdmissionPhase, AdmissionRequest, AdmissionResponse, Operation},
};

impl Simulator {
    /// Creates or replaces an object as `user`, through the hooks. The response holds any refusal, the warnings, and the
    /// dry runs, which only a real server can answer.
    pub fn submit(&mut self, user: &str, kind: &'static Kind, object: Value) -> Result<AdmissionResponse> {
        at_once(self.propose(user, kind, object))?
    }

    /// Like [`Self::submit`], for a simulator that lies over a live cluster.
    pub async fn propose(&mut self, user: &str, kind: &'static Kind, mut object: Value) -> Result<AdmissionResponse> {
        let (id, cluster) = ((kind, ObjectRef::of_json(kind, &object).key), self.cluster());
        let response = cluster.admit(user, &id, cluster.value(&id).as_ref(), Some(&mut object)).await?;
        if response.refusal.is_none() {
            self.put(kind, object);
        }
        Ok(response)
    }

    /// Deletes an object as `user`, through the hooks.
    pub fn submit_deletion(&mut self, user: &str, kind: &'static Kind, key: &str) -> Result<AdmissionResponse> {
        let (id, cluster) = ((kind, Key::cluster(key)), self.cluster());
        let response = at_once(cluster.admit(user, &id, cluster.value(&id).as_ref(), None))??;
        if response.refusal.is_none() {
            self.delete(kind, key);
        }
        Ok(response)
    }
}

impl SimulatedCluster<'_> {
    /// Runs the hooks for a write that turns `old` into `new`, which they may edit.
    pub(super) async fn admit(
        &self,
        user: &str,
        (kind, key): &ObjectId,
        old: Option<&Value>,
        mut new: Option<&mut Value>,
    ) -> Result<AdmissionResponse> {
        let operation = match (old, &new) {
            (_, None) => Operation::Delete,
            (None, Some(_)) => Operation::Create,
            (Some(_), Some(_)) => Operation::Update,
        };
        let mut all = AdmissionResponse::admit();
        for phase in [AdmissionPhase::Mutating, AdmissionPhase::Validating] {
            for controller in self.controllers {
                let hooks = controller.declaration.hooks.iter().filter(|hook| hook.subresource.is_none());
                for hook in hooks
                    .filter(|hook| (hook.phase, hook.kind) == (phase, *kind) && hook.operations.contains(&operation))
                {
                    let review = json!({
                        "operation": operation,
                        "name": key.name(),
                        "namespace": key.namespace(),
                        "userInfo": {"username": user},
                        "object": new,
                        "oldObject": old,
                    });
                    let request: AdmissionRequest = serde_json::from_str(&review.to_string())?;
                    let client = ControllerClient { cluster: self, controller };
                    let response = match hook.judge_with(&request, self.cache, &client, self.now).await {
                        Err(_) if self.live.is_some() && hook.fails_open() => continue,
                        other => other.with_context(|| format!("{} failed", hook.name))?,
                    };
                    if let Some(object) = &mut new {
                        json_patch::patch(object, &response.patch)?;
                    }
                    all.patch.0.extend(response.patch.0);
                    all = AdmissionResponse {
                        refusal: response.refusal,
                        ..all.with_warnings(response.warnings).if_creatable(response.dry_runs)
                    };
                    if all.refusal.is_some() {
                        return Ok(all);
                    }
                }
            }
        }
        Ok(all)
    }
}
