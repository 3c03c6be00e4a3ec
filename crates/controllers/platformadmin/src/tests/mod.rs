mod admission;
mod conversion;
mod deletion;
mod editing;
mod install;
mod properties;
mod storage;
mod takeover;

use serde_json::{Value, json};
use yurt_api::{
    Kind,
    condition::Readiness,
    json, keys,
    kind::{CONFIG_MAP, NODE},
    nodepool,
    platformadmin::KIND,
    yurtappset,
};
use yurt_simulator::{AppliedWrite, Simulator};

use crate::framework::Framework;

const SETS: &Kind = yurtappset::KIND;
const FRAMEWORK: &str = "iot/platformadmin-framework";
const REDIS: &str = "iot/a-edgex-redis";
const TEMPLATE: &str = "/spec/workload/workloadTemplate/deploymentTemplate/spec";
const IMAGE: &str = "/template/spec/containers/0/image";

/// With the pools `east`, `north` and `west`, each with a node `<pool>-1`.
fn cluster() -> Simulator {
    let mut cluster =
        Simulator::with_flags(crate::CONTROLLERS, &["--iot-dock-image= example.com/manager:v9 "]).unwrap();
    for pool in ["east", "north", "west"] {
        cluster.put(nodepool::KIND, json!({"metadata": {"name": pool}}));
        add_node(&mut cluster, pool, &format!("{pool}-1"));
    }
    cluster
}

fn add_node(cluster: &mut Simulator, pool: &str, name: &str) {
    let metadata = json!({"name": name, "labels": {keys::NODE_POOL: pool, "kubernetes.io/hostname": name}});
    cluster.put(NODE, json!({"metadata": metadata, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}));
}

/// A napa PlatformAdmin in the namespace `iot`, unless `spec` says otherwise.
fn platform(name: &str, spec: &Value) -> Value {
    let mut platform = json!({"metadata": {"name": name, "namespace": "iot"}, "spec": {"version": "napa"}});
    json::object_at(&mut platform, &["spec"]).extend(spec.as_object().unwrap().clone());
    platform
}

fn components(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name})).collect()
}

/// With the settled PlatformAdmin `a`.
fn installed(spec: &Value) -> Simulator {
    let mut cluster = cluster();
    cluster.put(KIND, platform("a", spec));
    cluster.settle().unwrap();
    cluster
}

fn edit(cluster: &mut Simulator, name: &str, spec: &Value) -> Vec<String> {
    cluster.patch(KIND, &format!("iot/{name}"), &json!({"spec": spec})).unwrap();
    writes(&cluster.settle().unwrap())
}

fn framework(cluster: &Simulator) -> Value {
    let text = json::text(&cluster.get(CONFIG_MAP, FRAMEWORK).unwrap()["data"]["framework"]);
    json!(Framework::parse(text).unwrap().unwrap())
}

fn entry<'f>(framework: &'f mut Value, name: &str) -> &'f mut Value {
    framework["components"].as_array_mut().unwrap().iter_mut().find(|entry| entry["name"] == name).unwrap()
}

fn write_framework(cluster: &mut Simulator, text: &str) -> Vec<String> {
    cluster.patch(CONFIG_MAP, FRAMEWORK, &json!({"data": {"framework": text}})).unwrap();
    writes(&cluster.settle().unwrap())
}

fn edit_framework(cluster: &mut Simulator, edit: impl FnOnce(&mut Value)) -> Vec<String> {
    let mut framework = framework(cluster);
    edit(&mut framework);
    write_framework(cluster, &serde_saphyr::to_string(&framework).unwrap())
}

fn set_image(cluster: &mut Simulator, component: &str, image: &str) -> Vec<String> {
    edit_framework(cluster, |all| *entry(all, component)["deployment"].pointer_mut(IMAGE).unwrap() = image.into())
}

fn template<'c>(cluster: &'c Simulator, set: &str) -> &'c Value {
    cluster.get(SETS, set).unwrap().pointer(TEMPLATE).unwrap()
}

fn templates(cluster: &Simulator) -> Vec<Value> {
    cluster.list(SETS).iter().map(|set| set.pointer(TEMPLATE).unwrap().clone()).collect()
}

fn names(cluster: &Simulator, kind: &'static Kind) -> Vec<String> {
    cluster.list(kind).iter().map(|object| json::text(&object["metadata"]["name"]).into()).collect()
}

fn owners(cluster: &Simulator, kind: &'static Kind, key: &str) -> Vec<String> {
    let owners = json::items(&cluster.get(kind, key).unwrap()["metadata"]["ownerReferences"]);
    owners.iter().map(|owner| json::text(&owner["name"]).into()).collect()
}

fn status<'c>(cluster: &'c Simulator, name: &str) -> &'c Value {
    &cluster.get(KIND, &format!("iot/{name}")).unwrap()["status"]
}

/// `<status> <reason>: <message>`, or nothing.
fn condition(cluster: &Simulator, name: &str, wanted: &str) -> String {
    let found = json::items(&status(cluster, name)["conditions"]).iter().find(|found| found["type"] == wanted);
    let parts = found.map(|found| ["status", "reason", "message"].map(|field| json::text(&found[field])));
    parts.map(|[status, reason, message]| format!("{status} {reason}: {message}")).unwrap_or_default()
}

#[track_caller]
fn assert_condition(cluster: &Simulator, name: &str, wanted: &str, part: &str) {
    let found = condition(cluster, name, wanted);
    assert!(found.contains(part), "{wanted} is {found:?}");
}

/// Plays the controller of the sets.
fn run_workloads(cluster: &mut Simulator) {
    for mut set in cluster.list(SETS).into_iter().cloned().collect::<Vec<_>>() {
        let (total, generation) = (json::items(&set["spec"]["pools"]).len(), &set["metadata"]["generation"]);
        set["status"] = json!({"totalWorkloads": total, "readyWorkloads": total, "observedGeneration": generation});
        set["status"]["conditions"] = json!(Readiness::Ready.conditions());
        cluster.put(SETS, set);
    }
    cluster.settle().unwrap();
}

/// Without those of a status.
fn writes(applied: &[AppliedWrite]) -> Vec<String> {
    let changes = applied.iter().map(|write| &write.change).filter(|change| change.subresource.is_none());
    changes.map(ToString::to_string).collect()
}

#[track_caller]
fn assert_at_rest(cluster: &mut Simulator) {
    cluster.restart();
    let applied: Vec<_> = cluster.settle().unwrap().into_iter().map(|write| write.change).collect();
    assert_eq!(applied, []);
}
