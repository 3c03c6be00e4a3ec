use serde_json::{Value, json};
use yurt_api::{keys, kind::POD};

use super::cluster::SiteCluster;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn exclusion() -> Value {
    json!({"key": keys::HOST_NETWORK, "operator": "NotIn", "values": ["true"]})
}

/// The stored spec, and the paths of the webhook's patch.
fn create(exclude: &str, spec: &Value) -> (Value, Vec<String>) {
    let annotations = json!({"apps.openyurt.io/exclude-host-network-pool": exclude});
    let pod = json!({"metadata": {"name": "p", "namespace": "app", "annotations": annotations}, "spec": spec});
    let mut cluster = SiteCluster::new();
    let patch = cluster.submit("user", POD, pod).unwrap().patch;
    (cluster.pod("p")["spec"].clone(), patch.iter().map(|operation| operation.path().to_string()).collect())
}

fn requiring(terms: &Value) -> Value {
    json!({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}})
}

#[test]
fn each_term_gets_the_exclusion_once() {
    let other = json!({"key": "disk", "operator": "Exists"});
    let asked = requiring(&json!([{"matchExpressions": [other]}, {"matchExpressions": [exclusion()]}]));
    let stored = requiring(&json!([{"matchExpressions": [other, exclusion()]}, {"matchExpressions": [exclusion()]}]));
    assert_eq!(create("true", &asked).0, stored);
}

#[test]
fn a_pod_without_terms_gets_one() {
    for spec in [json!({}), json!({"affinity": null}), requiring(&json!([])), requiring(&json!(7))] {
        assert_eq!(create("True", &spec).0, requiring(&json!([{"matchExpressions": [exclusion()]}])));
    }
}

#[test]
fn the_patch_touches_no_field_that_we_do_not_know() {
    let spec = json!({"fromTheFuture": {"n": 1.5}});
    let (stored, paths) = create("true", &spec);
    assert_eq!((&stored["fromTheFuture"], paths), (&spec["fromTheFuture"], vec!["/spec/affinity".to_owned()]));
    assert_eq!(create("false", &spec), (spec, Vec::new()));
}
