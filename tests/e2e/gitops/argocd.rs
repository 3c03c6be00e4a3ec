//! The health checks in `deploy/argocd`, run by Lua 5.1, the language that Argo CD embeds.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    process::Command,
};

use serde_json::{Value, json};
use yurt_kubelet::run;
use yurt_testbed::{Cluster, Manager, eventually, name, programs, repository, scratch_dir, text};

use super::objects;
use crate::{edge_upgrades::EdgeNodes, workloads::workload};

const UNOBSERVED: &str = "yurt-manager has not acted on this spec yet";

/// A cluster whose `argocd-cm` has the checks.
struct Argo {
    cluster: Cluster,
    settings: Value,
    _manager: Manager,
}

impl Argo {
    fn start(controllers: &str) -> Self {
        let setup = Cluster::private().controller_manager(&[]).scheduler();
        let (cluster, manager) = setup.start_with_manager(|manager| manager.controllers(controllers));
        let config_maps = cluster.api("v1", "configmaps").within(&cluster.namespace());
        let own = config_maps.create(json!({"metadata": {"name": "argocd-cm"}, "data": {"admin.enabled": "false"}}));

        let mut kubectl = cluster.kubectl();
        kubectl.args(["-n", text(&own["metadata"]["namespace"]), "patch", "configmap", "argocd-cm", "--patch-file"]);
        run(kubectl.arg(repository("deploy/argocd/argocd-cm.yaml")));
        let mut settings = config_maps.get("argocd-cm")["data"].take();
        assert_eq!(settings.as_object_mut().unwrap().remove("admin.enabled"), Some("false".into()));
        Self { cluster, settings, _manager: manager }
    }

    /// The status and the message.
    fn health(&self, object: &Value) -> (String, String) {
        let source = &self.settings[key(object)];
        assert!(source.is_string(), "there is no {}", key(object));
        let folder = scratch_dir();
        let input = folder.path().join("input.lua");
        fs::write(&input, format!("return {}, {}", in_lua(source), in_lua(object))).unwrap();
        let mut lua = Command::new(programs::on_path("lua5.1").unwrap());
        let printed = run(lua.arg(repository("tests/e2e/gitops/sandbox.lua")).stdin(File::open(input).unwrap()));
        let (status, message) = printed.split_once('\n').unwrap();
        (status.to_owned(), message.to_owned())
    }

    /// Returns the message.
    #[track_caller]
    fn wait_for(&self, object: &Value, wanted: &str) -> String {
        let api = self.cluster.api_of(object);
        let awaited = format!("{} to be {wanted}", object["kind"]);
        eventually(&awaited, || self.health(&api.get(name(object))), |(status, _)| status == wanted).1
    }

    fn edit(&self, object: &Value, spec: &Value) -> Value {
        self.cluster.api_of(object).patch(name(object), json!({"spec": spec}))
    }
}

fn key(object: &Value) -> String {
    let (group, _) = text(&object["apiVersion"]).split_once('/').unwrap();
    format!("resource.customizations.health.{group}_{}", text(&object["kind"]))
}

fn in_lua(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    let string =
        |text: &str| format!("'{}'", text.bytes().map(|byte| format!("\\{byte}")).collect::<Vec<_>>().concat());
    match value {
        Value::Null => "nil".into(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => string(text),
        Value::Array(items) => table(items.iter().map(in_lua).collect()),
        Value::Object(fields) => {
            table(fields.iter().map(|(key, value)| format!("[{}]={}", string(key), in_lua(value))).collect())
        }
    }
}

fn example(kind: &str) -> Value {
    objects().into_iter().find(|object| object["kind"] == kind).unwrap()
}

fn action(name: &str, mut spec: Value) -> Value {
    spec["workload"] = json!({"kind": "YurtAppSet", "name": "web"});
    let metadata = json!({"name": name, "namespace": "default"});
    json!({"apiVersion": "fleet.yurtmanager.io/v1alpha1", "kind": "RolloutAction", "metadata": metadata, "spec": spec})
}

fn cluster_configuration() -> Value {
    json!({
        "apiVersion": "installer.kubesphere.io/v1alpha1",
        "kind": "ClusterConfiguration",
        "metadata": {"name": "ks-installer", "namespace": "kubesphere-system"},
        "spec": {"edgeruntime": {"enabled": true, "kubeedge": {"enabled": true}}},
    })
}

#[test]
#[ignore = "needs lua5.1"]
fn every_kind_is_progressing_when_it_is_created_and_healthy_once_it_runs() {
    let argo = Argo::start("-nodelifecycle,*,envbinding");
    let cluster = &argo.cluster;
    let checked: BTreeSet<String> = argo.settings.as_object().unwrap().keys().cloned().collect();
    assert_eq!(
        checked,
        objects().iter().chain([&cluster_configuration(), &action("hold", json!({}))]).map(key).collect()
    );

    cluster.api("v1", "secrets").within("kube-system").wait_for("yurt-manager-envbinding", Value::is_object);
    for object in objects() {
        assert_eq!(argo.health(&cluster.create(object)), ("Progressing".into(), UNOBSERVED.into()));
    }
    for needs_no_node in ["NodePool", "Gateway", "RolloutPolicy"] {
        argo.wait_for(&example(needs_no_node), "Healthy");
    }

    let fleet = EdgeNodes { cluster, namespace: "default".into(), nodes: cluster.site("lab", 1) };
    fleet.mirror(fleet.nodes[0].name(), &fleet.manifest("yurt-static-set-hub"));
    for object in objects() {
        argo.wait_for(&object, "Healthy");
    }
}

#[test]
#[ignore = "needs lua5.1"]
fn a_rollout_that_waits_for_a_person_is_suspended_and_a_failed_one_is_degraded() {
    let argo = Argo::start("nodepool,rolloutpolicy,yurtappset");
    let [_, policy, set] = ["NodePool", "RolloutPolicy", "YurtAppSet"].map(|kind| argo.cluster.create(example(kind)));
    argo.cluster.site("lab", 1);
    argo.wait_for(&set, "Healthy");

    argo.edit(&policy, &json!({"paused": true}));
    argo.wait_for(&policy, "Healthy");
    let edited = argo.edit(&set, &json!({"workload": workload("web:broken")}));
    assert_eq!(argo.health(&edited), ("Progressing".into(), UNOBSERVED.into()));
    argo.wait_for(&set, "Suspended");

    let waves = json!([{"name": "all", "pools": ["lab"], "approval": "Manual"}]);
    argo.edit(&policy, &json!({"paused": false, "waves": waves}));
    let is_waiting = |set: &Value| set["status"]["rollout"]["reason"] == "AwaitingApproval";
    let waiting = argo.cluster.api_of(&set).wait_for("web", is_waiting);
    assert_eq!(argo.health(&waiting).0, "Suspended");
    let id = &waiting["status"]["rollout"]["id"];
    for (name, rollout, wave, health) in
        [("stale", &json!("r0-old"), "all", "Healthy"), ("typo", id, "al", "Degraded"), ("go", id, "all", "Healthy")]
    {
        let approval =
            argo.cluster.create(action(name, json!({"action": "Approve", "rollout": rollout, "wave": wave})));
        assert_eq!(argo.health(&approval), ("Progressing".into(), UNOBSERVED.into()));
        argo.wait_for(&approval, health);
    }
    argo.wait_for(&set, "Progressing");
    argo.edit(&policy, &json!({"progressDeadline": "1s"}));
    let cause = argo.wait_for(&set, "Degraded");
    assert!(cause.contains("lab"), "{cause}");
    argo.wait_for(&policy, "Healthy");
}

#[test]
#[ignore = "needs lua5.1"]
fn a_cluster_configuration_is_judged_by_its_edge_runtime() {
    let argo = Argo::start("edgeruntime");
    argo.cluster.api("v1", "namespaces").create(json!({"metadata": {"name": "kubesphere-system"}}));
    let configuration = argo.cluster.create(cluster_configuration());
    argo.wait_for(&configuration, "Progressing");
    argo.edit(&configuration, &json!({"edgeruntime": {"enabled": "perhaps"}}));
    let cause = argo.wait_for(&configuration, "Degraded");
    assert!(cause.contains("spec.edgeruntime.enabled"), "{cause}");
    argo.edit(&configuration, &json!({"edgeruntime": {"enabled": false}}));
    argo.wait_for(&configuration, "Healthy");
}
