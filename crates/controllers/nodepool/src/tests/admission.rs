use yurt_api::Kind;

use super::*;

/// The refusal's code and first field, if the edit is refused.
fn refusal(
    cluster: &mut Simulator,
    user: &str,
    kind: &'static Kind,
    key: &str,
    patch: &Value,
) -> Option<(u16, String)> {
    let object = cluster.patched(kind, key, patch).unwrap();
    cluster.submit(user, kind, object).unwrap().refusal.map(|refusal| (refusal.code, refusal.errors[0].path.clone()))
}

fn with_pools() -> Simulator {
    let mut cluster = cluster(&[]);
    for (name, host_network) in [("a", false), ("host", true)] {
        cluster.submit("admin", nodepool::KIND, pool(name, &json!({"hostNetwork": host_network}))).unwrap();
    }
    cluster
}

fn labels(labels: &Value) -> Value {
    json!({"metadata": {"name": "n", "labels": labels}})
}

#[test]
fn a_bad_new_pool_is_refused_with_its_field() {
    let scoped = |resource| json!({"poolScopeMetadata": [{"group": "", "version": "v1", "resource": resource}]});
    let twice = json!({"key": "k", "effect": "NoSchedule"});
    for (spec, path) in [
        (json!({"type": "edge"}), "spec.type"),
        (json!({"type": "Cloud", "hostNetwork": true}), "spec.hostNetwork"),
        (json!({"leaderElectionStrategy": "Mark"}), "spec.leaderElectionStrategy"),
        (json!({"leaderReplicas": "3"}), "spec.leaderReplicas"),
        (json!({"labels": {"a b": "c"}}), "spec.labels[a b]"),
        (json!({"labels": {keys::NODE_POOL: "b"}}), "spec.labels[apps.openyurt.io/nodepool]"),
        (json!({"annotations": {"big": "x".repeat(200_000)}}), "spec.annotations"),
        (json!({"taints": [{"key": "k", "effect": "noschedule"}]}), "spec.taints[0].effect"),
        (json!({"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoExecute"}]}), "spec.taints[0].key"),
        (json!({"labels": {keys::HOST_NETWORK: "true"}}), "spec.labels[nodepool.openyurt.io/hostnetwork]"),
        (json!({"taints": [twice, twice]}), "spec.taints[1].key"),
        (scoped("secrets"), "spec.poolScopeMetadata[0]"),
        (scoped("*"), "spec.poolScopeMetadata[0]"),
    ] {
        let refusal = cluster(&[]).submit("admin", nodepool::KIND, pool("a", &spec)).unwrap().refusal.expect(path);
        assert_eq!((refusal.code, refusal.errors[0].path.as_str()), (422, path));
    }
}

#[test]
fn an_update_is_judged_by_what_it_changes() {
    let mut cluster = with_pools();
    for (field, value) in [
        ("type", json!("Cloud")),
        ("hostNetwork", json!(true)),
        ("interConnectivity", json!(true)),
        ("leaderReplicas", json!(-1)),
    ] {
        let refused = refusal(&mut cluster, "admin", nodepool::KIND, "a", &json!({"spec": {field: value}}));
        assert_eq!(refused, Some((403, format!("spec.{field}"))));
    }
    cluster.put(nodepool::KIND, pool("broken", &json!({"type": "edge", "labels": {"a b": "c"}})));
    for repair in [json!({"labels": {"fine": "yes"}}), json!({"type": "Edge"})] {
        assert_eq!(refusal(&mut cluster, "admin", nodepool::KIND, "broken", &json!({"spec": repair})), None);
    }
}

#[test]
fn an_edit_gives_no_default_to_a_pool_that_was_stored_without_it() {
    let mut cluster = cluster(&[]);
    cluster.put(nodepool::KIND, pool("old", &json!({"type": "Edge", "leaderElectionStrategy": "random"})));
    let edited = cluster.patched(nodepool::KIND, "old", &json!({"spec": {"labels": {"zone": "a"}}})).unwrap();
    let verdict = cluster.submit("admin", nodepool::KIND, edited).unwrap();
    assert_eq!((verdict.refusal, json!(verdict.patch)), (None, json!([])));
}

#[test]
fn a_node_whose_pool_is_gone_can_still_be_cordoned() {
    let mut cluster = with_pools();
    cluster.put(NODE, node("n", "gone"));
    assert_eq!(refusal(&mut cluster, "admin", NODE, "n", &json!({"spec": {"unschedulable": true}})), None);
    assert!(cluster.submit("admin", NODE, node("new", "gone")).unwrap().refusal.is_some());
}

#[test]
fn the_host_network_label_comes_and_goes_with_the_pool() {
    let mut cluster = with_pools();
    cluster.submit("admin", NODE, labels(&json!({keys::DESIRED_NODE_POOL: "host"}))).unwrap();
    let present = |cluster: &Simulator| cluster.get(NODE, "n").unwrap()["metadata"]["labels"].clone();
    let joined = json!({keys::DESIRED_NODE_POOL: "host", keys::NODE_POOL: "host", keys::HOST_NETWORK: "true"});
    assert_eq!(present(&cluster), joined);

    let half_left = cluster.patched(NODE, "n", &labels(&json!({keys::NODE_POOL: null}))).unwrap();
    assert!(cluster.submit("admin", NODE, half_left).unwrap().warnings[0].contains(keys::DESIRED_NODE_POOL));
    assert_eq!(present(&cluster), joined);

    let leave = labels(&json!({keys::NODE_POOL: null, keys::DESIRED_NODE_POOL: null}));
    assert_eq!((refusal(&mut cluster, "admin", NODE, "n", &leave), present(&cluster)), (None, Value::Null));
}

#[test]
fn guarded_node_labels_need_the_right_user() {
    let mut cluster = with_pools();
    cluster.put(NODE, labels(&json!({keys::NODE_POOL: "a", keys::HOST_NETWORK: "true"})));
    for (key, value) in [(keys::NODE_POOL, "host"), (keys::HOST_NETWORK, "false"), (keys::EDGE_WORKER, "true")] {
        let refused = refusal(&mut cluster, "admin", NODE, "n", &labels(&json!({key: value})));
        assert_eq!(refused, Some((422, format!("metadata.labels.{key}"))));
    }
    for (user, value) in [("system:node:n", "true"), ("system:serviceaccount:kube-system:yurt-manager", "false")] {
        assert_eq!(refusal(&mut cluster, user, NODE, "n", &labels(&json!({keys::EDGE_WORKER: value}))), None);
    }
}

#[test]
fn an_administrator_may_mark_a_node_without_yurthub_as_such() {
    let mut cluster = with_pools();
    cluster.put(NODE, labels(&json!({})));
    assert_eq!(refusal(&mut cluster, "admin", NODE, "n", &labels(&json!({keys::EDGE_WORKER: "false"}))), None);
}

#[test]
fn a_converted_node_that_leaves_is_marked_with_its_pool_for_the_revert() {
    let mut cluster = with_pools();
    for (reason, marked) in [("Converted", json!("a")), ("Reverted", Value::Null)] {
        let mut stored = node("n", "a");
        stored["status"]["conditions"] = json!([{"type": "YurtNodeConversionFailed", "reason": reason}]);
        cluster.put(NODE, stored);
        assert_eq!(refusal(&mut cluster, "admin", NODE, "n", &labels(&json!({keys::NODE_POOL: null}))), None);
        assert_eq!(cluster.get(NODE, "n").unwrap()["metadata"]["annotations"][yurt_api::keys::LAST_POOL], marked);
    }
}

#[test]
fn a_patch_names_only_the_labels_that_it_sets() {
    let mut node = labels(&json!({keys::DESIRED_NODE_POOL: "a"}));
    node["spec"] = json!({"fieldFromTheFuture": true});
    let patch = with_pools().submit("admin", NODE, node).unwrap().patch;
    assert_eq!(
        json!(patch),
        json!([{"op": "add", "path": "/metadata/labels/apps.openyurt.io~1nodepool", "value": "a"}])
    );
}

#[test]
fn a_new_node_is_created_with_its_pools_attributes_unless_that_is_switched_off() {
    let taints = json!([{"key": "site", "effect": "NoSchedule"}]);
    for (flags, label, is_given) in [
        (&[][..], "tier", true),
        (&[], "topology.kubernetes.io/zone", false),
        (&["--enable-sync-nodepool-configurations=false"], "tier", false),
    ] {
        let mut cluster = cluster(flags);
        cluster.submit("admin", nodepool::KIND, pool("a", &json!({"labels": {label: "x"}, "taints": taints}))).unwrap();
        cluster.settle().unwrap();
        cluster.submit("system:node:n", NODE, labels(&json!({keys::DESIRED_NODE_POOL: "a", label: "own"}))).unwrap();
        let created = cluster.get(NODE, "n").unwrap().clone();
        assert_eq!(created["spec"]["taints"] == taints, is_given, "{flags:?} {label}");
        assert_eq!(created["metadata"]["labels"][label] == "x", is_given, "{flags:?} {label}");
        if is_given {
            cluster.settle().unwrap();
            assert_eq!(cluster.get(NODE, "n").unwrap()["metadata"], created["metadata"]);
            relabel(&mut cluster, "n", &json!({keys::NODE_POOL: null, keys::DESIRED_NODE_POOL: null}));
            cluster.settle().unwrap();
            assert_eq!(cluster.get(NODE, "n").unwrap()["metadata"]["labels"], json!({label: "own"}));
        }
    }
}
