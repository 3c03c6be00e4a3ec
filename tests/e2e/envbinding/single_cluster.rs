use yurt_testbed::{documents, repository};

use super::*;

#[test]
fn the_sample_is_applied_as_its_author_and_withdrawn() {
    let cluster = Cluster::private().start();
    let mut manager = start(&cluster, &[]);
    for (name, stage) in [("shop-test", "test"), ("shop-prod", "prod")] {
        add_namespace(&cluster, name, &json!({"stage": stage}));
    }
    let deployments = |namespace| cluster.api("apps/v1", "deployments").within(namespace);
    let sample = documents(&read(repository("config/samples/optional/envbinding/single-cluster.yaml"))).remove(0);
    let mut unknown = sample.clone();
    unknown["spec"]["engine"] = json!("cluster-gateway");
    assert!(bindings(&cluster).try_create(unknown).unwrap_err().message.contains("spec.engine"));

    // The manager is refused whatever ann would be.
    cluster.expect_forbidden();
    bindings(&ann(&cluster, "shop-test", &["*"])).create(sample);
    wait_complaint(&cluster, "shop", r#"User "ann" cannot get resource "deployments""#);
    deployments("shop-test").wait_for("web", |web| web["spec"]["replicas"] == 1);
    assert!(deployments("shop-prod").names().is_empty());

    bindings(&cluster).patch("shop", json!({"metadata": {"annotations": {"fleet.yurtmanager.io/author": "me"}}}));
    deployments("shop-prod").wait_for("web", |web| web["spec"]["replicas"] == 3);
    wait_synced(&cluster, "shop");
    manager.assert_restart_writes_nothing(&cluster, has_rendered);

    bindings(&cluster).update("shop", |binding| {
        binding["spec"]["envs"][0]["patch"]["components"][0]["properties"] = json!({"cpu": null});
        binding["spec"]["envs"].as_array_mut().unwrap().truncate(1);
    });
    deployments("shop-prod").wait_gone("web");
    deployments("shop-test").wait_for("web", |web| {
        web["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"].is_null()
    });
    bindings(&cluster).delete("shop");
    bindings(&cluster).wait_gone("shop");
    assert!(deployments("shop-test").names().is_empty());
    assert!(cluster.api("v1", "configmaps").within("default").get("shop").is_null());
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn a_definition_edited_to_bind_a_cluster_role_gains_its_author_nothing() {
    let cluster = Cluster::private().start();
    cluster.apply_yaml(&shared("kubevela/core.oam.dev_componentdefinitions.yaml"));
    let _manager = start(&cluster, &[]);
    cluster.expect_forbidden();
    for name in ["vela-system", "shop"] {
        add_namespace(&cluster, name, &json!({}));
    }
    let definitions = cluster.api("core.oam.dev/v1beta1", "componentdefinitions").within("vela-system");
    let spec = |template: &str| json!({"workload": {"type": "any"}, "schematic": {"cue": {"template": template}}});
    let harmless = spec(r#"output: {apiVersion: "v1", kind: "ConfigMap"}"#);
    definitions.create(json!({"kind": "ComponentDefinition", "metadata": {"name": "note"}, "spec": harmless}));
    let template = json!({
        "apiVersion": "core.oam.dev/v1beta1",
        "kind": "Application",
        "metadata": {"name": "app", "namespace": "shop"},
        "spec": {"components": [{"name": "gain", "type": "note"}]},
    });
    let binding = json!({"engine": "single-cluster", "appTemplate": template, "envs": [{"name": "only"}]});
    bindings(&ann(&cluster, "shop", &["*"]))
        .create(json!({"kind": "EnvBinding", "metadata": {"name": "shop"}, "spec": binding}));
    wait_synced(&cluster, "shop");

    let edited = spec(
        r#"output: {apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRoleBinding"
            roleRef: {kind: "ClusterRole", name: "cluster-admin"}, subjects: [{kind: "User", name: "ann"}]}"#,
    );
    definitions.patch("note", json!({"spec": edited}));
    wait_complaint(&cluster, "shop", r#"User "ann" cannot get resource "clusterrolebindings""#);
    assert!(cluster.api("rbac.authorization.k8s.io/v1", "clusterrolebindings").get("gain").is_null());
    assert!(cluster.api("v1", "configmaps").within("shop").get("gain").is_object());
}
