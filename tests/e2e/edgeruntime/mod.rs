//! The edge runtime against real API servers.

mod adoption;
mod install;
mod real_charts;
mod real_cloudcore;
mod upgrade;

use std::{path::Path, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use yurt_testbed::{
    Audit, Cluster, Manager, Resource, documents, eventually, items, manager_binary, needed, programs, read, text,
};

const NAME: &str = "ks-installer";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn start(cluster: &Cluster) -> Manager {
    cluster.api("v1", "namespaces").create(json!({"metadata": {"name": "kubesphere-system"}}));
    let manager = cluster.manager().controllers("edgeruntime").flags(&["--v=4"]).start();
    manager.wait_leading();
    manager
}

fn shared(path: &str) -> Value {
    documents(&read(needed("YURT_SHARED").join("upstream").join(path))).remove(0)
}

fn sample(name: &str) -> Value {
    shared(&format!("samples/edgeruntime/{name}.yaml"))
}

fn configurations(cluster: &Cluster) -> Resource {
    cluster.api("installer.kubesphere.io/v1alpha1", "clusterconfigurations").within("kubesphere-system")
}

fn definitions(cluster: &Cluster) -> Resource {
    cluster.api("apiextensions.k8s.io/v1", "customresourcedefinitions")
}

fn core(cluster: &Cluster, plural: &str) -> Resource {
    cluster.api("v1", plural).within("kubeedge")
}

fn apps(cluster: &Cluster, plural: &str) -> Resource {
    cluster.api("apps/v1", plural).within("kubeedge")
}

/// Merges `fields` into `spec.edgeruntime.kubeedge`.
fn edit(cluster: &Cluster, fields: &Value) {
    configurations(cluster).patch(NAME, json!({"spec": {"edgeruntime": {"enabled": true, "kubeedge": fields}}}));
}

fn advertise(cluster: &Cluster, addresses: &Value) {
    edit(cluster, &json!({"cloudCore": {"cloudHub": {"advertiseAddress": addresses}}}));
}

#[track_caller]
fn wait_status(cluster: &Cluster, accept: impl FnMut(&Value) -> bool) -> Value {
    eventually("the status", || configurations(cluster).get(NAME)["status"]["edgeruntime"].clone(), accept)
}

#[track_caller]
fn wait_complaint(cluster: &Cluster, part: &str) {
    wait_status(cluster, |status| text(&status["conditions"][0]["message"]).contains(part));
}

#[track_caller]
fn wait_pod(cluster: &Cluster, accept: impl Fn(&Value) -> bool) -> Value {
    let template = || apps(cluster, "deployments").get("cloudcore")["spec"]["template"].clone();
    eventually("CloudCore's pod", template, |template| template.is_object() && accept(&template["spec"]))
}

/// Reports CloudCore's present template as running, and waits until nothing is left to do.
#[track_caller]
fn roll_out(cluster: &Cluster) -> Value {
    wait_pod(cluster, |_| true);
    wait_status(cluster, |status| {
        let generation = &apps(cluster, "deployments").get("cloudcore")["metadata"]["generation"];
        let running = json!({
            "observedGeneration": generation, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
        });
        apps(cluster, "deployments").patch_status("cloudcore", running);
        status["conditions"][0]["status"] == "True"
    })
}

fn config(cluster: &Cluster) -> Value {
    documents(text(&core(cluster, "configmaps").get("cloudcore")["data"]["cloudcore.yaml"])).remove(0)
}

fn node_ports(service: &Value) -> Value {
    items(&service["spec"]["ports"]).iter().map(|port| port["nodePort"].clone()).collect()
}

fn secret_bytes(cluster: &Cluster, name: &str, key: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(text(&core(cluster, "secrets").get(name)["data"][key])).unwrap()
}

/// The command, or the complaint.
fn join_command(cluster: &Cluster) -> Result<String, String> {
    let mut command = Command::new(manager_binary());
    let output =
        command.args(["edgeruntime", "join-command", "--kubeconfig"]).arg(cluster.kubeconfig()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// Reports the helpers' pods as running.
fn run_helpers(cluster: &Cluster) {
    let deployment = json!({"replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1});
    let daemon_set = json!({"desiredNumberScheduled": 1, "updatedNumberScheduled": 1, "numberAvailable": 1});
    for (plural, name, mut status) in
        [("deployments", "edgeservice", deployment), ("daemonsets", "cloud-iptables-manager", daemon_set)]
    {
        let workload = apps(cluster, plural).wait_for(name, Value::is_object);
        status["observedGeneration"] = workload["metadata"]["generation"].clone();
        apps(cluster, plural).patch_status(name, status);
    }
}

/// The specs of all workloads and Services, and the data of all ConfigMaps.
fn contents(cluster: &Cluster) -> Vec<Value> {
    let kinds = [
        apps(cluster, "deployments"),
        apps(cluster, "daemonsets"),
        core(cluster, "services"),
        core(cluster, "configmaps"),
    ];
    kinds.iter().flat_map(Resource::list).map(|it| json!([it["metadata"]["uid"], it["spec"], it["data"]])).collect()
}

#[track_caller]
fn assert_still_there(cluster: &Cluster, before: &[Value]) {
    let now = contents(cluster);
    assert_eq!(before.iter().filter(|it| !now.contains(it)).collect::<Vec<_>>(), [&Value::Null; 0]);
}

fn switch_on(cluster: &Cluster) {
    let spec = json!({"edgeruntime": {"enabled": true, "kubeedge": {"enabled": true}}});
    configurations(cluster).create(json!({"kind": "ClusterConfiguration", "metadata": {"name": NAME}, "spec": spec}));
}

/// Runs this major version of Helm in CloudCore's namespace.
#[track_caller]
fn helm(cluster: &Cluster, major: u8, arguments: &[&str]) {
    let folder = programs::conda(&format!("helm-{major}"), &[&format!("kubernetes-helm={major}")], &["helm"]).unwrap();
    let mut helm = Command::new(folder.join("helm"));
    helm.env_clear().env("HOME", cluster.folder()).env("KUBECONFIG", cluster.kubeconfig());
    let output = helm.arg("--namespace=kubeedge").args(arguments).output().unwrap();
    assert!(output.status.success(), "helm {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
}

#[track_caller]
fn helm_install(cluster: &Cluster, major: u8, release: &str, chart: &Path, values: &Value) {
    let file = cluster.folder().join("values.json");
    std::fs::write(&file, values.to_string()).unwrap();
    let [chart, file] = [chart, &file].map(|path| path.to_str().unwrap());
    helm(cluster, major, &["upgrade", "--install", "--create-namespace", release, chart, "--values", file]);
}

/// Its planner has come as far as KubeEdge's CRDs.
fn has_fetched(_: &Manager, audit: &Audit) -> bool {
    audit.requests().iter().any(|request| request.name == "devices.devices.kubeedge.io")
}
