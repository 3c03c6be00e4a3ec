//! The StatefulSet controller under `OrderedReady`. Like the real one, it waits for ever for a pod that is not ready,
//! even if the template has been mended since.

use std::collections::HashMap;

use serde_json::{Value, json};
use yurt_api::{
    json::text,
    kind::{POD, STATEFUL_SET},
};
use yurt_simulator::Simulator;

use super::{Kubelets, REVISION_HASH, count, hash_of, holds, key, name_of, new_pod, replicas_of, set_status, site_of};

/// More than any test asks for.
const MAX_REPLICAS: usize = 4;

#[derive(Default)]
pub(super) struct StatefulSetController {
    /// By revision.
    templates: HashMap<String, Value>,
}

pub(crate) fn update_revision(set: &Value) -> String {
    format!("{}-{}", name_of(set), hash_of(&set["spec"]["template"]))
}

pub(crate) fn revision_of(pod: &Value) -> &str {
    text(&pod["metadata"]["labels"][REVISION_HASH])
}

fn pod_name(set: &Value, ordinal: usize) -> String {
    format!("{}-{ordinal}", name_of(set))
}

fn pod<'c>(cluster: &'c Simulator, set: &Value, ordinal: usize) -> Option<&'c Value> {
    cluster.get(POD, &key(&pod_name(set, ordinal)))
}

pub(crate) fn pods<'c>(cluster: &'c Simulator, set: &Value) -> Vec<&'c Value> {
    (0..MAX_REPLICAS).filter_map(|ordinal| pod(cluster, set, ordinal)).collect()
}

fn is_rolling(set: &Value) -> bool {
    set["spec"]["updateStrategy"]["type"] != "OnDelete"
}

impl StatefulSetController {
    pub(super) fn step(&mut self, cluster: &mut Simulator, set: &Value, kubelets: &Kubelets) {
        let (update, replicas) = (update_revision(set), replicas_of(set));
        self.templates.entry(update.clone()).or_insert_with(|| set["spec"]["template"].clone());
        let mut current = set["status"]["currentRevision"].as_str().unwrap_or(&update);
        // No pod can end or start where no kubelet answers.
        if kubelets.is_online(site_of(set)) {
            self.change_one_pod(cluster, set, current, &update);
        }

        let pods = pods(cluster, set);
        let running = |revision: &str| pods.iter().filter(|pod| revision_of(pod) == revision).count();
        let ready = pods.iter().filter(|pod| holds(pod, "Ready")).count();
        if is_rolling(set) && [running(&update), ready, pods.len()] == [replicas; 3] {
            current = &update;
        }
        let status = json!({
            "observedGeneration": set["metadata"]["generation"],
            "replicas": pods.len(),
            "readyReplicas": ready,
            "availableReplicas": ready,
            "currentReplicas": running(current),
            "updatedReplicas": running(&update),
            "currentRevision": current,
            "updateRevision": update,
        });
        set_status(cluster, STATEFUL_SET, set, status);
    }

    fn change_one_pod(&self, cluster: &mut Simulator, set: &Value, current: &str, update: &str) {
        let replicas = replicas_of(set);
        let partition = count(&set["spec"]["updateStrategy"]["rollingUpdate"]["partition"]).unwrap_or(0);
        for ordinal in 0..replicas {
            match pod(cluster, set, ordinal) {
                Some(pod) if holds(pod, "Ready") => {}
                Some(_) => return,
                None => {
                    let revision = if ordinal < partition { current } else { update };
                    let (name, node) = (pod_name(set, ordinal), format!("{}-0", site_of(set)));
                    return cluster.put(POD, new_pod(set, &self.templates[revision], &name, &node, revision));
                }
            }
        }
        let surplus = (replicas..MAX_REPLICAS).rfind(|ordinal| pod(cluster, set, *ordinal).is_some());
        let is_outdated = |ordinal: &usize| pod(cluster, set, *ordinal).is_some_and(|pod| revision_of(pod) != update);
        if let Some(ordinal) = surplus.or((partition..replicas).rfind(is_outdated).filter(|_| is_rolling(set))) {
            cluster.delete(POD, &key(&pod_name(set, ordinal)));
        }
    }
}
