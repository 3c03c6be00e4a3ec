use serde_json::json;
use yurt_api::field::FieldError;
use yurt_runtime::{admission::AdmissionResponse, client::ApiError};

use super::*;

const TEMPLATE: &str = "spec.workload.workloadTemplate.deploymentTemplate";

/// Submits the stored set with this spec merged in.
fn submit(cluster: &mut Simulator, spec: &Value) -> AdmissionResponse {
    let edited = cluster.patched(SET, WEB, &json!({"spec": spec})).unwrap();
    cluster.submit("me", SET, edited).unwrap()
}

fn templates(templates: &Value) -> Value {
    json!({"workload": {"workloadTemplate": templates}})
}

fn patching(pool: &str, operation: &str, path: &str) -> Value {
    let patches = json!([{"operation": operation, "path": path, "value": "{{nodepool-name}}"}]);
    json!({"workload": {"workloadTweaks": [{"pools": [pool], "tweaks": {"patches": patches}}]}})
}

#[test]
fn each_fault_is_refused_with_its_path() {
    let patch = "spec.workload.workloadTweaks[0].tweaks.patches[0].path";
    let in_template = |spec: Value| templates(&json!({"deploymentTemplate": {"spec": spec}}));
    for (spec, path) in [
        (templates(&json!({"statefulSetTemplate": template("db")})), "spec.workload.workloadTemplate"),
        (templates(&json!({"deploymentTemplate": null})), "spec.workload.workloadTemplate"),
        (
            templates(&json!({"deploymentTemplate": null, "statefulSetTemplate": template("db")})),
            "spec.workload.workloadTemplate.statefulSetTemplate",
        ),
        (
            json!({"nodepoolSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}),
            "spec.nodepoolSelector.matchExpressions[0].values",
        ),
        (json!({"revisionHistoryLimit": -1}), "spec.revisionHistoryLimit"),
        (in_template(json!({"selector": null})), &format!("{TEMPLATE}.spec.selector")),
        (in_template(json!({"selector": {"matchLabels": {"more": "1"}}})), &format!("{TEMPLATE}.spec.selector")),
        (
            in_template(json!({"template": {"spec": {"nodeSelector": "x"}}})),
            &format!("{TEMPLATE}.spec.template.spec.nodeSelector"),
        ),
        (patching("a", "add", "/spec/absent/field"), patch),
        (patching("a", "replace", "/spec/absent"), patch),
        (patching("a", "add", "spec.replicas"), patch),
        (patching("not-yet", "remove", "/spec/absent"), patch),
    ] {
        let refusal = submit(&mut running(set("web:1")), &spec).refusal.unwrap_or_else(|| panic!("{spec} is admitted"));
        assert_eq!((refusal.code, refusal.errors[0].path.as_str()), (422, path));
    }
    let mut long = set("web:1");
    long["metadata"]["name"] = json!("x".repeat(53));
    assert_eq!(cluster().submit("me", SET, long).unwrap().refusal.unwrap().errors[0].path, "metadata.name");
}

#[test]
fn defaulting_sets_the_history_limit_and_nothing_else() {
    let mut future = set("web:1");
    future["spec"]["workload"]["workloadTemplate"]["deploymentTemplate"]["spec"]["fromTheFuture"] = json!(true);
    let response = cluster().submit("me", SET, future).unwrap();
    assert_eq!(json!(response.patch), json!([{"op": "add", "path": "/spec/revisionHistoryLimit", "value": 10}]));
    assert_eq!(response.dry_runs[0].object["spec"]["fromTheFuture"], true);
}

#[test]
fn the_server_is_asked_once_for_each_distinct_rendering_and_only_about_a_new_workload() {
    let mut cluster = running(set("web:1"));
    (0..20).for_each(|number| cluster.put(POOL, pool(&format!("store-{number}"), "store")));
    let mut spec = patching("a", "add", "/metadata/labels/site");
    spec["workload"]["workloadTweaks"][0]["nodepoolSelector"] = json!({"matchLabels": {"tier": "store"}});
    assert_eq!(submit(&mut cluster, &spec).dry_runs.len(), 2, "the tweaked pools, and the unknown one");
    assert_eq!(submit(&mut cluster, &json!({"pools": ["other"]})).dry_runs.len(), 0);

    let mut alone = set("web:1");
    alone["spec"] = json!({"workload": alone["spec"]["workload"]});
    assert_eq!(super::cluster().submit("me", SET, alone).unwrap().dry_runs.len(), 1, "no pool matches yet");
}

#[test]
fn the_servers_complaints_are_traced_to_the_tweak_or_the_template() {
    let response = submit(&mut running(set("web:1")), &patching("a", "add", "/spec/template/spec/containers/0/name"));
    let mut error = ApiError::new(422, "invalid");
    error.causes =
        ["spec.template.spec.containers[0].name", "spec.replicas"].map(|field| FieldError::new(field, "bad")).into();
    let paths: Vec<String> = (response.dry_runs[0].blame)(&error).into_iter().map(|fault| fault.path).collect();
    assert_eq!(
        paths,
        ["spec.workload.workloadTweaks[0].tweaks.patches[0]".into(), format!("{TEMPLATE}.spec.replicas")]
    );
}

#[test]
fn a_broken_set_can_be_relabelled_and_repaired() {
    let mut cluster = cluster();
    let mut broken = set("web:1");
    broken["spec"]["workload"]["workloadTemplate"] = json!({});
    cluster.put(SET, broken);
    assert_eq!(submit(&mut cluster, &json!({"pools": ["b"]})).refusal, None);
    assert_eq!(submit(&mut cluster, &set("web:1")["spec"]).refusal, None);
}

#[test]
fn names_that_can_match_nothing_draw_a_warning() {
    let tweaks = json!([{"pools": ["Lab "], "tweaks": {"containerImages": [{"name": "wbe", "targetImage": "x"}]}}]);
    let response = submit(&mut running(set("web:1")), &json!({"workload": {"workloadTweaks": tweaks}}));
    assert!(matches!(&response.warnings[..], [image, pool] if pool.contains("Lab ") && image.contains("wbe")));
}
