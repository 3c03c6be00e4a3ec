use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{json, kind::NODE};
use yurt_runtime::{Grant, Verb};

use super::{
    definition::{NewVersions, fresh, storing, upgraded, withdrawn},
    rights::{RbacRule, missing_under_upstreams_roles},
    upstream::foreign_pod,
};

/// In `versions`, `*` marks the storage version and `-` one that is not served.
fn crd(versions: &str, schema: &str, ca_bundle: Option<&str>) -> Value {
    let entry = |marked: &str| {
        let name = marked.trim_matches(['*', '-']);
        json!({"name": name, "served": !marked.contains('-'), "storage": marked.contains('*'), "schema": schema})
    };
    let conversion = ca_bundle.map_or(
        json!({"strategy": "None"}),
        |bundle| json!({"strategy": "Webhook", "webhook": {"clientConfig": {"caBundle": bundle}}}),
    );
    json!({"spec": {"names": {}, "versions": versions.split(' ').map(entry).collect::<Value>(), "conversion": conversion}})
}

fn ours() -> Value {
    crd("v1alpha1 v1beta1 v1beta2*", "ours", Some(""))
}

#[test]
fn an_upgrade_keeps_the_storage_version_and_the_ca_bundle() {
    let live = crd("v1alpha1 v1beta1*", "theirs", Some("their CA"));
    let after = upgraded(&live, &ours(), NewVersions::Serve);
    assert_eq!(after, crd("v1alpha1 v1beta1* v1beta2", "ours", Some("their CA")));
    assert_eq!(upgraded(&after, &ours(), NewVersions::Serve), after);
}

#[test]
fn an_upgrade_keeps_versions_and_names_that_we_do_not_know() {
    let (mut live, mut wanted) = (crd("v1alpha0- v2*", "theirs", Some("CA")), ours());
    live["spec"]["names"] = json!({"categories": ["all"]});
    wanted["spec"]["names"] = json!({"categories": ["yurt"], "shortNames": []});
    let after = upgraded(&live, &wanted, NewVersions::Serve);
    assert_eq!(json::items(&after["spec"]["versions"])[..2], *json::items(&live["spec"]["versions"]));
    assert_eq!(after["spec"]["names"], json!({"categories": ["all", "yurt"]}));
}

#[test]
fn beside_upstream_schemas_change_but_no_new_version_is_served() {
    let live = crd("v1alpha1*", "theirs", None);
    assert_eq!(upgraded(&live, &ours(), NewVersions::Hold), crd("v1alpha1*", "ours", None));
    assert_eq!(upgraded(&live, &ours(), NewVersions::Serve), crd("v1alpha1* v1beta1 v1beta2", "ours", Some("")));

    let rolled_back = crd("v1alpha1 v1beta1* v1beta2-", "ours", Some("CA"));
    assert_eq!(upgraded(&rolled_back, &ours(), NewVersions::Hold), rolled_back);
    assert_eq!(fresh(ours(), NewVersions::Hold), crd("v1beta2*", "ours", Some("")));
}

#[test]
fn a_crd_that_only_lists_its_old_versions_converts_once_they_are_served() {
    let live = crd("v1alpha1- v1beta1- v1beta2*", "ours", None);
    assert_eq!(upgraded(&live, &ours(), NewVersions::Hold), live);
    assert_eq!(upgraded(&live, &ours(), NewVersions::Serve), ours());
}

#[test]
fn what_the_server_normalised_is_no_difference() {
    let with_schema = |schema| {
        let mut crd = ours();
        crd["spec"]["versions"][0]["schema"] = schema;
        crd
    };
    let wanted = with_schema(json!({"minimum": 0.0, "required": [], "type": "object"}));
    let live = with_schema(json!({"minimum": 0, "type": "object"}));
    assert_eq!(upgraded(&live, &wanted, NewVersions::Serve), live);
    let edited = with_schema(json!({"minimum": 0, "maximum": 5, "type": "object"}));
    assert_eq!(upgraded(&edited, &wanted, NewVersions::Serve), wanted);
}

#[test]
fn a_deep_schema_is_compared_in_one_pass() {
    let mut deep = ours();
    deep["spec"]["versions"][0]["schema"] = (0..100).fold(json!("string"), |inner, _| json!({"items": inner}));
    assert_eq!(upgraded(&deep, &deep, NewVersions::Serve), deep);
}

#[test]
fn withdrawing_leaves_the_storage_version_as_the_preferred_one() {
    let webhook = |versions| crd(versions, "ours", Some("CA"));
    assert_eq!(withdrawn(&webhook("v1 v1alpha1 v1beta1* v1beta2")), webhook("v1- v1alpha1 v1beta1* v1beta2-"));
    assert_eq!(withdrawn(&ours()), ours());
    let needs_no_webhook = crd("v1alpha1* v1beta1", "ours", None);
    assert_eq!(withdrawn(&needs_no_webhook), needs_no_webhook);
}

#[test]
fn moving_storage_leaves_one_storage_version() {
    assert_eq!(storing(&crd("v1alpha1 v1beta1* v1beta2", "ours", Some("")), "v1beta2"), ours());
}

#[test]
fn only_a_selected_pod_that_may_run_and_is_not_ours_counts_as_upstream() {
    let now: Timestamp = "2026-01-01T00:00:00Z".parse().unwrap();
    let pod = |name: &str, image: &str| json!({"metadata": {"name": name, "labels": {"app": "manager"}}, "spec": {"containers": [{"image": image}]}});
    let counts = |selector: Value, change: Value| {
        let mut other = pod("other", "upstream");
        json_patch::merge(&mut other, &change);
        foreign_pod(&selector, &[pod("self", "ours"), other], "self", now) == Some("other")
    };
    let selector = || json!({"app": "manager"});
    assert!(counts(selector(), json!({"status": {"phase": "Pending"}})));
    assert!(counts(selector(), json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:10Z"}})));
    assert!(!counts(selector(), json!({"metadata": {"deletionTimestamp": "2025-12-31T23:59:00Z"}})));
    assert!(!counts(selector(), json!({"status": {"phase": "Failed"}})));
    assert!(!counts(selector(), json!({"metadata": {"labels": {"app": "another"}}})));
    assert!(!counts(selector(), json!({"metadata": {"labels": {"fleet.yurtmanager.io/manager": "true"}}})));
    assert!(!counts(selector(), json!({"spec": {"containers": [{"image": "ours"}]}})));
    assert!(!counts(Value::Null, json!({})));
}

#[test]
fn a_missing_right_is_fatal_only_under_upstreams_roles() {
    let missing = |rules: Value| {
        let rules: Vec<RbacRule> = serde_json::from_value(rules).unwrap();
        missing_under_upstreams_roles(&rules, "ns", &[Grant::new(&[Verb::List, Verb::Patch], NODE)])
    };
    let upstreams =
        json!({"verbs": ["update"], "apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"]});
    let nodes = |verbs: &[&str]| json!({"verbs": verbs, "apiGroups": [""], "resources": ["nodes"]});
    assert_eq!(missing(json!([upstreams, nodes(&["list"])])).as_deref(), Some("patch nodes"));
    assert_eq!(missing(json!([upstreams, nodes(&["list", "patch"])])), None, "both sets of roles, during an upgrade");
    assert_eq!(missing(json!([nodes(&["list"])])), None, "one of our own rules was removed");
    assert_eq!(missing(json!([{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}])), None);
}
