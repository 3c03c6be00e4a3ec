//! `plan -f` says what kubectl then does, however the object is applied.

use yurt_plan::changed_fields;
use yurt_redact::ValueVisibility;

use super::*;
use crate::workloads::{image_of, template, workload};

const POLICY: &str = "fleet.yurtmanager.io/rollout-policy";

struct Rehearsal<'c> {
    cluster: &'c Cluster,
    reader: Reader,
}

impl Rehearsal<'_> {
    /// Plans with one set of flags and applies with the other. Returns the plan.
    #[track_caller]
    fn check(&self, object: &Value, plan_flags: &[&str], kubectl_flags: &[&str]) -> Value {
        let api = self.cluster.api_of(object);
        let before = api.get(text(&object["metadata"]["name"]));
        let run = self.reader.run(&[&["-o", "json", "-f", "-"], plan_flags].concat(), &object.to_string());
        let applied = self.apply(object, kubectl_flags);
        assert_eq!(run.code == 2, applied.is_err(), "{run:?} {applied:?}");
        let report = run.json();
        if let Ok(after) = applied {
            let mut changed = changed_fields(before, after, ValueVisibility::Hidden);
            changed.retain(|field| !field.path.starts_with("status"));
            assert_eq!(report["inputs"][0]["fields"], json!(changed));
        }
        report
    }

    fn apply(&self, object: &Value, flags: &[&str]) -> Result<Value, String> {
        let arguments = ["apply", "--validate=false", "-o", "json", "-f", "-"];
        let output = feed(self.cluster.kubectl().args(arguments).args(flags), &object.to_string());
        serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

fn edited(object: &Value, patch: &Value) -> Value {
    let mut object = object.clone();
    json_patch::merge(&mut object, patch);
    object
}

fn a_removed_annotation_frees_the_rollout(test: &Rehearsal<'_>) {
    let pools = ["a", "b", "c"].map(|prefix| test.cluster.pool(prefix));
    let set = |image| {
        let (metadata, spec) =
            (json!({"name": "web", "namespace": "default"}), json!({"pools": pools, "workload": workload(image)}));
        json!({"apiVersion": "apps.openyurt.io/v1beta1", "kind": "YurtAppSet", "metadata": metadata, "spec": spec})
    };
    let flux = ["--server-side", "--field-manager=flux"];
    let deployments = test.cluster.api("apps/v1", "deployments").within("default");
    eventually("the set to be admitted", || test.apply(&set("web:1"), &flux), Result::is_ok).ok();
    deployments.wait_for_list(|all| all.len() == 3);
    let held = json!({"metadata": {"annotations": {POLICY: "missing"}}});
    test.check(&edited(&set("web:1"), &held), &[], &flux);

    let updates = |report: &Value| items(&report["changes"]).iter().filter(|it| it["kind"] == "Deployment").count();
    let client_side = test.reader.run(&["-o", "json", "-f", "-", "--server-side=false"], &set("web:2").to_string());
    assert_eq!(updates(&client_side.json()), 0);
    let report = test.check(&set("web:2"), &[], &flux);
    assert_eq!((&report["inputs"][0]["fieldManager"], updates(&report)), (&json!("flux"), 3));
    deployments.wait_for_list(|all| all.iter().all(|deployment| image_of(deployment) == "web:2"));

    // What was applied in another version goes too.
    let in_a =
        json!({"matchExpressions": [{"key": "apps.openyurt.io/nodepool", "operator": "In", "values": [pools[0]]}]});
    let topology = json!({"pools": [{"name": pools[0], "nodeSelectorTerm": in_a, "replicas": 2}]});
    let older = json!({"apiVersion": "apps.openyurt.io/v1alpha1", "metadata": {"name": "old"}, "spec": {
        "pools": null, "workload": null, "topology": topology, "workloadTemplate": {"deploymentTemplate": template("web:1")},
    }});
    test.apply(&edited(&set("web:1"), &older), &flux).unwrap();
    test.check(&edited(&set("web:1"), &json!({"metadata": {"name": "old"}})), &[], &flux);
}

fn deployment(name: &str, container: &Value) -> Value {
    let container = edited(&json!({"name": "web", "image": "web:1"}), container);
    let spec = json!({"template": {"spec": {"containers": [container]}}});
    let metadata = json!({"name": name, "namespace": "default"});
    edited(
        &template("web:1"),
        &json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}),
    )
}

fn what_others_own_stays_or_conflicts(test: &Rehearsal<'_>) {
    let variables = |names: &[&str]| names.iter().map(|name| json!({"name": name, "value": "1"})).collect::<Value>();
    let rich = json!({"env": variables(&["A", "B"]), "ports": [{"containerPort": 80}], "readinessProbe": {"tcpSocket": {"port": 80}}});
    let marks = json!({"metadata": {"labels": {"shared": "1", "own": "1"}, "finalizers": ["example.com/a"]}});
    let server_side = ["--server-side"];
    test.apply(&edited(&deployment("shared", &rich), &marks), &server_side).unwrap();
    let metadata =
        json!({"name": "shared", "namespace": "default", "labels": {"shared": "1"}, "finalizers": ["example.com/b"]});
    let spec =
        json!({"replicas": 5, "template": {"spec": {"containers": [{"name": "web", "env": variables(&["C"])}]}}});
    let part = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec});
    test.apply(&part, &["--server-side", "--field-manager=other", "--force-conflicts"]).unwrap();

    let plain =
        deployment("shared", &json!({"env": variables(&["B"]), "ports": [{"containerPort": 80, "name": "http"}]}));
    let refusal = test.check(&plain, &server_side, &server_side)["inputs"][0]["error"].to_string();
    assert!(refusal.contains("spec.replicas belongs to"), "{refusal}");
    test.check(&edited(&plain, &json!({"spec": {"replicas": null}})), &[], &server_side);
    let forced = ["--server-side", "--force-conflicts"];
    test.check(&plain, &forced, &forced);
}

fn a_change_of_method_is_followed(test: &Rehearsal<'_>) {
    let with = |container: Value| deployment("moved", &container);
    test.apply(&with(json!({"args": ["a"], "workingDir": "/a", "tty": true})), &[]).unwrap();
    test.check(&with(json!({"args": ["a"], "workingDir": "/a"})), &[], &[]);
    let ci = ["--server-side", "--field-manager=ci"];
    assert_eq!(test.check(&with(json!({"args": ["b"]})), &ci, &ci)["inputs"][0]["result"], "refused");
    test.check(&with(json!({"args": ["b"]})), &["--server-side"], &["--server-side"]);
    assert_eq!(test.check(&with(json!({})), &[], &["--server-side"])["inputs"][0]["fieldManager"], "kubectl");
}

#[test]
fn each_object_is_foreseen_as_it_will_be_applied() {
    let (cluster, _manager) = Cluster::private().start_with_manager(|manager| manager.controllers("yurtappset"));
    let test = Rehearsal { cluster: &cluster, reader: Reader::new(&cluster, "yurtappset", false) };
    a_removed_annotation_frees_the_rollout(&test);
    what_others_own_stays_or_conflicts(&test);
    a_change_of_method_is_followed(&test);
}
