//! One binding through a run of edits, on OCM's real CRDs.

use yurt_testbed::{eventually_eq, items};

use super::{
    ocm::{clusters, fact, hub, join, works},
    *,
};

/// Stores a binding whose application is one worker, `web`, and whose environments are `envs`.
fn bind(hub: &Cluster, envs: &Value) {
    let properties = json!({"image": "base", "cmd": ["a", "b"], "cpu": "1"});
    let application = json!({
        "apiVersion": "core.oam.dev/v1beta1",
        "kind": "Application",
        "metadata": {"name": "app"},
        "spec": {"components": [{"name": "web", "type": "worker", "properties": properties}]},
    });
    if bindings(hub).get("shop").is_null() {
        let spec = json!({"appTemplate": application, "envs": envs});
        bindings(hub).create(json!({"kind": "EnvBinding", "metadata": {"name": "shop"}, "spec": spec}));
    } else {
        bindings(hub).patch("shop", json!({"spec": {"envs": envs}}));
    }
}

/// An environment that is delivered to the cluster of the same name.
fn env(name: &str, components: &Value) -> Value {
    json!({"name": name, "placement": {"clusterSelector": {"name": name}}, "patch": {"components": components}})
}

fn manifests(work: &Value) -> &[Value] {
    items(&work["spec"]["workload"]["manifests"])
}

fn wait_manifests(hub: &Cluster, env: &str, accept: impl Fn(&[Value]) -> bool) -> Vec<Value> {
    let is_wanted = |work: &Value| work.is_object() && accept(manifests(work));
    manifests(&works(hub, env).wait_for(&format!("app-{env}"), is_wanted)).to_vec()
}

fn containers(workload: &Value) -> &[Value] {
    items(&workload["spec"]["template"]["spec"]["containers"])
}

fn define(hub: &Cluster, kind: &str, namespace: &str, name: &str, template: &str) {
    let mut spec = json!({"schematic": {"cue": {"template": template}}});
    if kind == "ComponentDefinition" {
        spec["workload"] = json!({"type": "any"});
    }
    let metadata = json!({"name": name, "namespace": namespace});
    hub.apply(&json!({"apiVersion": "core.oam.dev/v1beta1", "kind": kind, "metadata": metadata, "spec": spec}));
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn works_follow_labels_and_outlast_an_offline_cluster_but_not_their_environment() {
    let (hub, _manager) = hub();
    for name in ["a", "b", "c", "lab"] {
        join(&hub, name, &json!({"tier": if name == "lab" { "lab" } else { "store" }}));
    }
    let stores = json!({"name": "stores", "placement": {"clusterSelector": {"labels": {"tier": "store"}}}});
    bind(&hub, &json!([stores, env("lab", &json!([]))]));
    let holders =
        || ["a", "b", "c", "lab"].into_iter().filter(|name| !works(&hub, name).names().is_empty()).collect::<Vec<_>>();
    eventually_eq("a work in every cluster", holders, ["a", "b", "c", "lab"]);
    assert!(hub.api("cluster.open-cluster-management.io/v1beta1", "placements").list().is_empty());

    let mut offline = fact("ManagedClusterConditionAvailable");
    offline["status"] = "Unknown".into();
    clusters(&hub).patch_status("a", json!({"conditions": [offline]}));
    bindings(&hub)
        .wait_for("shop", |binding| items(&binding["status"]["environments"]).iter().any(|env| env["offline"] == 1));
    clusters(&hub).patch("b", json!({"metadata": {"labels": null}}));
    eventually_eq("only the unlabelled cluster to lose its work", holders, ["a", "c", "lab"]);

    bind(&hub, &json!([stores]));
    eventually_eq("the removed environment's work to go", holders, ["a", "c"]);
    let records = hub.api("v1", "configmaps").within("default");
    records.wait_for("shop", |record| record["data"]["lab"].is_null() && record["data"]["stores"].is_string());

    let foreign = records.create(json!({"metadata": {"name": "taken"}, "data": {"a": "b"}}));
    bindings(&hub).patch("shop", json!({"spec": {"outputResourcesTo": {"name": "taken"}}}));
    wait_complaint(&hub, "shop", "ConfigMap default/taken exists and is not this binding's");
    eventually_eq("nothing to be delivered", || holders().len(), 0);
    assert_eq!(records.get("taken")["data"], foreign["data"]);
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn each_environment_is_patched_rendered_and_fails_by_itself() {
    let (hub, _manager) = hub();
    hub.apply_yaml(&shared("kubevela/core.oam.dev_traitdefinitions.yaml"));
    add_namespace(&hub, "vela-system", &json!({}));
    for name in ["edited", "plain"] {
        join(&hub, name, &json!({}));
    }
    let edit = |edited: Value| bind(&hub, &json!([edited, env("plain", &json!([]))]));

    let scaled_to_none = json!([{"type": "scaler", "properties": {"replicas": 0}}]);
    edit(env(
        "edited",
        &json!([{"name": "web", "type": "worker", "properties": {"cmd": ["c"]}, "traits": scaled_to_none}]),
    ));
    let (patched, plain) = (wait_manifests(&hub, "edited", |_| true), wait_manifests(&hub, "plain", |_| true));
    let essentials = |all: &[Value]| json!([containers(&all[0])[0]["image"], containers(&all[0])[0]["command"]]);
    assert_eq!((essentials(&patched), &patched[0]["spec"]["replicas"]), (json!(["base", ["c"]]), &json!(0)));
    assert_eq!(essentials(&plain), json!(["base", ["a", "b"]]));

    let traits =
        json!([{"type": "gateway", "properties": {"name": "public", "domain": "shop.example", "http": {"/": 80}}}]);
    let properties = json!({"image": "shop", "ports": [{"port": 80, "expose": true}]});
    let mut only_the_front =
        env("edited", &json!([{"name": "front", "type": "webservice", "properties": properties, "traits": traits}]));
    only_the_front["selector"] = json!({"components": ["front"]});
    edit(only_the_front);
    let front = wait_manifests(&hub, "edited", |all| all.len() > 1);
    let kinds: Vec<_> = front.iter().map(|object| text(&object["kind"])).collect();
    assert_eq!(kinds, ["Deployment", "Service", "Service", "Ingress"]);
    assert!(front.iter().all(|object| object["metadata"]["labels"]["app.oam.dev/component"] == "front"));

    // A bad environment keeps its last good delivery.
    edit(env("edited", &json!([{"name": "bare", "type": "worker", "properties": {"cmd": ["c"]}}])));
    wait_complaint(&hub, "shop", "bare");
    wait_complaint(&hub, "shop", "image");
    let huge = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "x".repeat(520_000)}});
    edit(env("edited", &json!([{"name": "huge", "type": "raw", "properties": huge}])));
    wait_complaint(&hub, "shop", "a work holds 512000");
    assert_eq!(wait_manifests(&hub, "edited", |_| true), front);

    let note = |text: &str| format!(r#"output: {{apiVersion: "v1", kind: "ConfigMap", data: text: "{text}"}}"#);
    define(&hub, "ComponentDefinition", "vela-system", "note", &note("far"));
    define(&hub, "ComponentDefinition", "default", "note", &note("near"));
    let one_more = "patch: spec: template: spec: {\n// +patchKey=name\ncontainers: [parameter]\n}";
    define(&hub, "TraitDefinition", "default", "extra", one_more);
    let traits = json!([{"type": "extra", "properties": {"name": "log"}}]);
    edit(env(
        "edited",
        &json!([{"name": "web", "type": "worker", "traits": traits}, {"name": "note", "type": "note"}]),
    ));
    let says = |text: &'static str| move |all: &[Value]| all.iter().any(|object| object["data"]["text"] == text);
    let own = wait_manifests(&hub, "edited", says("near"));
    assert_eq!(containers(&own[0]), [containers(&plain[0])[0].clone(), json!({"name": "log"})]);
    bindings(&hub).wait_for("shop", |binding| condition(binding, "Synced")["status"] == "True");
    define(&hub, "ComponentDefinition", "default", "note", &note("edited"));
    wait_manifests(&hub, "edited", says("edited"));
    assert_eq!(wait_manifests(&hub, "plain", |_| true), plain);
}
