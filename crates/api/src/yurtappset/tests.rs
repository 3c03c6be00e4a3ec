use proptest::{
    prelude::*,
    sample::subsequence,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::{DEFINITION, YurtAppSet, v1alpha1::topology_of};
use crate::{
    Object,
    conversion::{AnnotationFit, unmarked},
    json, keys, names,
};

fn convert(set: &Value, version: &str) -> Value {
    DEFINITION.convert(set.clone(), &format!("apps.openyurt.io/{version}")).unwrap()
}

fn set(version: &str, spec: &Value) -> Value {
    json!({"apiVersion": format!("apps.openyurt.io/{version}"), "kind": "YurtAppSet", "metadata": {"name": "web"}, "spec": spec})
}

fn template() -> Value {
    json!({"deploymentTemplate": {"spec": {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "future": 1}}})
}

fn entry(name: &str, pools: &[&str], replicas: i32) -> Value {
    let term = json!({"matchExpressions": [{"key": keys::NODE_POOL, "operator": "In", "values": pools}]});
    json!({"name": name, "nodeSelectorTerm": term, "replicas": replicas})
}

fn tweaks() -> Vec<Value> {
    vec![
        json!({"nodepoolSelector": {}, "tweaks": {"replicas": 7, "patches": [{"operation": "remove", "path": "/spec/future"}]}}),
        json!({"pools": ["a", "b"], "tweaks": {"replicas": 3}}),
        json!({"pools": ["a"], "tweaks": {"replicas": 0, "containerImages": [{"name": "web", "targetImage": "web:2"}]}}),
    ]
}

fn entries() -> Vec<Value> {
    let mut special = entry("north", &["c", "d"], 4);
    special["tolerations"] = json!([{"key": "k", "operator": "Exists", "tolerationSeconds": 5}]);
    special["patch"] = json!({"spec": {"paused": true}});
    vec![entry("a", &["a"], 1), special, json!({"name": "bare", "replicas": 1}), entry("again", &["a"], 9)]
}

fn any_template() -> impl Strategy<Value = Value> {
    prop::sample::select(vec![template(), json!({}), json!({"statefulSetTemplate": {"spec": {"replicas": "two"}}})])
}

fn any_new_set() -> impl Strategy<Value = Value> {
    let pools = subsequence(vec!["b", "a", "c", "a"], 0..=4);
    (any_template(), subsequence(tweaks(), 0..=3), pools, any::<bool>()).prop_map(|(template, tweaks, pools, more)| {
        let workload = json!({"workloadTemplate": template, "workloadTweaks": tweaks});
        let mut set = set("v1beta1", &json!({"workload": workload, "pools": pools}));
        if more {
            set["spec"]["nodepoolSelector"] = json!({"matchLabels": {"tier": "store"}});
            set["spec"]["revisionHistoryLimit"] = json!(3);
            set["status"] =
                json!({"totalWorkloads": 5, "readyWorkloads": 4, "updatedWorkloads": 1, "currentRevision": "r"});
        }
        set
    })
}

fn any_old_set() -> impl Strategy<Value = Value> {
    (any_template(), subsequence(entries(), 0..=4), any::<bool>()).prop_map(|(template, entries, reported)| {
        let selector = json!({"matchLabels": {"app": "other"}});
        let spec = json!({"workloadTemplate": template, "selector": selector, "topology": {"pools": entries}});
        let mut set = set("v1alpha1", &spec);
        if reported {
            set["status"] = json!({"replicas": 3, "poolReplicas": {"a": 3}, "workloadSummary": [{"replicas": 3}]});
        }
        set
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(500) })]

    #[test]
    fn a_new_set_survives_the_old_version(original in any_new_set()) {
        prop_assert_eq!(convert(&convert(&original, "v1alpha1"), "v1beta1"), original);
    }

    #[test]
    fn an_old_set_survives_the_new_version(original in any_old_set()) {
        prop_assert_eq!(unmarked(convert(&convert(&original, "v1beta1"), "v1alpha1")), original);
    }
}

#[test]
fn a_topology_becomes_pools_and_tweaks_and_ready_means_ready() {
    let mut old = set("v1alpha1", &json!({"workloadTemplate": template(), "topology": {"pools": entries()[..3]}}));
    let summary = |ready: i32| json!({"replicas": 2, "readyReplicas": ready});
    old["status"] =
        json!({"poolReplicas": {"a": 2, "b": 2, "c": 2}, "workloadSummary": [summary(2), summary(2), summary(0)]});
    let new = convert(&old, "v1beta1");
    assert_eq!(new["spec"]["pools"], json!(["a", "c", "d"]));
    assert_eq!(
        new["spec"]["workload"]["workloadTweaks"],
        json!([{"pools": ["a"], "tweaks": {"replicas": 1}}, {"pools": ["c", "d"], "tweaks": {"replicas": 4}}])
    );
    assert_eq!(new["status"], json!({"totalWorkloads": 3, "readyWorkloads": 2}));
}

#[test]
fn editing_replicas_through_the_old_version_keeps_the_selector_and_the_other_tweaks() {
    let workload = json!({"workloadTemplate": template(), "workloadTweaks": tweaks()});
    let original = set("v1beta1", &json!({"workload": workload, "pools": ["a", "b"], "nodepoolSelector": {}}));
    let mut old = convert(&original, "v1alpha1");
    assert_eq!(old["spec"]["topology"]["pools"], json!([entry("a", &["a"], 0), entry("b", &["b"], 3)]));
    old["spec"]["topology"]["pools"] = json!([entry("a", &["a"], 5), entry("b", &["b"], 6), entry("c", &["c"], 2)]);

    let mut expected = original;
    let mut tweaks = tweaks();
    tweaks[2]["tweaks"]["replicas"] = json!(5);
    tweaks.extend([("b", 6), ("c", 2)].map(|(pool, count)| json!({"pools": [pool], "tweaks": {"replicas": count}})));
    expected["spec"]["workload"]["workloadTweaks"] = json!(tweaks);
    expected["spec"]["pools"] = json!(["a", "b", "c"]);
    assert_eq!(convert(&old, "v1beta1"), expected);
}

#[test]
fn editing_replicas_through_the_new_version_keeps_tolerations_and_patches() {
    let original = set("v1alpha1", &json!({"workloadTemplate": template(), "topology": {"pools": entries()[..2]}}));
    let mut new = convert(&original, "v1beta1");
    new["spec"]["workload"]["workloadTweaks"][0]["tweaks"]["replicas"] = json!(8);
    let old = convert(&new, "v1alpha1");
    assert_eq!(json::items(&old["spec"]["topology"]["pools"]), [entry("a", &["a"], 8), entries().remove(1)]);
}

#[test]
fn replicas_that_are_taken_out_of_an_entry_leave_the_tweaks() {
    let workload = json!({"workloadTemplate": template(), "workloadTweaks": tweaks()[1..]});
    let mut old = convert(&set("v1beta1", &json!({"workload": workload, "pools": ["a", "b"]})), "v1alpha1");
    json::take(&mut old["spec"]["topology"]["pools"][0], &["replicas"]);

    let mut expected = tweaks().split_off(1);
    expected[0]["pools"] = json!(["b"]);
    json::take(&mut expected[1], &["tweaks", "replicas"]);
    assert_eq!(convert(&old, "v1beta1")["spec"]["workload"]["workloadTweaks"], json!(expected));

    let by_an_earlier_build = json!({"pools": ["a", "b"], "tweaks": tweaks()[1..]}).to_string();
    old["metadata"]["annotations"] = json!({"fleet.yurtmanager.io/carried-tweaks": by_an_earlier_build});
    assert_eq!(convert(&old, "v1beta1")["spec"]["workload"], workload);
}

fn annotation_bytes(set: &Value) -> usize {
    let annotations = set["metadata"]["annotations"].as_object().unwrap();
    annotations.iter().map(|(key, value)| key.len() + json::text(value).len()).sum()
}

fn with_tweaks(count: usize, text: impl Fn(usize) -> String) -> Value {
    let patch = |index| json!({"operation": "add", "path": "/metadata/annotations/site", "value": text(index)});
    let tweak = |index| json!({"pools": [format!("pool-{index}")], "tweaks": {"patches": [patch(index)]}});
    let tweaks: Value = (0..count).map(tweak).collect();
    set("v1beta1", &json!({"workload": {"workloadTemplate": template(), "workloadTweaks": tweaks}}))
}

#[test]
fn tweaks_that_are_larger_than_an_annotation_survive_the_old_version() {
    let original = with_tweaks(250, |index| format!("site {index}; ").repeat(200));
    let old = convert(&original, "v1alpha1");
    assert!(annotation_bytes(&old) <= names::MAX_ANNOTATION_BYTES);
    assert_eq!((DEFINITION.fit(&original), convert(&old, "v1beta1")), (AnnotationFit::Roomy, original));
}

#[test]
fn a_topology_that_is_larger_than_an_annotation_is_still_found() {
    let mut large = entry("a", &["a"], 1);
    large["patch"] = json!({"metadata": {"annotations": {"site": "north ".repeat(50_000)}}});
    let old = set("v1alpha1", &json!({"workloadTemplate": template(), "topology": {"pools": [large]}}));
    let new = convert(&old, "v1beta1");
    assert!(annotation_bytes(&new) <= names::MAX_ANNOTATION_BYTES);
    assert_eq!(json!(topology_of(&Object::<YurtAppSet>::from_value(&new).unwrap().meta)), json!([large]));
}

#[test]
fn a_set_that_cannot_fit_is_shown_in_the_old_version_and_cannot_return_from_it() {
    let noise = with_tweaks(20_000, |index| names::digest(index.to_string(), 32));
    let mut many_keys = with_tweaks(0, |_| String::new());
    many_keys["spec"]["nodepoolSelector"]["matchLabels"] = (0..6000).map(|index| (format!("k{index}"), "v")).collect();
    for original in [noise, many_keys] {
        let old = convert(&original, "v1alpha1");
        assert!(annotation_bytes(&old) <= names::MAX_ANNOTATION_BYTES);
        assert_eq!((DEFINITION.fit(&original), &old["spec"]["workloadTemplate"]), (AnnotationFit::Cut, &template()));
        let error = DEFINITION.convert(old, "apps.openyurt.io/v1beta1").unwrap_err();
        assert!(error.to_string().contains("too large"), "{error}");
    }
}
