//! The karmada engine, against a model of Karmada's controllers.

mod bundles;
mod delivery;
mod sharing;

use std::{cell::Cell, collections::BTreeMap, time::Duration};

use yurt_api::{
    Key,
    keys::{ENV, ENV_BINDING},
};
use yurt_runtime::{ObjectRef, client::ApiError};

use super::*;
use crate::{
    engine::karmada::{CLUSTER, WORK},
    ownership,
    render::{digest, identity},
};

const ALLOW: &str = "--karmada-allow=user:admin=*";
const WEB: &str = "Deployment.apps default/web";
const API: &str = "Deployment.apps default/api";
const WEB_WORK: &str = "karmada-es-edge/web-7b7cc5b9ff";
const BUNDLE: &str = "karmada-es-edge/app-prod";
const REVISION: &str = "resourcetemplate.karmada.io/generation";

/// A hub, the one member `edge`, and a model of Karmada's controllers between them.
struct KarmadaModel {
    hub: Simulator,
    /// By identity.
    member: BTreeMap<String, Value>,
    deleted: Vec<String>,
    is_online: bool,
}

impl KarmadaModel {
    fn new(allow: &str) -> Self {
        let hub = hub(&["--karmada-kubeconfig=unread", allow]);
        let mut model = Self { hub, member: BTreeMap::new(), deleted: Vec::new(), is_online: true };
        model.label("edge", "prod");
        model
    }

    fn label(&mut self, cluster: &str, tier: &str) {
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        self.hub.put(CLUSTER, json!({"metadata": {"name": cluster, "labels": {"tier": tier}}, "status": status}));
    }

    /// Karmada deletes only what a deleted Work lists, and reports on one object to the Work that it refers to.
    fn karmada(&mut self) {
        let works: Vec<Value> = self.hub.list(WORK).into_iter().filter(|_| self.is_online).cloned().collect();
        for work in works {
            let (key, manifests) =
                (ObjectRef::of_json(WORK, &work).key, json::items(&work["spec"]["workload"]["manifests"]));
            let mut patch = json!({"status": {"conditions": [{"type": "Applied", "status": "True"}]}});
            if json::is_terminating(&work) {
                self.deleted
                    .extend(manifests.iter().map(identity).filter(|object| self.member.remove(object).is_some()));
                patch = json!({"metadata": {"finalizers": null}});
            }
            for manifest in manifests.iter().filter(|_| !json::is_terminating(&work)) {
                let mut object = manifest.clone();
                object["metadata"]["labels"]["work.karmada.io/permanent-id"] = work["metadata"]["uid"].clone();
                let is_news = self.member.insert(identity(manifest), object.clone()) != Some(object);
                if is_news && manifest["metadata"]["annotations"]["work.karmada.io/name"] == key.name() {
                    patch["status"]["manifestStatuses"] = json!([healthy(manifest)]);
                }
            }
            self.hub.patch(WORK, key.as_str(), &patch).unwrap();
        }
    }

    /// Until both sides rest. Returns the writes to Works.
    fn run(&mut self) -> Vec<String> {
        let mut writes = Vec::new();
        for _ in 0..5 {
            self.karmada();
            writes.extend(self.hub.advance(Duration::from_secs(61)).unwrap());
        }
        writes.iter().filter(|write| write.change.subject.kind == WORK).map(|write| write.change.to_string()).collect()
    }

    fn apply(&mut self, binding: &Value) -> Vec<String> {
        self.store(binding);
        self.run()
    }

    fn store(&mut self, binding: &Value) {
        let key = ObjectRef::of_json(KIND, binding).key;
        let mut object = self.hub.get(KIND, key.as_str()).unwrap_or(binding).clone();
        object["spec"] = binding["spec"].clone();
        assert_eq!(self.hub.submit("admin", KIND, object).unwrap().refusal, None);
    }

    /// Leaves `binding` as commit 93544d7 delivered it: with one Work for each environment.
    fn as_released(allow: &str, binding: &Value) -> Self {
        let mut model = Self::new(allow);
        for env in json::items(&binding["spec"]["envs"]) {
            let (mut alone, mut ocm) = (binding.clone(), hub(&[]));
            (alone["spec"]["engine"], alone["spec"]["envs"]) = (json!("ocm"), json!([env]));
            add_cluster(&mut ocm, "edge", "prod");
            ocm.submit("admin", KIND, alone).unwrap();
            ocm.patch(KIND, BINDING, &json!({"status": {"engines": ["ocm"]}})).unwrap();
            ocm.settle().unwrap();
            let name = format!("app-{}", json::text(&env["name"]));
            let mut manifests = manifests(&ocm, &format!("edge/{name}")).to_vec();
            let annotations = json!({ENV: env["name"], "fleet.yurtmanager.io/digest": digest(&json!(manifests))});
            let reference = json!({"metadata": {
                "labels": {"karmada.io/managed": "true"},
                "annotations": {"work.karmada.io/name": name, "work.karmada.io/namespace": "karmada-es-edge"},
            }});
            for manifest in &mut manifests {
                json_patch::merge(manifest, &reference);
            }
            let mut work = json!({
                "metadata": {"name": name, "namespace": "karmada-es-edge", "annotations": annotations,
                    "finalizers": ["karmada.io/execution-controller"]},
                "spec": {"workload": {"manifests": manifests}},
            });
            ownership::set_owner(&mut work, ENV_BINDING, &Key::cluster(BINDING));
            model.hub.put(WORK, work);
        }
        model.karmada();
        model.store(binding);
        model.hub.patch(KIND, BINDING, &json!({"status": {"engines": ["karmada"]}})).unwrap();
        model
    }

    /// Lets that many writes to Works through, and then starts a new manager.
    fn crash_after(&mut self, writes: usize) {
        let left = Cell::new(writes);
        self.hub.refuse(move |change| {
            let is_cut = change.subject.kind == WORK && left.replace(left.get().saturating_sub(1)) == 0;
            is_cut.then(|| ApiError::new(503, "the manager is gone"))
        });
        for _ in 0..=writes {
            self.hub.settle_despite_failures().unwrap();
            self.hub.restart();
        }
        self.hub.refuse(|_| None);
    }

    fn objects(&self) -> Vec<&str> {
        self.member.keys().map(String::as_str).collect()
    }

    fn image(&self, workload: &str) -> &Value {
        &containers(&self.member[workload])[0]["image"]
    }

    #[track_caller]
    fn assert_ready(&self, key: &str) {
        let status = &self.hub.get(KIND, key).unwrap()["status"];
        let is_ready = |condition: &Value| condition["type"] == "Ready" && condition["status"] == "True";
        assert!(json::items(&status["conditions"]).iter().any(is_ready), "{status}");
    }
}

fn healthy(manifest: &Value) -> Value {
    let metadata = &manifest["metadata"];
    let revision = metadata["annotations"][REVISION].as_str().map(|number| number.parse::<i64>().unwrap());
    json!({
        "identifier": {"kind": manifest["kind"], "name": metadata["name"], "namespace": metadata["namespace"]},
        "health": if manifest["kind"] == "Ingress" { "Unhealthy" } else { "Healthy" },
        "status": {"replicas": 1, "readyReplicas": 1, "resourceTemplateGeneration": revision},
    })
}

fn worker(name: &str, image: &str) -> Value {
    json!({"name": name, "type": "worker", "properties": {"image": image}})
}

fn raw(api_version: &str, kind: &str, name: &str, more: &Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    json_patch::merge(&mut object, more);
    json!({"name": format!("c-{}", digest(&json!([api_version, kind, name]))), "type": "raw", "properties": object})
}

fn namespace(name: &str) -> Value {
    raw("v1", "Namespace", name, &json!({}))
}

fn settings(namespace: &str, mode: &str) -> Value {
    raw("v1", "ConfigMap", "settings", &json!({"metadata": {"namespace": namespace}, "data": {"mode": mode}}))
}

fn app(components: &[Value]) -> Value {
    let mut binding = binding("karmada", &[env("prod", &[])]);
    binding["spec"]["appTemplate"]["spec"]["components"] = json!(components);
    binding
}

fn other_app(components: &[Value]) -> Value {
    let mut binding = app(components);
    binding["metadata"]["name"] = json!("other");
    binding["spec"]["appTemplate"]["metadata"]["name"] = json!("other");
    binding
}

/// Adds the environment `extra`, on the same clusters.
fn twice(mut binding: Value, patches: &[Value]) -> Value {
    let mut extra = env("prod", patches);
    extra["name"] = json!("extra");
    binding["spec"]["envs"] = json!([env("prod", &[]), extra]);
    binding
}

fn shop() -> Value {
    app(&[namespace("shop"), settings("shop", "a"), worker("api", "api:1"), worker("web", "web:1")])
}
