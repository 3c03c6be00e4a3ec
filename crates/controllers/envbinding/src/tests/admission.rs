use yurt_api::keys::AUTHOR;

use super::*;

#[test]
fn a_spec_that_cannot_be_meant_is_refused_by_field() {
    let mut hub = hub(&[]);
    for (binding, path) in [
        (binding("cluster-gateway", &[]), "spec.engine"),
        (binding("", &[env("a", &[]), env("a", &[])]), "spec.envs[1].name"),
        (
            binding("ocm", &[json!({"name": "a", "placement": {"clusterSelector": {}}})]),
            "spec.envs[0].placement.clusterSelector",
        ),
        (
            binding("ocm", &[env("a", &[json!({"name": "Web", "type": "worker"})])]),
            "spec.envs[0].patch.components[0].name",
        ),
    ] {
        assert_eq!(hub.submit("admin", KIND, binding).unwrap().refusal.unwrap().errors[0].path, path);
    }
}

#[test]
fn the_engine_is_normalised_and_an_unknown_selector_name_warns() {
    let mut hub = hub(&[]);
    for engine in ["", " OCM "] {
        let mut binding = binding(engine, &[env("a", &[])]);
        binding["spec"]["envs"][0]["selector"] = json!({"components": [format!("wbe{engine}")]});
        assert!(hub.submit("admin", KIND, binding).unwrap().warnings[0].contains("no component"));
        assert_eq!(hub.get(KIND, BINDING).unwrap()["spec"]["engine"], "ocm");
    }
}

#[test]
fn only_an_edit_of_the_spec_or_a_claim_changes_the_author() {
    let mut hub = hub(&[]);
    submit(&mut hub, "ann", &binding("ocm", &[]));
    let mut edit = |user: &str, patch: Value| {
        let object = hub.patched(KIND, BINDING, &patch).unwrap();
        hub.submit(user, KIND, object).unwrap();
        let annotation = json::text(&hub.get(KIND, BINDING).unwrap()["metadata"]["annotations"][AUTHOR]);
        serde_json::from_str::<Value>(annotation).unwrap()["user"]["username"].clone()
    };
    let annotated = |value: &str| json!({"metadata": {"annotations": {AUTHOR: value}}});
    assert_eq!(edit("admin", json!({"metadata": {"labels": {"a": "b"}}})), "ann");
    assert_eq!(edit("ann", annotated(r#"{"user":{"username":"admin"}}"#)), "ann");
    assert_eq!(edit("bob", json!({"spec": {"envs": [env("a", &[])]}})), "bob");
    assert_eq!(edit("admin", annotated("me")), "admin");
}

#[test]
fn a_spec_written_while_the_webhook_was_away_is_not_delivered() {
    let mut hub = hub(&[]);
    add_cluster(&mut hub, "a", "prod");
    submit(&mut hub, "admin", &binding("ocm", &[]));
    hub.patch(KIND, BINDING, &json!({"spec": {"envs": [env("prod", &[])]}})).unwrap();
    hub.settle().unwrap();
    assert_reports(&hub, "not attested");
    assert!(keys(&hub, WORK).is_empty());
}

/// Where each field stands in a binding, a value for it, and a word of the refusal.
pub(super) fn fields_without_effect() -> Vec<(&'static str, Value, &'static str)> {
    vec![
        ("appTemplate.spec.policies", json!([{"type": "override"}]), "envbinding import"),
        ("appTemplate.spec.workflow", json!({"steps": [{"type": "suspend"}]}), "envbinding import"),
        ("appTemplate.spec.components[0].dependsOn", json!(["db"]), "all components at once"),
        ("appTemplate.spec.components[0].inputs", json!([{"from": "a"}]), "no values"),
        ("appTemplate.spec.components[0].outputs", json!([{"name": "a"}]), "no values"),
        ("appTemplate.spec.components[0].scopes", json!({"a": "b"}), "no scopes"),
        ("appTemplate.spec.components[0].trait", json!([{"type": "scaler"}]), "did you mean traits?"),
        ("appTemplate.metadata.finalizers", json!(["a"]), "no Application is made"),
        ("appTemplate.kind", json!("Deployment"), "as an Application"),
        ("outputResourceTo", json!({"name": "a"}), "did you mean outputResourcesTo?"),
        ("envs[0].placment", json!({"clusterSelector": {"name": "a"}}), "did you mean placement?"),
        ("envs[0].placement.distribution", json!({"replicas": 2}), "scaler"),
        ("envs[0].placement.clusterSelector.matchLabels", json!({"a": "b"}), "no such field"),
        ("envs[0].placement.namespaceSelector.labels", json!({"a": "b"}), "another cluster"),
        ("envs[0].placement.namespaceSelector.name", json!("Prod"), "lower-case"),
        ("envs[0].patch.components[0].externalRevision", json!("web-v2"), "no revisions"),
        ("envs[0].selector.component", json!(["web"]), "did you mean components?"),
    ]
}

pub(super) fn with_field(path: &str, value: &Value) -> Value {
    let mut binding = binding("ocm", &[env("prod", &[web(&json!({}))])]);
    let place = path
        .split(['.', '[', ']'])
        .filter(|step| !step.is_empty())
        .fold(&mut binding["spec"], |place, step| if step == "0" { &mut place[0] } else { &mut place[step] });
    *place = value.clone();
    binding
}

#[test]
fn a_field_that_would_have_no_effect_is_refused_unless_it_is_empty() {
    let mut hub = hub(&[]);
    let mut refusal = |binding| hub.submit("admin", KIND, binding).unwrap().refusal.map(|it| it.errors[0].clone());
    for (path, value, word) in fields_without_effect() {
        let error = refusal(with_field(path, &value)).expect(path);
        assert!(error.path == format!("spec.{path}") && error.message.contains(word), "{error}");
    }
    let named = refusal(with_field("envs[0].placement.clusterSelector.name", &json!("a"))).unwrap();
    assert_eq!(named.to_string(), "spec.envs[0].placement.clusterSelector.labels: give a name or labels, not both");
    let elsewhere = refusal(with_field("engine", &json!("single-cluster"))).unwrap();
    assert_eq!(elsewhere.path, "spec.envs[0].placement.clusterSelector");
    let held = with_field("appTemplate.metadata.annotations", &json!({"app.oam.dev/publishVersion": "1"}));
    assert!(refusal(held).unwrap().message.contains("each edit at once"));
    assert_eq!(refusal(with_field("appTemplate.spec.policies", &json!([]))), None);
}
