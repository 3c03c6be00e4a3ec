use yurt_api::kind::CONFIG_MAP;
use yurt_runtime::GaugeSample;

use super::*;

const TAKEOVER_RECORD: &str = "kube-system/yurt-manager-nodepool-takeover";

fn taint(key: &str, value: &str) -> Value {
    json!({"key": key, "value": value, "effect": "NoExecute"})
}

fn spec() -> Value {
    json!({"labels": {"zone": "a"}, "annotations": {"note": "x"}, "taints": [taint("site", "a")]})
}

const RECORD: &str =
    r#"{"labels":{"zone":"a"},"annotations":{"note":"x"},"taints":[{"key":"site","value":"a","effect":"NoExecute"}]}"#;

/// Pool `a` and its node `n`, which starts with the merge patch `own` applied.
fn joined(own: &Value) -> Simulator {
    let mut cluster = cluster(&[]);
    cluster.put(nodepool::KIND, pool("a", &spec()));
    cluster.settle().unwrap();
    cluster.put(NODE, node("n", "a"));
    cluster.patch(NODE, "n", own).unwrap();
    cluster.settle().unwrap();
    cluster
}

/// The node's labels, annotations and taints.
fn current(cluster: &Simulator, name: &str) -> [Value; 3] {
    let node = cluster.get(NODE, name).unwrap();
    [&node["metadata"]["labels"], &node["metadata"]["annotations"], &node["spec"]["taints"]].map(Value::clone)
}

#[test]
fn a_joining_node_gets_the_attributes_and_upstreams_record() {
    let cluster = joined(&json!({}));
    let annotations = json!({"note": "x", keys::POOL_ATTRIBUTES: RECORD});
    assert_eq!(
        current(&cluster, "n"),
        [json!({keys::NODE_POOL: "a", "zone": "a"}), annotations, json!([taint("site", "a")])]
    );
}

#[test]
fn a_node_follows_its_pool_and_keeps_what_is_its_own() {
    let mut cluster = joined(&json!({"metadata": {"labels": {"own": "1"}}, "spec": {"taints": [taint("own", "1")]}}));
    edit_pool(&mut cluster, "a", &json!({"labels": null, "taints": [taint("site", "b")]}));
    cluster.settle().unwrap();
    let [labels, _, taints] = current(&cluster, "n");
    assert_eq!(
        (labels, taints),
        (json!({keys::NODE_POOL: "a", "own": "1"}), json!([taint("own", "1"), taint("site", "b")]))
    );

    edit_pool(&mut cluster, "a", &json!({"annotations": null, "taints": null}));
    cluster.settle().unwrap();
    assert_eq!(current(&cluster, "n")[1], json!({keys::POOL_ATTRIBUTES: "{}"}));
}

#[test]
fn a_leaving_node_loses_only_what_the_pool_gave_it() {
    let own = json!({
        "metadata": {"labels": {"zone": "mine"}, "annotations": {"note": "x"}},
        "spec": {"taints": [taint("site", "mine")]},
    });
    let mut cluster = joined(&own);
    assert_eq!(current(&cluster, "n")[0]["zone"], "a");
    // It leaves while no manager runs.
    relabel(&mut cluster, "n", &json!({keys::NODE_POOL: null, keys::HOST_NETWORK: "true"}));
    cluster.restart();
    cluster.settle().unwrap();
    assert_eq!(current(&cluster, "n"), [json!({"zone": "mine"}), json!({"note": "x"}), json!([taint("site", "mine")])]);
}

#[test]
fn an_attribute_removed_by_hand_comes_back() {
    let mut cluster = joined(&json!({}));
    let before = current(&cluster, "n");
    cluster.patch(NODE, "n", &json!({"metadata": {"labels": {"zone": null}}, "spec": {"taints": null}})).unwrap();
    cluster.restart();
    cluster.settle().unwrap();
    assert_eq!(current(&cluster, "n"), before);
}

#[test]
fn differences_from_before_the_takeover_are_reported_and_kept() {
    let mut cluster = cluster(&[]);
    cluster.put(nodepool::KIND, pool("a", &spec()));
    let given = json!({"labels": {"zone": "a"}, "annotations": {"note": "x", keys::POOL_ATTRIBUTES: RECORD}});
    for (name, pool) in [("untainted", "a"), ("departed", "")] {
        cluster.put(NODE, node(name, pool));
        cluster.patch(NODE, name, &json!({"metadata": given})).unwrap();
    }
    let first = writes(&cluster.settle().unwrap());
    assert!(!first.iter().any(|write| write.starts_with("patch Node ")), "{first:?}");
    assert_eq!(cluster.events().iter().filter(|event| event.reason == "PoolDriftKept").count(), 2);

    // Later drift is repaired, and that does not bring the old taint back.
    relabel(&mut cluster, "untainted", &json!({"zone": null}));
    cluster.restart();
    cluster.settle().unwrap();
    let [labels, _, taints] = current(&cluster, "untainted");
    assert_eq!((&labels["zone"], taints), (&json!("a"), Value::Null));

    cluster.patch(CONFIG_MAP, TAKEOVER_RECORD, &json!({"data": null})).unwrap();
    cluster.settle().unwrap();
    assert_eq!(current(&cluster, "untainted")[2], json!([taint("site", "a")]));
    assert_eq!(current(&cluster, "departed")[0].get("zone"), None);
}

#[test]
fn a_corrupt_record_fails_nobody() {
    let mut cluster = joined(&json!({"metadata": {"annotations": {keys::POOL_ATTRIBUTES: "{oops"}}}));
    cluster.put(NODE, node("other", "a"));
    edit_pool(&mut cluster, "a", &json!({"labels": {"zone": "b"}}));
    cluster.settle().unwrap();
    assert_eq!(["n", "other"].map(|name| current(&cluster, name)[0]["zone"].clone()), ["b", "b"]);
    assert_eq!(cluster.get(nodepool::KIND, "a").unwrap()["status"]["nodes"], json!(["n", "other"]));
    assert_eq!(cluster.events().iter().map(|event| event.reason).collect::<Vec<_>>(), ["CorruptPoolRecord"]);
}

#[test]
fn an_invalid_stored_pool_changes_no_node_and_says_why() {
    let mut cluster = joined(&json!({}));
    edit_pool(&mut cluster, "a", &json!({"labels": {"zone": "not valid"}}));
    assert_eq!(writes(&cluster.settle().unwrap()), ["patch NodePool a (status)"]);
    let condition = &cluster.get(nodepool::KIND, "a").unwrap()["status"]["conditions"][1];
    assert!(condition["status"] == "False" && condition["message"].as_str().unwrap().starts_with("spec.labels[zone]"));
    assert_eq!(
        readiness(&cluster, "a"),
        Readiness::stalled(crate::reasons::INVALID_SPEC, condition["message"].as_str().unwrap())
    );
}

#[test]
fn a_pool_is_ready_with_no_node_and_with_only_silent_ones() {
    let mut cluster = joined(&json!({}));
    cluster.put(nodepool::KIND, pool("empty", &json!({})));
    cluster.patch(NODE, "n", &json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})).unwrap();
    cluster.settle().unwrap();
    assert_eq!(["a", "empty"].map(|name| readiness(&cluster, name)), [Readiness::Ready, Readiness::Ready]);
}

#[test]
fn without_sync_the_status_changes_and_the_node_does_not() {
    let mut cluster = cluster(&["--enable-sync-nodepool-configurations=false"]);
    cluster.put(nodepool::KIND, pool("a", &spec()));
    cluster.put(NODE, node("n", "a"));
    cluster.settle().unwrap();
    assert_eq!(cluster.get(nodepool::KIND, "a").unwrap()["status"]["readyNodeNum"], 1);
    assert_eq!(current(&cluster, "n"), [json!({keys::NODE_POOL: "a"}), Value::Null, Value::Null]);
}

#[test]
fn a_label_changed_in_place_refreshes_both_pools() {
    let mut cluster = joined(&json!({}));
    cluster.put(nodepool::KIND, pool("b", &json!({})));
    cluster.settle().unwrap();
    relabel(&mut cluster, "n", &json!({keys::NODE_POOL: "b"}));
    cluster.settle().unwrap();
    let counts = ["a", "b"].map(|name| cluster.get(nodepool::KIND, name).unwrap()["status"]["readyNodeNum"].clone());
    assert_eq!(counts, [0, 1]);
    assert_eq!(cluster.events()[0].reason, "NodePoolChanged");
    assert!(cluster.measure("yurt_manager_pool_nodes").contains(&GaugeSample::new(&["b", "true"], 1)));
}

#[test]
fn a_key_is_reserved_only_where_the_system_sets_it() {
    let mut cluster = joined(&json!({}));
    let taints = json!([taint(keys::NODE_POOL, "a")]);
    let spec = json!({"labels": {keys::NODE_POOL: "a"}, "annotations": {keys::NODE_POOL: "a"}, "taints": taints});
    let edited = cluster.patched(nodepool::KIND, "a", &json!({"spec": spec})).unwrap();
    assert_eq!(cluster.submit("admin", nodepool::KIND, edited).unwrap().refusal, None);
    cluster.settle().unwrap();
    let [_, annotations, given] = current(&cluster, "n");
    assert_eq!((&annotations[keys::NODE_POOL], given), (&json!("a"), taints));

    edit_pool(&mut cluster, "a", &json!({"labels": null, "annotations": null, "taints": null}));
    cluster.settle().unwrap();
    let [labels, _, taints] = current(&cluster, "n");
    assert_eq!((labels, taints), (json!({keys::NODE_POOL: "a"}), json!([])));
}

#[test]
fn an_upgrade_does_not_set_a_taint_that_the_earlier_build_withheld() {
    let mut cluster = cluster(&[]);
    let spec = json!({"taints": [taint(keys::NODE_POOL, "a")]});
    cluster
        .put(CONFIG_MAP, json!({"metadata": {"namespace": "kube-system", "name": "yurt-manager-nodepool-takeover"}}));
    cluster.put(nodepool::KIND, pool("a", &spec));
    for name in ["running", "new"] {
        cluster.put(NODE, node(name, "a"));
    }
    let recorded = json!({"metadata": {"annotations": {keys::POOL_ATTRIBUTES: spec.to_string()}}});
    cluster.patch(NODE, "running", &recorded).unwrap();
    cluster.settle().unwrap();
    assert_eq!(
        ["running", "new"].map(|name| current(&cluster, name)[2].clone()),
        [Value::Null, spec["taints"].clone()]
    );
    assert_eq!(cluster.events().iter().filter(|event| event.reason == "PoolDriftKept").count(), 1);

    cluster.patch(CONFIG_MAP, TAKEOVER_RECORD, &json!({"data": null})).unwrap();
    cluster.settle().unwrap();
    assert_eq!(current(&cluster, "running")[2], spec["taints"]);
}
