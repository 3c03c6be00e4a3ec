use serde_json::{Value, json};

use crate::{HIDDEN, ValueVisibility, mask, shown};

fn masked(mut object: Value, values: ValueVisibility) -> Value {
    mask(&mut object, values);
    object
}

fn object(api_version: &str, kind: &str, name: &str, mut body: Value) -> Value {
    (body["apiVersion"], body["kind"]) = (api_version.into(), kind.into());
    body["metadata"]["name"] = name.into();
    body
}

fn config_map(name: &str, text: &str) -> Value {
    object("v1", "ConfigMap", name, json!({"data": {"a": text}}))
}

fn annotated(key: &str, text: &str) -> Value {
    json!({"metadata": {"annotations": {key: text}}})
}

fn binding(of_type: &str, properties: &Value) -> Value {
    let components = json!([{"name": "web", "type": of_type, "properties": properties}]);
    object(
        "core.oam.dev/v1alpha1",
        "EnvBinding",
        "shop",
        json!({"spec": {"envs": [{"patch": {"components": components}}]}}),
    )
}

fn patch(path: &str, value: &Value) -> Value {
    json!({"entries": [{"patches": [{"operation": "add", "path": path, "value": value}]}]})
}

fn value_carriers(word: &str) -> Vec<Value> {
    let variable = json!({"name": "A", "value": word});
    let containers = [
        json!({"env": [variable]}),
        json!({"env": [{"name": "A", "vaule": word}]}),
        json!({"env": [{"name": format!("A={word}")}]}),
        json!({"env": [word]}),
        json!({"env": {"name": word}}),
        json!({"args": ["--password", word]}),
        json!({"arg": [word]}),
        json!({"command": word}),
        json!({"startupProbe": {"exec": {"command": [word]}}}),
        json!({"lifecycle": {"preStop": {"httpGet": {"httpHeaders": [variable]}}}}),
    ];
    let pod = json!({"spec": {"containers": [{"name": "web", "args": [word]}]}});
    let yaml = format!("spec:\n  containers:\n  - args: [{word}]\n");
    let first = "/spec/template/spec/containers/0";
    let mut all = vec![
        patch(&format!("{first}/env/-"), &variable),
        patch(&format!("{first}/env/0/value"), &json!(word)),
        patch(&format!("{first}/args/1"), &json!(word)),
        patch(&format!("{first}/readinessProbe/httpGet/httpHeaders/0"), &variable),
        patch("/spec/template", &pod),
        patch("spec.template.spec.containers[0].args", &json!([word])),
        object("apps/v1", "ControllerRevision", "web-1", json!({"data": {"spec": {"template": pod}}})),
        object("example.com/v1", "Database", "db", json!({"spec": {"login": word}})),
        annotated("kubectl.kubernetes.io/last-applied-configuration", &pod.to_string()),
        annotated(
            "fleet.yurtmanager.io/overrides",
            &patch(&format!("{first}/args/0"), &json!(word))["entries"].to_string(),
        ),
        annotated("fleet.yurtmanager.io/parked-v1alpha1", &format!("deflate:{word}")),
        annotated("kubernetes.io/change-cause", &format!("kubectl set env deploy/web A={word}")),
        annotated("script", &format!("#!/bin/sh\nlogin {word}")),
        annotated("broken", &format!("{{\"args\": [\"{word}\"")),
        annotated("deep", &(0..6).fold(pod.to_string(), |text, _| json!({"a": text}).to_string())),
        annotated("url", &format!("redis://app:{word}@db.example.com/0")),
        json!({"spec": {"joinToken": word}}),
        config_map("settings", word),
        config_map("yurt-static-set-hub", &yaml),
        config_map("yurt-static-set-hub", &format!("spec: {{}}\n# was {word}\n")),
        config_map("yurt-static-set-hub", &format!("{yaml}\t]")),
        config_map("platformadmin-framework", &format!("configMaps:\n- data: {{A: {word}}}\n")),
        config_map("cloudcore", &format!("modules:\n  router: {{login: {word}}}\n")),
        binding("webservice", &json!({"cmd": [word]})),
        binding("webservice", &json!({"login": word})),
        binding("env", &json!({"containers": [{"env": {"A": word}}]})),
        binding("own", &json!({"domain": word})),
        binding("raw", &object("v1", "Pod", "a", pod.clone())),
    ];
    for list in ["containers", "initContainers", "ephemeralContainers"] {
        all.extend(containers.iter().map(|container| json!({"spec": {list: [container]}})));
    }
    all
}

fn secret_carriers(word: &str) -> Vec<Value> {
    let secret = object("v1", "Secret", "db", json!({"data": {"a": word}}));
    vec![
        json!({"spec": {"workload": {"manifests": [secret]}}}),
        json!({"stringData": {"a": word}}),
        json!({"args": [secret.to_string()]}),
        binding("raw", &json!({"data": {"a": word}})),
        binding("k8s-objects", &json!({"objects": [secret]})),
        binding("own", &patch("/data/a", &json!(word))),
        annotated("copy", &secret.to_string()),
        annotated("fleet.yurtmanager.io/author", word),
        config_map("all", &format!("kind: Pod\n---\nkind: Secret\ndata:\n  a: {word}\n")),
        config_map("broken", &format!("kind: Secret\ndata:\n  a: {word}\n\t]")),
        config_map("key", &format!("-----BEGIN EC PRIVATE KEY-----\n{word}\n")),
        secret,
    ]
}

#[track_caller]
fn assert_hides_and_tells_apart(carriers: fn(&str) -> Vec<Value>, values: ValueVisibility) {
    for (old, new) in carriers("hunter1").into_iter().zip(carriers("hunter2")) {
        let [old, again, printed] = [old, new.clone(), new.clone()].map(|object| masked(object, values));
        let text = shown(&printed).to_string();
        assert!(text.contains(HIDDEN) && !printed.to_string().contains("hunter"), "{new} gives {text}");
        assert!(printed == again && printed != old && shown(&printed) == shown(&old), "{new}");
    }
}

#[test]
fn a_value_is_hidden_wherever_it_stands_unless_it_is_asked_for() {
    assert_hides_and_tells_apart(value_carriers, ValueVisibility::Hidden);
    for carrier in value_carriers("hunter2") {
        assert_eq!(masked(carrier.clone(), ValueVisibility::Shown), carrier);
    }
}

#[test]
fn a_secret_is_hidden_even_then() {
    assert_hides_and_tells_apart(secret_carriers, ValueVisibility::Hidden);
    assert_hides_and_tells_apart(secret_carriers, ValueVisibility::Shown);
}

#[test]
fn what_holds_no_value_stays_as_it_is() {
    let source = json!({"secretKeyRef": {"name": "db", "key": "login"}});
    let container = json!({"name": "web", "image": "external-secrets:1", "env": [{"name": "A", "valueFrom": source}]});
    let labels = json!({"env": "prod", "command": "x", "token": "y"});
    for plain in [
        json!({"metadata": {"labels": labels}, "spec": {"nodeSelector": labels, "replicas": 2, "containers": [container]}}),
        json!({"metadata": {"ownerReferences": [{"apiVersion": "example.com/v1", "kind": "Shop", "name": "a"}]}}),
        json!({"status": {"clusterDecisions": [{"env": "prod"}], "rolloutCheckpoint": "{\"a\":1}"}}),
        patch("/spec/template/spec/containers/0/image", &json!("{{nodepool}}.example.com/web:1")),
        patch("/spec/template/metadata/labels/env", &json!("prod")),
        patch("/spec/template/spec/containers/0/env/0/name", &json!("A")),
        annotated("env", "prod"),
        annotated("nodepool.openyurt.io/previous-attributes", r#"{"labels":{"env":"prod"}}"#),
        config_map("edge-tunnel-nodes", "192.0.2.1\ta\n192.0.2.2\tb"),
        binding("webservice", &json!({"image": "web:1", "cpu": "1", "ports": [{"port": 80}]})),
        binding("labels", &labels),
        binding("own", &json!({"image": "web:1", "replicas": 2})),
        object("example.com/v1", "Database", "db", json!({"metadata": {"labels": labels}})),
    ] {
        assert_eq!(masked(plain.clone(), ValueVisibility::Hidden), plain);
    }
    let manifest = config_map("yurt-static-set-hub", "spec:\n  containers:\n  - {image: 'hub:1', args: [a]}\n");
    let expected = json!({"spec": {"containers": [{"image": "hub:1", "args": [HIDDEN]}]}});
    assert_eq!(shown(&masked(manifest, ValueVisibility::Hidden))["data"]["a"], expected);
}

#[test]
fn a_stored_message_loses_what_it_quotes() {
    let cause = r#"spec.containers[0].args[0]: Invalid value: "hunter2": no"#;
    let mut record = config_map("web", &json!({"failures": [{"cause": cause}]}).to_string());
    record["metadata"]["labels"] = json!({"fleet.yurtmanager.io/rollout-of": "YurtAppSet"});
    for carrier in [json!({"status": {"conditions": [{"message": cause}]}}), record] {
        let text = masked(carrier, ValueVisibility::Hidden).to_string();
        assert!(text.contains("args[0]: Invalid value: (hidden): no"), "{text}");
    }
}
