use yurt_api::kind::DEPLOYMENT;
use yurt_redact::ValueVisibility;

use super::*;
use crate::changed_fields;

fn paths(before: &Value, after: &Value) -> Vec<String> {
    changed_fields(before.clone(), after.clone(), ValueVisibility::Hidden).into_iter().map(|field| field.path).collect()
}

#[test]
fn what_the_server_would_fill_in_again_is_no_change() {
    let container = json!({"name": "main", "image": "app:1", "resources": {"limits": {"memory": "1024Mi"}}});
    let defaults = json!({"imagePullPolicy": "IfNotPresent", "resources": {"limits": {"memory": "1Gi"}}});
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}});
    let pods = json!({"spec": {"dnsPolicy": "ClusterFirst", "securityContext": {}, "containers": [merged(container.clone(), &defaults)]}});
    let stored = workload("web", &json!({"strategy": strategy, "template": pods}));
    let changes = |container: Value, spec: Value| {
        let sent = workload("web", &merged(json!({"template": {"spec": {"containers": [container]}}}), &spec));
        paths(&stored, &difference(DEPLOYMENT, Some(&stored), Some(sent)).after.unwrap())
    };
    assert_eq!(changes(container.clone(), json!({})), [""; 0]);
    assert_eq!(
        changes(merged(container.clone(), &json!({"image": "app"})), json!({})),
        ["spec.template.spec.containers[main].image", "spec.template.spec.containers[main].imagePullPolicy"]
    );
    assert_eq!(changes(container, json!({"strategy": {"type": "Recreate"}})).len(), 3);
}

#[test]
fn a_diff_names_list_items_and_misses_no_new_order() {
    let before = json!({"env": [{"name": "A"}, {"name": "B"}], "metadata": {"resourceVersion": "1"}});
    let edit = |patch: Value| paths(&before, &merged(before.clone(), &patch));
    assert_eq!(edit(json!({"env": [{"name": "B", "value": "1"}]})), ["env[A]", "env[B].value"]);
    assert_eq!(edit(json!({"env": [{"name": "B"}, {"name": "A"}]})), ["env[0].name", "env[1].name"]);
    assert_eq!(
        edit(json!({"metadata": {"resourceVersion": "2", "labels": {"a.b/c": ""}}})),
        [r#"metadata.labels["a.b/c"]"#]
    );
    assert_eq!(edit(json!({"selector": {}})), ["selector"]);
}

#[test]
fn a_changed_secret_shows_that_it_changed_and_no_more() {
    let carriers = |word: &str| {
        let secret = json!({"kind": "Secret", "data": {"a": word}});
        [
            secret.clone(),
            json!({"kind": "ManifestWork", "spec": {"workload": {"manifests": [secret]}}}),
            json!({"kind": "EnvBinding", "spec": {"patch": [{"properties": {"data": {"a": word}}}]}}),
            json!({"metadata": {"annotations": {"copy": secret.to_string()}}}),
            json!({"data": {"a": format!("kind: Secret\ndata:\n  a: {word}\n")}}),
            json!({"data": {"a": format!("-----BEGIN EC PRIVATE KEY-----\n{word}\n")}}),
            json!({"env": [{"name": "DB_PASSWORD", "value": word}]}),
            json!({"args": [format!("--api-key={word}")]}),
            json!({"spec": {"joinToken": word}}),
            json!({"spec": {"url": format!("redis://app:{word}@db.example.com/0")}}),
        ]
    };
    for (old, new) in carriers("hunter1").into_iter().zip(carriers("hunter2")) {
        for before in [old, Value::Null] {
            let shown = json!(changed_fields(before, new.clone(), ValueVisibility::Hidden)).to_string();
            assert!(shown.contains("(hidden)") && !shown.contains("hunter"), "{shown}");
        }
        assert_eq!(paths(&new, &new), [""; 0]);
    }
    let pointers = json!({"secretName": "db", "image": "external-secrets:1"});
    assert!(!json!(changed_fields(Value::Null, pointers, ValueVisibility::Hidden)).to_string().contains("(hidden)"));
}
