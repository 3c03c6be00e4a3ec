//! Plays Kubernetes' controllers and the nodes, with names and outcomes that are the same in every run.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{CertificateParams, CertificateSigningRequestParams, Issuer, KeyPair};
use serde_json::{Value, json};
use yurt_testbed::{ApiError, documents, items, name, text};

use super::stage::Stage;

const STATIC_HASH: &str = "openyurt.io/static-pod-hash";

/// Does the next thing that is due, and says whether anything was.
pub(super) fn react(stage: &Stage<'_>, objects: &[Value]) -> Result<bool, ApiError> {
    let world = World(objects);
    let stale_mirror = world.of_kind("Pod").filter(|pod| is_pending_worker(pod)).find_map(|worker| {
        world.mirror_on(&worker["spec"]["nodeName"]).filter(|mirror| hash_in(mirror) != hash_in(worker))
    });
    if let Some(mirror) = stale_mirror {
        return stage.delete(mirror).map(|()| true);
    }
    let edits: Vec<Value> = objects.iter().filter_map(|object| world.answer_to(object)).collect();
    edits.iter().try_for_each(|edit| stage.apply(edit))?;
    Ok(!edits.is_empty())
}

struct World<'a>(&'a [Value]);

impl World<'_> {
    fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |object| object["kind"] == kind)
    }

    fn find(&self, kind: &'static str, wanted: &str) -> Option<&Value> {
        self.of_kind(kind).find(|object| name(object) == wanted)
    }

    fn mirror_on(&self, node: &Value) -> Option<&Value> {
        let is_mirror = |pod: &Value| pod["metadata"]["annotations"]["kubernetes.io/config.mirror"].is_string();
        self.of_kind("Pod").find(|pod| is_mirror(pod) && pod["spec"]["nodeName"] == *node)
    }

    fn answer_to(&self, object: &Value) -> Option<Value> {
        let (generation, status) = (&object["metadata"]["generation"], &object["status"]);
        let is_unobserved = status["observedGeneration"] != *generation;
        let report = |status: Value| {
            let [name, namespace, version] = ["name", "namespace", "resourceVersion"].map(|it| &object["metadata"][it]);
            let metadata = json!({"name": name, "namespace": namespace, "resourceVersion": version});
            Some(json!({"kind": object["kind"], "metadata": metadata, "status": status}))
        };
        match text(&object["kind"]) {
            "Deployment" if is_unobserved => {
                let replicas = &object["spec"]["replicas"];
                let ready = if image_in(object).ends_with(":broken") { &json!(0) } else { replicas };
                report(json!({
                    "observedGeneration": generation, "replicas": replicas, "updatedReplicas": replicas,
                    "readyReplicas": ready, "availableReplicas": ready,
                }))
            }
            "DaemonSet" if object["spec"]["updateStrategy"]["type"] == "OnDelete" => self
                .missing_child(object)
                .or_else(|| report(json!({"observedGeneration": generation})).filter(|_| is_unobserved)),
            "CertificateSigningRequest" if name(object).contains("coordinator") && status["certificate"].is_null() => {
                report(json!({"certificate": signed(text(&object["spec"]["request"]))}))
            }
            "Job" if status["succeeded"].is_null() => report(json!({"succeeded": 1})),
            "Pod" if is_pending_worker(object) => {
                let mirror = self.mirror_on(&object["spec"]["nodeName"])?;
                report(json!({"phase": "Succeeded"})).filter(|_| mirror["status"]["phase"] == "Running")
            }
            "Pod" if status["phase"] == "Pending" => {
                let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"});
                report(json!({"phase": "Running", "conditions": [ready]}))
            }
            "ConfigMap" if name(object) == "yurt-static-set-hub" => self.missing_mirror(object),
            "Lease" if object["metadata"]["annotations"]["openyurt.io/delegate-heartbeat"] == "true" => {
                self.renewal(object)
            }
            _ => None,
        }
    }

    /// The revision of a DaemonSet's template, or one of its pods. The image's tag serves as the hash.
    fn missing_child(&self, set: &Value) -> Option<Value> {
        let (hash, template) = (image_in(set).rsplit(':').next()?, &set["spec"]["template"]);
        let metadata = |suffix: &str| {
            let mut labels = template["metadata"]["labels"].clone();
            labels["controller-revision-hash"] = hash.into();
            let owner = json!({
                "apiVersion": "apps/v1", "kind": "DaemonSet", "name": name(set), "uid": set["metadata"]["uid"],
                "controller": true,
            });
            json!({"name": format!("{}-{suffix}", name(set)), "labels": labels, "ownerReferences": [owner]})
        };
        let is_missing = |kind, suffix: &str| self.find(kind, &format!("{}-{suffix}", name(set))).is_none();
        if is_missing("ControllerRevision", hash) {
            let (number, data) = (&set["metadata"]["generation"], json!({"spec": {"template": template}}));
            return Some(
                json!({"kind": "ControllerRevision", "metadata": metadata(hash), "revision": number, "data": data}),
            );
        }
        let node = self.of_kind("Node").map(name).find(|node| is_missing("Pod", node))?;
        let mut pod = json!({"kind": "Pod", "metadata": metadata(node), "spec": template["spec"]});
        pod["spec"]["nodeName"] = node.into();
        Some(pod)
    }

    fn missing_mirror(&self, config_map: &Value) -> Option<Value> {
        let node = self.of_kind("Node").map(name).find(|node| self.mirror_on(&json!(node)).is_none())?;
        let mut pod = documents(text(&config_map["data"]["yurthub"])).pop()?;
        (pod["metadata"]["name"], pod["spec"]["nodeName"]) = (json!(format!("hub-{node}")), json!(node));
        pod["metadata"]["annotations"]["kubernetes.io/config.source"] = json!("file");
        pod["metadata"]["annotations"]["kubernetes.io/config.mirror"] = json!("0123");
        Some(pod)
    }

    /// A site renews a delegated Lease until the manager has noticed.
    fn renewal(&self, lease: &Value) -> Option<Value> {
        let taints = &self.find("Node", name(lease))?["spec"]["taints"];
        if items(taints).iter().any(|taint| taint["key"] == "node.openyurt.io/unschedulable") {
            return None;
        }
        std::thread::sleep(Duration::from_millis(200));
        let metadata = json!({"name": name(lease), "namespace": lease["metadata"]["namespace"]});
        let spec = json!({"renewTime": format!("{:.6}", jiff::Timestamp::now())});
        Some(json!({"kind": "Lease", "metadata": metadata, "spec": spec}))
    }
}

/// Both the request and the certificate are PEM in base64.
fn signed(request: &str) -> String {
    let request = String::from_utf8(BASE64_STANDARD.decode(request).unwrap()).unwrap();
    let signer = Issuer::new(CertificateParams::default(), KeyPair::generate().unwrap());
    BASE64_STANDARD
        .encode(CertificateSigningRequestParams::from_pem(&request).unwrap().signed_by(&signer).unwrap().pem())
}

fn image_in(workload: &Value) -> &str {
    text(&workload["spec"]["template"]["spec"]["containers"][0]["image"])
}

fn hash_in(pod: &Value) -> &Value {
    &pod["metadata"]["annotations"][STATIC_HASH]
}

fn is_pending_worker(pod: &Value) -> bool {
    name(pod).starts_with("yss-upgrade-worker-") && pod["status"]["phase"] == "Pending"
}
