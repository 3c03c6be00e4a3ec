use super::*;
use crate::author::ANNOTATION;

#[test]
fn a_spec_that_cannot_be_meant_is_refused_by_field() {
    let mut hub = hub(&[]);
    for (binding, path) in [
        (binding("cluster-gateway", &[]), "spec.engine"),
        (binding("", &[env("a", &[]), env("a", &[])]), "spec.envs[1].name"),
        (binding("ocm", &[json!({"name": "a"})]), "spec.envs[0].placement.clusterSelector"),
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
        let annotation = json::text(&hub.get(KIND, BINDING).unwrap()["metadata"]["annotations"][ANNOTATION]);
        serde_json::from_str::<Value>(annotation).unwrap()["user"]["username"].clone()
    };
    let annotated = |value: &str| json!({"metadata": {"annotations": {ANNOTATION: value}}});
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
