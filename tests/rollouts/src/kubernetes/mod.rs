//! The parts of Kubernetes and of a node that a rollout depends on. Each takes one step at a time, so the manager sees
//! every state in between.

pub(crate) mod daemon_set;
pub(crate) mod deployment;
pub(crate) mod image_pulls;
mod kubelet;
pub(crate) mod stateful_set;
pub(crate) mod static_pod;

use serde_json::{Value, json};
use yurt_api::{
    Kind,
    json::{items, text},
    keys::WORKLOAD_POOL,
    kind::{DEPLOYMENT, NODE, STATEFUL_SET},
    names,
};
use yurt_simulator::Simulator;

pub(crate) use self::kubelet::Kubelets;
use self::{
    deployment::DeploymentController, image_pulls::ImagePulls, stateful_set::StatefulSetController,
    static_pod::NodeServant,
};

pub(crate) const NAMESPACE: &str = "edge";
/// The name of the one YurtAppSet, YurtAppDaemon, DaemonSet or YurtStaticSet.
pub(crate) const NAME: &str = "web";
const REVISION_HASH: &str = "controller-revision-hash";

#[derive(Default)]
pub(crate) struct SimulatedKubernetes {
    pub(crate) kubelets: Kubelets,
    pub(crate) deployments: DeploymentController,
    pub(crate) pulls: ImagePulls,
    stateful_sets: StatefulSetController,
    node_servant: NodeServant,
}

impl SimulatedKubernetes {
    pub(crate) fn step(&mut self, cluster: &mut Simulator) {
        self.kubelets.report_pods(cluster);
        self.pulls.step(cluster, &self.kubelets);
        for deployment in copies(cluster, DEPLOYMENT) {
            self.deployments.step(cluster, &deployment, &self.kubelets);
        }
        for set in copies(cluster, STATEFUL_SET) {
            self.stateful_sets.step(cluster, &set, &self.kubelets);
        }
        for node in copies(cluster, NODE).iter().map(name_of).filter(|node| self.kubelets.is_online(node)) {
            daemon_set::place_pod(cluster, node);
            self.node_servant.step(cluster, node);
        }
    }
}

fn copies(cluster: &Simulator, kind: &'static Kind) -> Vec<Value> {
    cluster.list(kind).into_iter().cloned().collect()
}

pub(crate) fn key(name: &str) -> String {
    format!("{NAMESPACE}/{name}")
}

pub(crate) fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

/// A site is a pool, or a node named `<pool>-<number>`.
pub(crate) fn pool_of(site: &str) -> &str {
    site.split_once('-').map_or(site, |(pool, _)| pool)
}

/// The site of a workload or a pod.
pub(crate) fn site_of(object: &Value) -> &str {
    object["metadata"]["labels"][WORKLOAD_POOL].as_str().unwrap_or_else(|| text(&object["spec"]["nodeName"]))
}

/// Of a pod or a pod template.
pub(crate) fn image_of(pod: &Value) -> &str {
    text(&pod["spec"]["containers"][0]["image"])
}

pub(crate) fn replicas_of(workload: &Value) -> usize {
    count(&workload["spec"]["replicas"]).unwrap_or(1)
}

pub(crate) fn count(number: &Value) -> Option<usize> {
    number.as_u64()?.try_into().ok()
}

/// The condition of that type, or null.
pub(crate) fn condition<'o>(object: &'o Value, name: &str) -> &'o Value {
    items(&object["status"]["conditions"]).iter().find(|entry| entry["type"] == name).unwrap_or(&Value::Null)
}

pub(crate) fn holds(object: &Value, name: &str) -> bool {
    condition(object, name)["status"] == "True"
}

fn hash_of(template: &Value) -> String {
    names::digest(template.to_string(), 10)
}

fn controlled_by(owner: &Value) -> Value {
    let (kind, uid) = (&owner["kind"], &owner["metadata"]["uid"]);
    json!([{"apiVersion": "apps/v1", "kind": kind, "name": name_of(owner), "uid": uid, "controller": true}])
}

/// A pod that has just been scheduled.
fn new_pod(owner: &Value, template: &Value, name: &str, node: &str, revision: &str) -> Value {
    let mut pod = template.clone();
    pod["metadata"]["namespace"] = json!(NAMESPACE);
    pod["metadata"]["name"] = json!(name);
    pod["metadata"]["labels"][REVISION_HASH] = json!(revision);
    pod["metadata"]["ownerReferences"] = controlled_by(owner);
    pod["spec"]["nodeName"] = json!(node);
    pod["status"] = json!({"phase": "Pending"});
    pod
}

/// Replaces the status, leaving out the counts that are 0 as the API server does.
fn set_status(cluster: &mut Simulator, kind: &'static Kind, object: &Value, mut status: Value) {
    status.as_object_mut().unwrap().retain(|field, value| *value != 0 || field == "replicas");
    if object["status"] != status {
        let mut object = object.clone();
        object["status"] = status;
        cluster.put(kind, object);
    }
}
