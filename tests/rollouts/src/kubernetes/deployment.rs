//! The Deployment controller, with a surge of one pod and none unavailable. Its ReplicaSets and pods stay in here.

use std::collections::HashMap;

use serde_json::{Value, json};
use yurt_api::{json::text, kind::DEPLOYMENT};
use yurt_simulator::Simulator;

use super::{Kubelets, image_of, replicas_of, set_status, site_of};

pub(crate) struct Pod {
    pub(crate) template: Value,
    pub(crate) ready: bool,
}

#[derive(Default)]
pub(crate) struct DeploymentController {
    /// By the Deployment's UID.
    pods: HashMap<String, Vec<Pod>>,
    /// The templates that each Deployment has had, oldest first.
    history: HashMap<String, Vec<Value>>,
    /// A ResourceQuota refuses every new pod.
    pub(crate) quota_is_spent: bool,
}

fn uid_of(deployment: &Value) -> &str {
    text(&deployment["metadata"]["uid"])
}

impl DeploymentController {
    pub(crate) fn pods(&self, deployment: &Value) -> &[Pod] {
        self.pods.get(uid_of(deployment)).map_or(&[], Vec::as_slice)
    }

    /// What `kubectl rollout undo` would restore.
    pub(crate) fn previous_template(&self, deployment: &Value) -> Option<&Value> {
        self.history.get(uid_of(deployment))?.iter().rfind(|template| **template != deployment["spec"]["template"])
    }

    pub(super) fn step(&mut self, cluster: &mut Simulator, deployment: &Value, kubelets: &Kubelets) {
        let (site, template, replicas) =
            (site_of(deployment), &deployment["spec"]["template"], replicas_of(deployment));
        let history = self.history.entry(uid_of(deployment).into()).or_default();
        if history.last() != Some(template) {
            history.push(template.clone());
        }

        let pods = self.pods.entry(uid_of(deployment).into()).or_default();
        if kubelets.is_online(site) {
            for pod in pods.iter_mut() {
                pod.ready = kubelets.can_run(site, image_of(&pod.template));
            }
        }
        let (mut new, mut old): (Vec<_>, Vec<_>) = pods.drain(..).partition(|pod| pod.template == *template);
        new.truncate(replicas);
        old.retain(|pod| pod.ready);
        old.truncate(replicas - new.iter().filter(|pod| pod.ready).count());
        while new.len() < replicas && new.len() + old.len() <= replicas && !self.quota_is_spent {
            new.push(Pod { template: template.clone(), ready: false });
        }
        let updated = new.len();
        pods.extend(new.into_iter().chain(old));

        let available = pods.iter().filter(|pod| pod.ready).count();
        let is_complete = [updated, available, pods.len()] == [replicas; 3];
        let progress = if is_complete { "NewReplicaSetAvailable" } else { "ReplicaSetUpdated" };
        // It counts the pods that the ReplicaSets ask for, so also one that a quota refuses.
        let refused = usize::from(self.quota_is_spent && updated < replicas);
        let status = json!({
            "observedGeneration": deployment["metadata"]["generation"],
            "replicas": pods.len(),
            "updatedReplicas": updated,
            "readyReplicas": available,
            "availableReplicas": available,
            "unavailableReplicas": pods.len() + refused - available,
            "conditions": [
                {"type": "Available", "status": if available >= replicas { "True" } else { "False" }},
                {"type": "Progressing", "status": "True", "reason": progress},
            ],
        });
        set_status(cluster, DEPLOYMENT, deployment, status);
    }
}
