//! Nodes that run a file of their own, which carries no hash.

use yurt_api::keys::ALWAYS_PULLED;

use super::*;

/// A set of `hub:1` without a pull policy, and one node whose mirror pod has the kubelet's. Each gets its patch.
fn adopting(template: &Value, mirror: &Value) -> Simulator {
    let mut cluster = empty(&["n0"]);
    let container = json!({"name": "main", "image": "hub:1", "imagePullPolicy": "IfNotPresent"});
    let file = json!({"metadata": {"namespace": NAMESPACE, "name": "hub"}, "spec": {"containers": [container]}});
    run_manifest(&mut cluster, "n0", &file, true);
    cluster.patch(POD, "edge/hub-n0", mirror).unwrap();
    let mut set = set("hub", "hub:1", &json!({}));
    for (part, fields) in template.as_object().unwrap() {
        json::object_at(&mut set, &["spec", "template", part]).extend(fields.as_object().unwrap().clone());
    }
    admit(&mut cluster, set);
    cluster
}

fn pulling(policy: &str) -> Value {
    json!({"spec": {"containers": [{"name": "main", "image": "hub:1", "imagePullPolicy": policy}]}})
}

#[test]
fn a_pull_policy_that_was_only_filled_in_starts_no_worker_after_an_update_or_a_restore() {
    let mut cluster = adopting(&json!({}), &json!({}));
    assert_eq!(started(&mut cluster), NONE);
    assert_eq!(manifest(&cluster, CURRENT)["spec"]["containers"][0]["imagePullPolicy"], "Always");

    change(&mut cluster, SET, &json!({"upgradeStrategy": {"maxUnavailable": 2}}));
    assert_eq!(started(&mut cluster), NONE);

    let stored = cluster.get(KIND, SET).unwrap();
    let backup = json!({"metadata": {"namespace": NAMESPACE, "name": "hub"}, "spec": stored["spec"]});
    cluster.delete(KIND, SET);
    cluster.settle().unwrap();
    admit(&mut cluster, backup);
    assert_eq!(started(&mut cluster), NONE);
    assert_eq!(status(&cluster), "1 1 1 AllUpgraded");
}

#[test]
fn a_pull_policy_that_the_author_asks_for_reaches_the_node() {
    for policy in ["Always", "Never"] {
        assert_eq!(started(&mut adopting(&pulling(policy), &json!({}))), ["n0"], "{policy}");
    }
    let mut cluster = adopting(&pulling("IfNotPresent"), &json!({}));
    assert_eq!(started(&mut cluster), NONE);
    change(&mut cluster, SET, &json!({"template": pulling("Always")}));
    change(&mut cluster, SET, &json!({"upgradeStrategy": {"maxUnavailable": 2}}));
    assert_eq!(started(&mut cluster), ["n0"]);

    change(&mut cluster, SET, &with_image("hub:1"));
    assert_eq!(cluster.get(KIND, SET).unwrap()["metadata"]["annotations"][ALWAYS_PULLED], Value::Null);
}

#[test]
fn what_other_releases_and_plugins_add_is_no_difference_with_or_without_a_hash() {
    let seccomp = json!({"seccomp.security.alpha.kubernetes.io/pod": "runtime/default"});
    let noted = |annotations: &Value| json!({"metadata": {"annotations": annotations}});
    let mut resizable = pulling("IfNotPresent");
    resizable["spec"]["containers"][0]["resizePolicy"] =
        json!([{"resourceName": "cpu", "restartPolicy": "NotRequired"}]);
    let image_volume = |source: Value| json!({"spec": {"volumes": [{"name": "a", "image": source}]}});
    for (template, mirror) in [
        (json!({}), json!({"metadata": {"labels": {"topology.kubernetes.io/zone": "a"}}})),
        (json!({}), noted(&json!({"cni.projectcalico.org/podIP": "192.0.2.1/32"}))),
        (
            json!({}),
            json!({"spec": {"priorityClassName": "usual", "overhead": {"cpu": "1"}, "nodeSelector": {"a": "b"}}}),
        ),
        (json!({}), resizable),
        (
            noted(&seccomp),
            json!({"metadata": {"annotations": seccomp}, "spec": {"securityContext": {"seccompProfile": {"type": "RuntimeDefault"}}}}),
        ),
        (
            image_volume(json!({"reference": "a:1"})),
            image_volume(json!({"reference": "a:1", "pullPolicy": "IfNotPresent"})),
        ),
        (
            json!({"spec": {"tolerations": [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}]}}),
            json!({}),
        ),
    ] {
        for hash in [Value::Null, json!("694bbcc68")] {
            let mut cluster = adopting(&template, &mirror);
            cluster.annotate(POD, "edge/hub-n0", STATIC_POD_HASH, hash);
            assert_eq!(started(&mut cluster), NONE, "{mirror}");
        }
    }
}

#[test]
fn what_the_template_sets_and_the_node_lacks_is_a_difference() {
    for template in [
        json!({"metadata": {"labels": {"tier": "edge"}}}),
        json!({"metadata": {"annotations": {"note": "x"}}}),
        json!({"spec": {"priorityClassName": "high"}}),
        json!({"spec": {"tolerations": [{"key": "noisy", "operator": "Exists"}]}}),
        json!({"spec": {"resources": {"limits": {"cpu": "1"}}}}),
    ] {
        assert_eq!(started(&mut adopting(&template, &json!({}))), ["n0"], "{template}");
    }
}
