//! What a v1alpha1 topology entry adds to its pools' workloads, and when.

use serde_json::json;
use yurt_api::{kind::CONTROLLER_REVISION, yurtappset::DEFINITION};

use super::*;

/// A set for the pools `a` and `b`, of which the first has these further fields in its entry.
fn old_set(image: &str, more: &Value) -> Value {
    let entry = |pool: &str| {
        let in_pool = json!({"key": "apps.openyurt.io/nodepool", "operator": "In", "values": [pool]});
        json!({"name": pool, "replicas": 1, "nodeSelectorTerm": {"matchExpressions": [in_pool]}})
    };
    let mut first = entry("a");
    first.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    let templates = json!({"deploymentTemplate": template(image)});
    let spec = json!({"workloadTemplate": templates, "topology": {"pools": [first, entry("b")]}});
    let old = json!({"apiVersion": "apps.openyurt.io/v1alpha1", "metadata": set("")["metadata"], "spec": spec});
    DEFINITION.convert(old, "apps.openyurt.io/v1beta1").unwrap()
}

fn tolerating(key: &str) -> Value {
    json!({"tolerations": [{"key": key}]})
}

fn pods(cluster: &Simulator, pool: &str) -> Value {
    workloads(cluster)[pool]["spec"]["template"]["spec"].clone()
}

fn is_reported(cluster: &Simulator) -> bool {
    cluster.warnings().into_iter().any(|event| event.reason == "FieldsDeferred")
}

/// As a manager that rendered no entry's additions would have left it.
fn never_rendered(more: &Value) -> Simulator {
    let mut cluster = running(old_set("web:1", &json!({})));
    cluster.patch(SET, WEB, &old_set("web:1", more)).unwrap();
    let revision = key_of(cluster.list(CONTROLLER_REVISION)[0]);
    let unrecorded = json!({"metadata": {"annotations": {"fleet.yurtmanager.io/topology": null}}});
    cluster.patch(CONTROLLER_REVISION, &revision, &unrecorded).unwrap();
    let before = workloads(&cluster);
    edit(&mut cluster, SET, WEB, &json!({}));
    assert_eq!(workloads(&cluster), before);
    assert!(is_reported(&cluster));
    cluster
}

#[test]
fn a_new_set_gets_all_that_its_entries_say() {
    let arm = json!({"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]});
    let in_pool = json!({"key": "apps.openyurt.io/nodepool", "operator": "In", "values": ["a"]});
    let cluster = running(old_set(
        "web:1",
        &json!({
            "tolerations": [{"key": "noisy"}],
            "nodeSelectorTerm": {"matchExpressions": [in_pool, arm]},
            "patch": {"spec": {"template": {"spec": {"containers": [{"name": "web", "image": "web:arm"}]}}}},
        }),
    ));
    let affinity = &pods(&cluster, "a")["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    assert_eq!(affinity["nodeSelectorTerms"], json!([{"matchExpressions": [arm]}]));
    assert_eq!(pods(&cluster, "a")["tolerations"], json!([{"key": "noisy"}]));
    assert_eq!((images(&cluster).as_str(), &pods(&cluster, "b")["tolerations"]), ("a=web:arm b=web:1", &Value::Null));
    assert!(!is_reported(&cluster));
}

#[test]
fn an_entry_that_is_given_a_toleration_later_applies_at_once_and_can_be_reverted() {
    let mut cluster = running(old_set("web:1", &json!({})));
    let other = workloads(&cluster)["b"]["spec"].clone();
    edit(&mut cluster, SET, WEB, &old_set("web:1", &tolerating("noisy")));
    assert_eq!(pods(&cluster, "a")["tolerations"], json!([{"key": "noisy"}]));
    edit(&mut cluster, SET, WEB, &json!({"metadata": {"annotations": null}}));
    assert_eq!((&pods(&cluster, "a")["tolerations"], &workloads(&cluster)["b"]["spec"]), (&Value::Null, &other));
}

#[test]
fn an_entry_that_was_never_rendered_waits_through_edits_that_keep_the_pods() {
    let mut cluster = never_rendered(&tolerating("noisy"));
    let before = pods(&cluster, "a");
    tweak(&mut cluster, &json!([{"pools": ["a"], "tweaks": {"replicas": 3}}]));
    change_template(&mut cluster, &json!({"spec": {"minReadySeconds": 5}}));
    assert_eq!((pods(&cluster, "a"), &workloads(&cluster)["a"]["spec"]["minReadySeconds"]), (before, &json!(5)));
    assert!(is_reported(&cluster));
}

#[test]
fn an_entry_that_was_never_rendered_applies_when_it_or_the_pods_change() {
    let image = json!([{"pools": ["a"], "tweaks": {"containerImages": [{"name": "web", "targetImage": "web:2"}]}}]);
    for (change, key) in [
        (old_set("web:2", &tolerating("noisy")), "noisy"),
        (old_set("web:1", &tolerating("loud")), "loud"),
        (json!({"spec": {"workload": {"workloadTweaks": image}}}), "noisy"),
    ] {
        let mut cluster = never_rendered(&tolerating("noisy"));
        edit(&mut cluster, SET, WEB, &change);
        assert_eq!(pods(&cluster, "a")["tolerations"], json!([{"key": key}]), "{change}");
        assert!(!is_reported(&cluster));
    }
}

#[test]
fn a_patch_that_was_never_rendered_and_leaves_the_pods_alone_stays_once_it_applies() {
    let mut cluster = never_rendered(&json!({"patch": {"spec": {"strategy": {"type": "Recreate"}}}}));
    for seconds in [5, 6] {
        change_template(&mut cluster, &json!({"spec": {"minReadySeconds": seconds}}));
        assert_eq!(workloads(&cluster)["a"]["spec"]["strategy"]["type"], "Recreate");
    }
}

#[test]
fn a_patch_that_cannot_be_merged_is_refused_and_a_stored_one_harms_nothing() {
    let nameless = json!({"patch": {"spec": {"template": {"spec": {"containers": [{"image": "web:2"}]}}}}});
    let mut cluster = running(old_set("web:1", &json!({})));
    let edited = cluster.patched(SET, WEB, &old_set("web:1", &nameless)).unwrap();
    let refusal = cluster.submit("me", SET, edited).unwrap().refusal.unwrap();
    assert_eq!(refusal.errors[0].path, "spec.topology.pools[a].patch");
    assert_eq!(condition(&never_rendered(&nameless), "Ready").status, "True");
}
