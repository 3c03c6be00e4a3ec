use proptest::{
    prelude::*,
    sample::subsequence,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::DEFINITION;
use crate::{conversion::unmarked, json, keys};

const VERSIONS: [&str; 3] = ["v1alpha1", "v1beta1", "v1beta2"];

fn convert(pool: &Value, version: &str) -> Value {
    DEFINITION.convert(pool.clone(), &format!("apps.openyurt.io/{version}")).unwrap()
}

fn pool(version: &str, spec: &Value) -> Value {
    json!({"apiVersion": format!("apps.openyurt.io/{version}"), "kind": "NodePool", "metadata": {"name": "a"}, "spec": spec})
}

/// A pool in `version` with any subset of the fields that the version has.
fn any_pool(version: &'static str) -> impl Strategy<Value = Value> {
    let mut fields = vec![
        (vec!["metadata", "annotations", "note"], json!("x")),
        (vec!["metadata", "annotations", keys::HOST_NETWORK], json!("TRUE")),
        (vec!["metadata", "annotations", keys::HOST_NETWORK], json!("false")),
        (vec!["spec"], json!({})),
        (vec!["spec", "type"], json!("Cloud")),
        (vec!["spec", "labels"], json!({"zone": "a"})),
        (vec!["spec", "taints"], json!([{"key": "k", "effect": "NoSchedule"}])),
        (vec!["status", "nodes"], json!(["n1", "n2"])),
        (vec!["status", "readyNodeNum"], json!(0)),
        (vec!["status", "observedGeneration"], json!(-1)),
        (vec!["status", "conditions"], json!([{"type": "LeaderReady", "status": "True"}])),
    ];
    if version == "v1alpha1" {
        fields.push((vec!["spec", "selector"], json!({})));
        fields.push((vec!["spec", "selector", "matchLabels"], json!({"a": "b"})));
    } else {
        fields.extend([false, true].map(|on| (vec!["spec", "hostNetwork"], json!(on))));
    }
    if version == "v1beta2" {
        fields.extend([
            (vec!["spec", "interConnectivity"], json!(true)),
            (vec!["spec", "leaderElectionStrategy"], json!("mark")),
            (vec!["spec", "leaderReplicas"], json!(3)),
            (vec!["spec", "leaderNodeLabelSelector"], json!({"hub": "yes"})),
            (vec!["spec", "poolScopeMetadata"], json!([{"group": "", "version": "v1", "resource": "services"}])),
            (vec!["status", "leaderEndpoints"], json!([{"nodeName": "n1", "address": "192.0.2.1"}])),
        ]);
    }
    let count = fields.len();
    subsequence(fields, 0..=count).prop_map(move |chosen| {
        let mut pool = pool(version, &Value::Null);
        json::take(&mut pool, &["spec"]);
        for (path, value) in chosen {
            let (last, parents) = path.split_last().unwrap();
            json::object_at(&mut pool, parents).insert((*last).into(), value);
        }
        pool
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(1000) })]

    #[test]
    fn any_tour_of_the_versions_returns_the_same_pool(
        (home, original) in prop::sample::select(&VERSIONS).prop_flat_map(|home| (Just(home), any_pool(home))),
        tour in prop::collection::vec(prop::sample::select(&VERSIONS), 1..4),
    ) {
        let travelled = tour.iter().fold(original.clone(), |pool, version| convert(&pool, version));
        let returned = convert(&travelled, home);
        prop_assert_eq!(if home == "v1beta2" { returned } else { unmarked(returned) }, original);
    }
}

#[test]
fn host_network_is_a_field_in_v1beta1_and_an_annotation_in_v1alpha1() {
    let stored_by_an_old_release = pool("v1beta1", &json!({"hostNetwork": true}));
    let hub = convert(&stored_by_an_old_release, "v1beta2");
    assert_eq!(hub["spec"], json!({"hostNetwork": true, "leaderElectionStrategy": "random", "leaderReplicas": 1}));

    let oldest = convert(&pool("v1beta2", &json!({"hostNetwork": true})), "v1alpha1");
    assert_eq!((&oldest["spec"], &oldest["metadata"]["annotations"][keys::HOST_NETWORK]), (&json!({}), &json!("true")));
}

#[test]
fn an_edit_through_an_old_version_keeps_the_newer_fields() {
    let spec = json!({"interConnectivity": true, "leaderElectionStrategy": "mark", "leaderReplicas": 3});
    let mut old = convert(&pool("v1beta2", &spec), "v1beta1");
    old["spec"]["labels"] = json!({"zone": "b"});

    let mut expected = pool("v1beta2", &spec);
    expected["spec"]["labels"] = json!({"zone": "b"});
    assert_eq!(convert(&old, "v1beta2"), expected);
}

#[test]
fn conditions_that_a_stored_pool_has_parked_return_and_show_in_every_version_once_rewritten() {
    let status = json!({"readyNodeNum": 0, "observedGeneration": 2, "conditions": [{"type": "NodesReady"}]});
    let parked = ["observedGeneration", "conditions"].map(|it| json!({"path": ["status", it], "value": status[it]}));
    let mut stored = pool("v1beta1", &json!({}));
    stored["status"] = json!({"readyNodeNum": 0});
    stored["metadata"]["annotations"] = json!({"fleet.yurtmanager.io/parked-v1beta2": json!(parked).to_string()});
    let mut hub = convert(&stored, "v1beta2");
    assert_eq!(hub["status"], status);

    hub["status"] = json!({"observedGeneration": 3, "conditions": [{"type": "Ready"}]});
    for version in VERSIONS {
        assert_eq!(convert(&hub, version)["status"], hub["status"], "{version}");
    }
}

#[test]
fn a_spec_that_was_parked_without_marks_returns_whole() {
    let parked = r#"[{"path":["spec","interConnectivity"],"value":true},
        {"path":["spec","leaderNodeLabelSelector","hub"],"value":"yes"}]"#;
    let mut stored = pool("v1beta1", &json!({}));
    stored["metadata"]["annotations"] = json!({"fleet.yurtmanager.io/parked-v1beta2": parked});
    let spec = json!({
        "interConnectivity": true,
        "leaderNodeLabelSelector": {"hub": "yes"},
        "leaderElectionStrategy": "random",
        "leaderReplicas": 1,
    });
    assert_eq!(convert(&stored, "v1beta2"), pool("v1beta2", &spec));
}

#[test]
fn a_broken_or_forged_annotation_is_ignored() {
    for parked in ["{", r#"[{"path":["metadata","namespace"],"value":"x"},{"path":[],"value":1}]"#] {
        let mut old = pool("v1beta1", &json!({"type": "Edge"}));
        let expected = convert(&old, "v1beta2");
        old["metadata"]["annotations"] = json!({"fleet.yurtmanager.io/parked-v1beta2": parked});
        assert_eq!(convert(&old, "v1beta2"), expected);
    }
}

#[test]
fn an_unknown_version_is_an_error() {
    let error = DEFINITION.convert(pool("v1beta2", &json!({})), "apps.openyurt.io/v9").unwrap_err();
    assert_eq!(error.to_string(), r#"NodePool has no version "apps.openyurt.io/v9""#);
}
