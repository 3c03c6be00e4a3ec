use super::*;

/// The released manager ignored the name and the open list.
const NAMED: &str = r#"output: {
    apiVersion: "apps/v1", kind: "Deployment", metadata: name: "given"
    spec: selector: matchLabels: app: "a"
    spec: template: {metadata: labels: app: "a", spec: containers: [{name: "a", image: "a"}]}
}
outputs: settings: {apiVersion: "v1", kind: "ConfigMap"}"#;
const TERMINAL: &str = "patch: spec: template: spec: containers: [...{tty: true}]";

fn binding(name: &str) -> Value {
    let components = json!([
        {"name": "once", "type": "task", "properties": {"image": "i"}},
        {"name": "web", "type": "named", "traits": [{"type": "terminal"}]},
    ]);
    let template = json!({
        "apiVersion": "core.oam.dev/v1beta1",
        "kind": "Application",
        "metadata": {"name": "app", "namespace": name},
        "spec": {"components": components},
    });
    let spec = json!({"engine": "single-cluster", "appTemplate": template, "envs": [{"name": "only"}]});
    json!({"kind": "EnvBinding", "metadata": {"name": name}, "spec": spec})
}

#[test]
#[ignore = "needs YURT_RELEASED, YURT_SHARED"]
fn an_upgrade_leaves_delivered_objects_alone_and_a_new_binding_gets_kubevelas() {
    let cluster = Cluster::private().start();
    for namespace in ["vela-system", "old", "new"] {
        add_namespace(&cluster, namespace, &json!({}));
    }
    for (kind, name, template) in [("Component", "named", NAMED), ("Trait", "terminal", TERMINAL)] {
        let plural = format!("{}definitions", kind.to_lowercase());
        cluster.apply_yaml(&shared(&format!("kubevela/core.oam.dev_{plural}.yaml")));
        let mut spec = json!({"schematic": {"cue": {"template": template}}});
        if kind == "Component" {
            spec["workload"] = json!({"type": "deployments.apps"});
        }
        let definition = json!({"kind": format!("{kind}Definition"), "metadata": {"name": name}, "spec": spec});
        cluster.api("core.oam.dev/v1beta1", &plural).within("vela-system").create(definition);
    }
    let delivered = |namespace: &str| -> Vec<Value> {
        let kinds = [("batch/v1", "jobs"), ("apps/v1", "deployments"), ("v1", "configmaps")];
        kinds.iter().flat_map(|(version, plural)| cluster.api(version, plural).within(namespace).list()).collect()
    };
    let cue = programs::conda("cue", &["cue=0.16"], &["cue"]).unwrap().join("cue");
    let flags = ["--cue-timeout=60s", "--cue-path", cue.to_str().unwrap()];
    let released = cluster.manager().binary(&needed("YURT_RELEASED")).controllers("envbinding").flags(&flags).start();
    cluster.api("v1", "secrets").within("kube-system").wait_for("yurt-manager-envbinding", Value::is_object);
    bindings(&cluster).create(binding("old"));
    wait_synced(&cluster, "old");
    let before = delivered("old");
    released.stop();

    let _manager = start(&cluster, &[]);
    bindings(&cluster).create(binding("new"));
    let kept = json!(["once", "web", "web/terminal"]);
    bindings(&cluster).wait_for("old", |binding| binding["status"]["earlierRendering"] == kept);
    let old = wait_synced(&cluster, "old");
    assert!(text(&condition(&old, "Warning")["message"]).contains("trait terminal of component web"), "{old}");
    wait_synced(&cluster, "new");
    assert_eq!((before.len(), delivered("old")), (3, before));
    let new = delivered("new");
    assert_eq!([&new[0]["metadata"]["name"], &new[1]["metadata"]["name"]], ["app-once", "given"]);
    assert_eq!(new[1]["spec"]["template"]["spec"]["containers"][0]["tty"], true);
}
