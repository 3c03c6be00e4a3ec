mod admission;
mod authors;
mod definitions;
mod earlier;
mod import;
mod karmada;
mod kubevela;
mod ocm;
mod patching;
mod placement;
mod rendering;
mod retained;
mod single_cluster;

use serde_json::{Value, json};
use yurt_api::{Kind, Record, envbinding::KIND, json, kind};
use yurt_simulator::{AppliedWrite, Simulator};

use crate::engine::ocm::{ManagedCluster, ManifestWork};

const BINDING: &str = "default/shop";
const CLUSTER: &Kind = ManagedCluster::KIND;
const WORK: &Kind = ManifestWork::KIND;

/// The user `admin` may do anything, and any other only in the namespace of their own name.
fn hub(flags: &[&str]) -> Simulator {
    let mut hub = Simulator::with_flags(crate::CONTROLLERS, flags).unwrap();
    hub.set_rights(|user, _, _, namespace| user.username == "admin" || user.username == namespace);
    hub.serve(&[kind::DEPLOYMENT, kind::SERVICE, kind::SECRET, kind::CLUSTER_ROLE]);
    hub.settle().unwrap();
    hub
}

fn add_cluster(hub: &mut Simulator, name: &str, tier: &str) {
    let conditions = json!([{"type": "ManagedClusterConditionAvailable", "status": "True"}]);
    hub.put(
        CLUSTER,
        json!({"metadata": {"name": name, "labels": {"tier": tier}}, "status": {"conditions": conditions}}),
    );
}

fn web(properties: &Value) -> Value {
    json!({"name": "web", "type": "worker", "properties": properties})
}

/// An environment for the clusters whose `tier` is its name. A binding for single-cluster chooses namespaces instead.
fn env(name: &str, patches: &[Value]) -> Value {
    let placement = json!({"clusterSelector": {"labels": {"tier": name}}});
    json!({"name": name, "patch": {"components": patches}, "placement": placement})
}

fn binding(engine: &str, envs: &[Value]) -> Value {
    let mut envs = envs.to_vec();
    for env in envs.iter_mut().filter(|_| engine == "single-cluster") {
        if let Some(choice) = json::take(env, &["placement", "clusterSelector"]) {
            env["placement"]["namespaceSelector"] = choice;
        }
    }
    let template = json!({"metadata": {"name": "app"}, "spec": {"components": [web(&json!({"image": "web:1"}))]}});
    json!({
        "metadata": {"name": "shop", "namespace": "default"},
        "spec": {"engine": engine, "appTemplate": template, "envs": envs},
    })
}

/// Creates the binding or replaces its spec, and settles.
fn submit(hub: &mut Simulator, user: &str, binding: &Value) -> Vec<AppliedWrite> {
    let mut object = hub.get(KIND, BINDING).unwrap_or(binding).clone();
    object["spec"] = binding["spec"].clone();
    assert_eq!(hub.submit(user, KIND, object).unwrap().refusal, None);
    hub.settle().unwrap()
}

fn status(hub: &Simulator) -> &Value {
    &hub.get(KIND, BINDING).unwrap()["status"]
}

fn condition<'h>(hub: &'h Simulator, name: &str) -> &'h Value {
    json::items(&status(hub)["conditions"]).iter().find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
}

#[track_caller]
fn assert_reports(hub: &Simulator, part: &str) {
    let synced = condition(hub, "Synced");
    assert!(synced["status"] == "False" && json::text(&synced["message"]).contains(part), "{synced}");
}

fn keys(hub: &Simulator, kind: &'static Kind) -> Vec<String> {
    hub.list(kind).into_iter().map(|object| yurt_runtime::ObjectRef::of_json(kind, object).key.to_string()).collect()
}

fn manifests<'h>(hub: &'h Simulator, work: &str) -> &'h [Value] {
    json::items(&hub.get(WORK, work).unwrap_or_else(|| panic!("{}", status(hub)))["spec"]["workload"]["manifests"])
}

fn containers(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]["containers"]
}

/// Delivers these components to one cluster, and returns the objects or the complaint.
fn render(hub: &mut Simulator, components: &Value) -> Result<Vec<Value>, String> {
    if hub.get(CLUSTER, "a").is_none() {
        add_cluster(hub, "a", "prod");
    }
    let mut binding = binding("ocm", &[env("prod", &[])]);
    binding["spec"]["appTemplate"]["spec"]["components"] = components.clone();
    submit(hub, "admin", &binding);
    match status(hub)["environments"][0]["message"].as_str() {
        Some(message) => Err(message.to_owned()),
        None => Ok(manifests(hub, "a/app-prod").to_vec()),
    }
}
