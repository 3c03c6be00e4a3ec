use yurt_api::{Key, Kind, Reason, Severity, keys::STATIC_POD_HASH};
use yurt_runtime::{Event, ObjectRef, checks::SimulatedRun, simulation::ObjectChange};

use super::*;

const LEASE: &str = "--leader-elect-resource-name=cloud-yurt-manager";

fn annotated(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

/// The level and check of each finding, and the objects that it names.
fn findings_of(facts: &InstallFacts, simulated: SimulatedRun) -> Vec<String> {
    let mut cluster = facts.snapshot();
    cluster.simulated = simulated;
    let findings = checks::run(facts, &cluster, &[]).findings;
    findings.iter().map(|it| format!("{:?} {}: {:?}", it.severity, it.check, it.objects)).collect()
}

/// Null stands for no object.
fn changing(kind: &'static Kind, before: &Value, after: &Value) -> SimulatedRun {
    let [before, after] = [before, after].map(|object| Some(object.clone()).filter(|object| !object.is_null()));
    SimulatedRun {
        changes: vec![ObjectChange { kind, key: Key::cluster("x"), before, after }],
        ..SimulatedRun::default()
    }
}

#[test]
fn a_release_must_be_helms_and_must_not_own_the_crds() {
    let unmarked = json!({"metadata": {"annotations": null}});
    finds(upstream, "warning helm-release", "no release", |facts| edit(&mut facts.manager.deployments, &unmarked));
    let release = |facts: &mut InstallFacts| edit(&mut facts.crds, &annotated("meta.helm.sh/release-name", "old"));
    finds(upstream, "error crds-in-release", "release old", release);
    stays_healthy(upstream, |facts| {
        release(facts);
        edit(&mut facts.crds, &annotated("helm.sh/resource-policy", "keep"));
    });
}

#[test]
fn values_whose_defaults_would_change_what_runs_are_named() {
    let check = "warning chart-values";
    finds(upstream, check, "runs no controller", |facts| set_args(facts, &[LEASE]));
    finds(upstream, check, "Lease home/yurt-manager", |facts| set_args(facts, &["--controllers=nodepool"]));
}

#[test]
fn a_remaining_pod_of_upstreams_is_named() {
    let pod =
        json!({"metadata": {"labels": {"app": "m"}}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    finds(ours, "warning overlap", "Pod home/old", |facts| add(&mut facts.manager_pods, object("old", &pod)));
}

#[test]
fn a_write_that_reaches_pods_or_nodes_is_reported_before_the_takeover() {
    let (none, any) = (Value::Null, json!({}));
    let spec = |field: &str, value: i32| json!({"spec": {field: value}});
    for (expected, kind, before, after) in [
        ("Error restarts", kind::POD, any.clone(), none.clone()),
        ("Error restarts", kind::JOB, none.clone(), any.clone()),
        ("Error restarts", kind::DEPLOYMENT, spec("template", 1), spec("template", 2)),
        ("Error restarts", kind::STATEFUL_SET, spec("replicas", 1), spec("replicas", 2)),
        ("Error restarts", kind::CONFIG_MAP, annotated(STATIC_POD_HASH, "a"), annotated(STATIC_POD_HASH, "b")),
        ("Warning node-changes", kind::NODE, spec("taints", 1), any.clone()),
    ] {
        let found = findings_of(&upstream(), changing(kind, &before, &after));
        let is_expected = |it: &String| it.starts_with(expected) && it.contains(&format!("{kind} x"));
        assert!(found.len() == 1 && found.iter().all(is_expected), "{found:?}");
        // Afterwards it is the manager's daily work.
        assert_eq!(findings_of(&ours(), changing(kind, &before, &after)), [""; 0]);
    }
    for (kind, before, after) in [
        (kind::DEPLOYMENT, any.clone(), json!({"metadata": {"labels": {"adopted": "yes"}}})),
        (kind::CONFIG_MAP, none.clone(), any.clone()),
        (kind::JOB, any.clone(), none.clone()),
    ] {
        assert_eq!(findings_of(&upstream(), changing(kind, &before, &after)), [""; 0]);
    }
}

#[test]
fn a_warning_names_an_invalid_object_by_its_severity_and_not_by_its_words() {
    let warning = |name, severity| {
        let subject = ObjectRef::of_json(kind::NODE, &object("x", &json!({})));
        let warnings = vec![Event::warning(subject, Reason { name, severity, about: "" }, "why")];
        SimulatedRun { warnings, ..SimulatedRun::default() }
    };
    for facts in [upstream(), ours()] {
        let found = findings_of(&facts, warning("Unreadable", Severity::Invalid));
        assert_eq!(found, [r#"Warning invalid-objects: {"Node home/x: why"}"#]);
        assert_eq!(findings_of(&facts, warning("InvalidatedCache", Severity::Waiting)), [""; 0]);
    }
}

#[test]
fn going_back_to_an_older_release_needs_the_new_versions_withdrawn() {
    let mut facts = going_back();
    edit(&mut facts.crds, &json!({"status": {"storedVersions": ["v1beta1"]}}));
    let first = &diagnose(&facts).findings[0];
    assert!(first.check == "rollback-versions" && first.cure.contains("crds withdraw"), "{first:?}");
}
