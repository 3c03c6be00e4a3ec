//! NodePools, their nodes and their buckets.

mod self_edits;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Resource, condition, items, name, unique};

const POOL: &str = "apps.openyurt.io/nodepool";
const HOST_NETWORK: &str = "nodepool.openyurt.io/hostnetwork";
const RECORD: &str = "nodepool.openyurt.io/previous-attributes";

fn pool(name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "apps.openyurt.io/v1beta2", "kind": "NodePool", "metadata": {"name": name}, "spec": spec})
}

fn create_pool(cluster: &Cluster, spec: &Value) -> String {
    name(&cluster.create(pool(&unique("pool"), spec))).to_owned()
}

fn pools_as(cluster: &Cluster, version: &str) -> Resource {
    cluster.api(&format!("apps.openyurt.io/{version}"), "nodepools")
}

fn buckets(cluster: &Cluster, pool: &str) -> Resource {
    cluster.api("apps.openyurt.io/v1alpha1", "nodebuckets").labelled(&format!("openyurt.io/pool-name={pool}"))
}

fn labels(labels: &Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

#[test]
fn an_empty_pool_gets_its_defaults() {
    let cluster = Cluster::shared();
    let created = cluster.create(
        json!({"apiVersion": "apps.openyurt.io/v1beta2", "kind": "NodePool", "metadata": {"name": unique("pool")}}),
    );
    let shared = [("", "services"), ("discovery.k8s.io", "endpointslices")]
        .map(|(group, resource)| json!({"group": group, "version": "v1", "resource": resource}));
    let spec =
        json!({"type": "Edge", "leaderElectionStrategy": "random", "leaderReplicas": 1, "poolScopeMetadata": shared});
    assert_eq!(
        (&created["spec"], &created["metadata"]["labels"]["nodepool.openyurt.io/type"]),
        (&spec, &json!("edge"))
    );
}

#[test]
fn bad_pools_and_forbidden_edits_are_refused_with_the_field() {
    let cluster = Cluster::shared();
    for (spec, cause) in [
        (json!({"type": "Cloud", "hostNetwork": true}), "spec.hostNetwork"),
        (json!({"type": "edge"}), "letter case matters"),
        (json!({"leaderReplicas": "2"}), "spec.leaderReplicas"),
        (json!({"labels": {"floor": 2}}), "spec.labels"),
    ] {
        let error = cluster.try_create(pool(&unique("pool"), &spec)).unwrap_err();
        assert!(error.code == 422 && error.message.contains(cause), "{error}");
    }
    let name = cluster.pool("pool");
    for edit in [json!({"type": "Cloud"}), json!({"hostNetwork": true}), json!({"interConnectivity": true})] {
        assert_eq!(cluster.pools().try_patch(&name, json!({"spec": edit})).unwrap_err().code, 403);
    }
}

#[test]
fn a_pool_can_be_deleted_only_when_empty_and_takes_its_buckets_along() {
    let cluster = Cluster::shared();
    let pool = cluster.pool("pool");
    let nodes = cluster.site(&pool, 1);
    let error = cluster.pools().try_delete(&pool).unwrap_err();
    assert!(error.code == 403 && error.message.contains(&format!("{POOL}={pool}")), "{error}");
    let uid = cluster.pools().get(&pool)["metadata"]["uid"].clone();
    buckets(&cluster, &pool)
        .wait_for_list(|all| all.len() == 1 && all[0]["metadata"]["ownerReferences"][0]["uid"] == uid);
    nodes[0].remove();
    cluster.pools().delete(&pool);
    buckets(&cluster, &pool).wait_for_list(<[Value]>::is_empty);
}

#[test]
fn every_version_shows_the_members() {
    let cluster = Cluster::shared();
    let pool = cluster.pool("pool");
    let nodes = cluster.site(&pool, 3);
    cluster.pools().wait_for(&pool, |pool| {
        pool["status"]["readyNodeNum"] == 3 && condition(pool, "NodesReady")["status"] == "True"
    });
    nodes[1].set_ready(false);
    let mut names: Vec<_> = nodes.iter().map(yurt_testbed::Node::name).collect();
    names.sort_unstable();
    for version in ["v1beta2", "v1beta1", "v1alpha1"] {
        let status = &pools_as(&cluster, version).wait_for(&pool, |pool| pool["status"]["readyNodeNum"] == 2)["status"];
        assert_eq!((&status["unreadyNodeNum"], &status["nodes"]), (&json!(1), &json!(names)), "{version}");
    }
}

#[test]
fn a_node_joins_follows_and_leaves_with_its_own_labels_and_taints() {
    let cluster = Cluster::shared();
    let taint = |key: &str, value: &str| json!({"key": key, "value": value, "effect": "PreferNoSchedule"});
    let pool = create_pool(
        &cluster,
        &json!({"labels": {"zone": "a"}, "annotations": {"note": "x"}, "taints": [taint("site", "a")]}),
    );
    let node = cluster
        .node(&unique("node"))
        .pool(&pool)
        .label("own", "1")
        .edit(|node| node["spec"]["taints"] = json!([taint("own", "1")]))
        .start();
    let soft_taints = |node: &Value| -> Value {
        items(&node["spec"]["taints"]).iter().filter(|taint| taint["effect"] == "PreferNoSchedule").cloned().collect()
    };

    let joined = cluster.nodes().wait_for(node.name(), |node| node["metadata"]["labels"]["zone"] == "a");
    let record = r#"{"labels":{"zone":"a"},"annotations":{"note":"x"},"taints":[{"key":"site","value":"a","effect":"PreferNoSchedule"}]}"#;
    assert_eq!([&joined["metadata"]["annotations"][RECORD], &joined["metadata"]["annotations"]["note"]], [record, "x"]);

    cluster.pools().patch(&pool, json!({"spec": {"labels": null, "taints": [taint("site", "b")]}}));
    let followed = cluster.nodes().wait_for(node.name(), |node| node["metadata"]["labels"]["zone"].is_null());
    assert_eq!(soft_taints(&followed), json!([taint("own", "1"), taint("site", "b")]));

    cluster.nodes().patch(node.name(), labels(&json!({POOL: null})));
    let left = cluster.nodes().wait_for(node.name(), |node| node["metadata"]["annotations"][RECORD].is_null());
    assert_eq!((soft_taints(&left), &left["metadata"]["labels"]["own"]), (json!([taint("own", "1")]), &json!("1")));
    assert!(left["metadata"]["annotations"]["note"].is_null());
}

#[test]
fn a_taint_may_have_the_key_of_the_pool_label() {
    let cluster = Cluster::shared();
    let taint = json!({"key": POOL, "value": "store", "effect": "NoSchedule"});
    let pool = create_pool(&cluster, &json!({"taints": [taint]}));
    let node = cluster.node(&unique("node")).pool(&pool).start();
    cluster.nodes().wait_for(node.name(), |node| items(&node["spec"]["taints"]).contains(&taint));
    cluster.pools().patch(&pool, json!({"spec": {"taints": null}}));
    cluster.nodes().wait_for(node.name(), |node| !items(&node["spec"]["taints"]).contains(&taint));
}

#[test]
fn admission_puts_a_node_in_its_desired_pool_and_guards_its_labels() {
    let cluster = Cluster::shared();
    let (pool, other) = (create_pool(&cluster, &json!({"hostNetwork": true})), cluster.pool("other"));
    let desiring = |pool: &str| cluster.node(&unique("node")).label("apps.openyurt.io/desired-nodepool", pool);
    assert!(
        cluster.try_create(desiring("missing").object()).unwrap_err().message.contains("there is no NodePool missing")
    );
    let node = desiring(&pool).start();
    assert_eq!(
        [&node.get()["metadata"]["labels"][POOL], &node.get()["metadata"]["labels"][HOST_NETWORK]],
        [&pool, "true"]
    );

    for edit in [labels(&json!({POOL: other})), labels(&json!({"openyurt.io/is-edge-worker": "yes"}))] {
        assert_eq!(cluster.nodes().try_patch(node.name(), edit).unwrap_err().code, 422);
    }
}

#[test]
fn a_write_through_an_old_version_loses_nothing() {
    let cluster = Cluster::shared();
    let spec = json!({"hostNetwork": true, "interConnectivity": true, "leaderElectionStrategy": "mark", "leaderReplicas": 3, "leaderNodeLabelSelector": {"hub": "yes"}});
    let pool = create_pool(&cluster, &spec);
    let before = cluster.pools().wait_for(&pool, |pool| pool["status"]["observedGeneration"] == 1);
    assert_eq!(pools_as(&cluster, "v1beta1").get(&pool)["spec"]["hostNetwork"], true);
    for version in ["v1beta1", "v1alpha1"] {
        pools_as(&cluster, version).update(&pool, |pool| pool["metadata"]["labels"]["through"] = version.into());
        let after = cluster.pools().get(&pool);
        assert_eq!(after["metadata"]["labels"]["through"], version);
        for field in ["/spec", "/metadata/annotations", "/metadata/generation", "/status/observedGeneration"] {
            assert_eq!(after.pointer(field), before.pointer(field), "{version} {field}");
        }
    }
}

#[test]
fn pools_stored_by_an_old_release_are_read_on_a_cold_start_and_packed_into_buckets() {
    let cluster = Cluster::private().start();
    let setup = cluster.manager().controllers("nodepool,nodebucket").flags(&["--max-nodes-per-bucket=3"]);
    let as_an_old_release = |manifests: &mut Vec<Value>| {
        manifests.retain(|manifest| manifest["metadata"]["name"] == "nodepools.apps.openyurt.io");
        manifests[0]["spec"]["versions"] = json!([manifests[0]["spec"]["versions"][1]]);
        manifests[0]["spec"]["versions"][0]["storage"] = true.into();
    };
    setup.clone().edit_manifests(as_an_old_release).install();
    let spec = json!({"type": "Edge", "hostNetwork": true, "labels": {"zone": "a"}});
    cluster.create(json!({"apiVersion": "apps.openyurt.io/v1beta1", "kind": "NodePool", "metadata": {"name": "old"}, "spec": spec}));
    for index in 0..7 {
        cluster.create(cluster.node(&format!("n{index}")).pool("old").object());
    }

    let manager = setup.start();
    let sizes = |all: &[Value]| {
        let mut sizes: Vec<_> = all.iter().map(|bucket| items(&bucket["nodes"]).len()).collect();
        sizes.sort_unstable();
        sizes
    };
    buckets(&cluster, "old").wait_for_list(|all| sizes(all) == [1, 3, 3]);
    let pool = cluster.pools().wait_for("old", |pool| items(&pool["status"]["nodes"]).len() == 7);
    assert_eq!((&pool["spec"]["hostNetwork"], &pool["spec"]["poolScopeMetadata"]), (&json!(true), &Value::Null));

    cluster.nodes().labelled("zone=a").wait_for_list(|all| all.len() == 7);
    manager.wait_idle();
    let audit = cluster.audit();
    cluster.create(cluster.node("late").pool("old").object());
    buckets(&cluster, "old").wait_for_list(|all| sizes(all) == [2, 3, 3]);
    cluster.nodes().labelled("zone=a").wait_for_list(|all| all.len() == 8);
    cluster.pools().wait_for("old", |pool| items(&pool["status"]["nodes"]).len() == 8);
    manager.wait_idle();
    let mut written: Vec<_> = audit.writes().into_iter().map(|write| write.resource).collect();
    written.sort_unstable();
    assert_eq!(written, ["nodebuckets", "nodepools"]);
}

#[test]
fn a_restricted_kubelet_registers_in_any_pool_and_is_tainted_from_the_start() {
    let setup = Cluster::private().api_server_flags(&["--enable-admission-plugins=NodeRestriction"]);
    let (cluster, _manager) = setup.start_with_manager(|manager| manager.controllers("nodepool"));
    let taint = json!({"key": "site", "effect": "NoSchedule"});
    let register = |node: &str, pool: &str| {
        let kubelet = cluster.as_user(&format!("system:node:{node}"), &["system:nodes"]);
        kubelet.create(cluster.node(node).pool(pool).object())
    };

    let plain = create_pool(&cluster, &json!({"labels": {"tier": "store"}, "taints": [taint]}));
    let created = register("plain", &plain);
    assert_eq!(created["metadata"]["labels"]["tier"], "store");
    assert!(items(&created["spec"]["taints"]).contains(&taint), "{created}");

    let role = "node-role.kubernetes.io/edge";
    register("restricted", &create_pool(&cluster, &json!({"labels": {role: "true"}})));
    cluster.nodes().wait_for("restricted", |node| node["metadata"]["labels"][role] == "true");
}
