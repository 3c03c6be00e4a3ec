//! A misspelt field in a template or a patch, which the server would drop in silence.

use std::{fs, process::Command};

use yurt_testbed::{eventually, items, manager_binary, programs::NEWEST};

use super::*;

const CONTROLLERS: &str = "yurtappset,yurtappdaemon,yurtappoverrider,yurtstaticset,envbinding";
const CONTAINER: &str = "spec.template.spec.containers[0]";
const TEMPLATE: &str = "spec.workload.workloadTemplate.deploymentTemplate";

fn object(version: &str, kind: &str, name: &str, mut body: Value) -> Value {
    let group = if kind == "EnvBinding" { "core.oam.dev" } else { "apps.openyurt.io" };
    let metadata = json!({"name": name, "namespace": "default"});
    json_patch::merge(
        &mut body,
        &json!({"apiVersion": format!("{group}/{version}"), "kind": kind, "metadata": metadata}),
    );
    body
}

fn container(extra: &Value) -> Value {
    let mut container = json!({"name": "web", "image": "web:1"});
    json_patch::merge(&mut container, extra);
    container
}

fn template_with(extra: &Value) -> Value {
    let mut template = template("web:1");
    template["spec"]["template"]["spec"]["containers"][0] = container(extra);
    template
}

fn set_of(name: &str, template: &Value, patches: &Value) -> Value {
    let tweaks = json!([{"nodepoolSelector": {"matchLabels": {"tier": "not-yet"}}, "tweaks": {"patches": patches}}]);
    let workload = json!({"workloadTemplate": {"deploymentTemplate": template}, "workloadTweaks": tweaks});
    object("v1beta1", "YurtAppSet", name, json!({"spec": {"pools": ["lab"], "workload": workload}}))
}

fn binding(engine: &str, extra: &Value) -> Value {
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": template_with(extra)["spec"]});
    let components = json!([{"name": "web", "type": "k8s-objects", "properties": {"objects": [deployment]}}]);
    let app = json!({"apiVersion": "core.oam.dev/v1beta1", "kind": "Application", "metadata": {"name": "shop"}, "spec": {"components": components}});
    let cluster = if engine == "ocm" { "a" } else { "local" };
    let envs = json!([{"name": "test", "placement": {"clusterSelector": {"name": cluster}}}]);
    object("v1alpha1", "EnvBinding", engine, json!({"spec": {"engine": engine, "appTemplate": app, "envs": envs}}))
}

/// Each object with the field called `name` in a container, and the path at which that is written.
fn holders(name: &str) -> Vec<(Value, String)> {
    let extra = json!({name: {"tcpSocket": {"port": 80}}});
    let add = |path: &str, value: &Value| json!([{"operation": "add", "path": format!("/spec/template/spec/{path}"), "value": value}]);
    let (in_path, in_value) =
        (add(&format!("containers/0/{name}"), &extra[name]), add("containers", &json!([container(&extra)])));
    let pod = json!({"spec": {"containers": [container(&extra)]}});

    let in_lab =
        json!({"matchExpressions": [{"key": "apps.openyurt.io/nodepool", "operator": "In", "values": ["lab"]}]});
    let entry = json!({"name": "lab", "nodeSelectorTerm": in_lab, "patch": {"spec": {"template": pod}}});
    let old_set =
        json!({"workloadTemplate": {"deploymentTemplate": template("web:1")}, "topology": {"pools": [entry]}});
    let mut agent = daemon("any", "web:1");
    agent["spec"]["workloadTemplate"]["deploymentTemplate"] = template_with(&extra);
    let entries = json!([{"pools": ["not-yet"], "patches": in_value}]);
    let tweak = "spec.workload.workloadTweaks[0].tweaks.patches[0]";
    let held = format!("spec.appTemplate.spec.components[0].properties.objects[0].{CONTAINER}.{name}");
    vec![
        (set_of("template", &template_with(&extra), &json!([])), format!("{TEMPLATE}.{CONTAINER}.{name}")),
        (set_of("path", &template("web:1"), &in_path), format!("{tweak}.path")),
        (set_of("value", &template("web:1"), &in_value), format!("{tweak}.value[0].{name}")),
        (
            object("v1alpha1", "YurtAppSet", "old", json!({"spec": old_set})),
            format!("spec.topology.pools[0].patch.{CONTAINER}.{name}"),
        ),
        (
            object("v1alpha1", "YurtAppDaemon", "agent", agent),
            format!("spec.workloadTemplate.deploymentTemplate.{CONTAINER}.{name}"),
        ),
        (
            object("v1alpha1", "YurtAppOverrider", "local", overrider(&entries)),
            format!("entries[0].patches[0].value[0].{name}"),
        ),
        (
            object("v1alpha1", "YurtStaticSet", "hub", json!({"spec": {"staticPodManifest": "hub", "template": pod}})),
            format!("{CONTAINER}.{name}"),
        ),
        (binding("single-cluster", &extra), held.clone()),
        (binding("ocm", &extra), held),
    ]
}

/// The warnings, or the refusal. A busy server may be too slow to be asked, and is then asked again.
fn admission(cluster: &Cluster, object: &Value) -> Result<Vec<String>, String> {
    let attempt = || {
        let reply = cluster.api_of(object).dry_run().try_create(object.clone());
        reply.map(|reply| reply.warnings).map_err(|error| error.message)
    };
    let is_unchecked = |warning: &String| warning.contains("not everything could be checked");
    eventually("a full check", attempt, |answer| !answer.iter().flatten().any(is_unchecked))
}

/// Why `plan` refuses each object; empty if it does not.
fn refusals_by_plan<'o>(cluster: &Cluster, objects: impl IntoIterator<Item = &'o Value>) -> Vec<String> {
    let file = cluster.folder().join("objects.json");
    fs::write(&file, objects.into_iter().map(ToString::to_string).collect::<String>()).unwrap();
    let mut plan = Command::new(manager_binary());
    plan.args(["plan", "-o", "json", "--controllers", CONTROLLERS, "--kubeconfig"]).arg(cluster.kubeconfig());
    let output = plan.arg("-f").arg(&file).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    items(&report["inputs"]).iter().map(|input| text(&input["error"]).to_owned()).collect()
}

fn assert_every_holder_is_judged(cluster: &Cluster) {
    let misspelt = holders("readinessprobe");
    let planned = refusals_by_plan(cluster, misspelt.iter().map(|(object, _)| object));
    assert_eq!(planned.len(), misspelt.len());
    for ((object, path), by_plan) in misspelt.iter().zip(planned) {
        for refusal in [admission(cluster, object).expect_err(path), by_plan] {
            assert!(
                refusal.contains(&format!("{path}: ")) && refusal.contains("mean readinessProbe?"),
                "{path}: {refusal}"
            );
        }
    }
    let right = holders("readinessProbe");
    for (object, path) in &right {
        admission(cluster, object).expect(path);
    }
    assert_eq!(refusals_by_plan(cluster, right.iter().map(|(object, _)| object)), [""; 9]);

    let mut deployment = template_with(&json!({"volumeMount": []}));
    json_patch::merge(
        &mut deployment,
        &json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}}),
    );
    assert!(refusals_by_plan(cluster, [&deployment])[0].contains("did you mean volumeMounts?"));
}

/// Edits the set `stored`, whose container has `readinessprobe`.
fn assert_a_stored_slip_blocks_nothing(cluster: &Cluster) {
    let (sets, deployments) = (
        cluster.api("apps.openyurt.io/v1beta1", "yurtappsets").within("default"),
        cluster.api("apps/v1", "deployments").within("default"),
    );
    let edit = |spec: Value| {
        let patch = json!({"spec": {"workload": {"workloadTemplate": {"deploymentTemplate": {"spec": spec}}}}});
        sets.try_patch("stored", patch)
    };
    let pods = deployments.wait_for_list(|all| all.len() == 1)[0]["spec"]["template"].clone();
    sets.patch("stored", json!({"metadata": {"labels": {"team": "a"}}}));
    edit(json!({"replicas": 3})).unwrap();
    assert_eq!(deployments.wait_for_list(|all| all[0]["spec"]["replicas"] == 3)[0]["spec"]["template"], pods);

    let with = |extra: Value| edit(json!({"template": template_with(&extra)["spec"]["template"]}));
    let refusal = with(json!({"readinessprobe": {}, "stdinonce": false})).unwrap_err().message;
    assert!(refusal.contains("stdinOnce") && !refusal.contains("readinessProbe"), "{refusal}");
    with(json!({"readinessProbe": {"tcpSocket": {"port": 80}}})).unwrap();
    deployments.wait_for_list(|all| all[0]["spec"]["template"]["spec"]["containers"][0]["readinessProbe"].is_object());
}

fn check(version: &str, further: impl FnOnce(&Cluster)) {
    let cluster = Cluster::private().version(version).start();
    cluster
        .manager()
        .controllers(CONTROLLERS)
        .edit_manifests(|all| all.retain(|it| it["webhooks"].is_null()))
        .install();
    cluster.pools().create(json!({"kind": "NodePool", "metadata": {"name": "lab"}, "spec": {"type": "Edge"}}));
    cluster.create(set_of("stored", &template_with(&json!({"readinessprobe": {}})), &json!([])));
    let _manager = cluster.manager().controllers(CONTROLLERS).start();
    cluster.api("v1", "secrets").within("kube-system").wait_for("yurt-manager-envbinding", Value::is_object);
    let (misspelt, _) = holders("readinessprobe").remove(0);
    let is_judged = |answer: &Result<_, String>| answer.as_ref().is_err_and(|refusal| refusal.contains("did you mean"));
    eventually("the server to call the webhooks", || admission(&cluster, &misspelt), is_judged).ok();

    assert_every_holder_is_judged(&cluster);
    further(&cluster);
    assert_a_stored_slip_blocks_nothing(&cluster);
}

/// It came with Kubernetes 1.27.
fn resize_policy() -> Value {
    json!({"resizePolicy": [{"resourceName": "cpu", "restartPolicy": "NotRequired"}]})
}

#[test]
fn a_misspelt_field_is_refused_and_the_servers_warnings_are_passed_on() {
    check(NEWEST, |cluster| {
        let set_with = |extra| admission(cluster, &set_of("web", &template_with(&extra), &json!([])));
        set_with(resize_policy()).unwrap();
        let warnings = set_with(json!({"env": [{"name": "A"}, {"name": "A"}]})).unwrap();
        let expected = format!("in the Deployment: {CONTAINER}.env[1]: hides previous definition of \"A\"");
        assert_eq!(warnings.iter().filter(|warning| warning.contains(&expected)).count(), 1, "{warnings:?}");
    });
}

#[test]
fn the_oldest_kubernetes_is_judged_by_its_own_fields() {
    check("1.18.8", |cluster| {
        let too_new = resize_policy();
        for local in [set_of("web", &template_with(&too_new), &json!([])), binding("single-cluster", &too_new)] {
            assert!(admission(cluster, &local).unwrap_err().contains("has no field \"resizePolicy\""));
        }
        admission(cluster, &binding("ocm", &too_new)).expect("another cluster may be newer");
    });
}
