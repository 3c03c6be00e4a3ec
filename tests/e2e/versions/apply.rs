//! Applying and replacing files, beside writes through other versions.

use serde_json::{Value, json};
use yurt_api::json;
use yurt_testbed::{Cluster, name, unique};

use super::{
    kinds::{entry, template},
    standby,
    writes::{apply, apply_client_side, replace, resource, through},
};

pub(super) fn set(version: &str, name: &str, mut spec: Value) -> Value {
    let holder: &[&str] = if version == "v1beta1" { &["workload"] } else { &[] };
    json::object_at(&mut spec, holder).insert("workloadTemplate".into(), template());
    let metadata = json!({"name": name, "namespace": "default"});
    let api_version = format!("apps.openyurt.io/{version}");
    json!({"apiVersion": api_version, "kind": "YurtAppSet", "metadata": metadata, "spec": spec})
}

fn pool(version: &str, name: &str, spec: &Value) -> Value {
    let api_version = format!("apps.openyurt.io/{version}");
    json!({"apiVersion": api_version, "kind": "NodePool", "metadata": {"name": name}, "spec": spec})
}

fn without(mut file: Value, paths: &[&[&str]]) -> Value {
    for path in paths {
        json::take(&mut file, path).unwrap();
    }
    file
}

/// Gives the object a field manager in `version`.
pub(super) fn label_through(cluster: &Cluster, file: &Value, version: &str) {
    through(cluster, file, version).patch(name(file), json!({"metadata": {"labels": {"through": version}}}));
}

/// The spec in the file's own version.
fn applied(cluster: &Cluster, file: &Value) -> Value {
    apply(cluster, "gitops", file).unwrap();
    resource(cluster, file).get(name(file))["spec"].take()
}

#[test]
fn server_side_apply_removes_what_its_file_dropped_and_nothing_else() {
    let (cluster, _manager) = standby();
    a_set_loses_its_selector_and_tweaks(&cluster);
    a_set_keeps_its_replicas_when_its_file_changes_version(&cluster);
    a_topology_loses_replicas_and_entries(&cluster);
    a_pool_loses_fields_of_either_version(&cluster);
    a_gateway_loses_its_seats_and_endpoints(&cluster);
    a_platform_loses_its_further_pools(&cluster);
}

fn a_set_loses_its_selector_and_tweaks(cluster: &Cluster) {
    const TWEAKS: &[&str] = &["spec", "workload", "workloadTweaks"];
    let image = json!({"containerImages": [{"name": "till", "targetImage": "till:2"}]});
    for tweak in [json!({"replicas": 5}), image] {
        for dropped in [&[TWEAKS, &["spec", "nodepoolSelector"]][..], &[TWEAKS], &[&["spec", "pools"]]] {
            let workload = json!({"workloadTweaks": [{"pools": ["a"], "tweaks": tweak}]});
            let selector = json!({"matchLabels": {"tier": "store"}});
            let spec =
                json!({"pools": ["a"], "nodepoolSelector": selector, "revisionHistoryLimit": 3, "workload": workload});
            let file = set("v1beta1", &unique("set"), spec);
            applied(cluster, &file);
            label_through(cluster, &file, "v1alpha1");
            let file = without(file, dropped);
            assert_eq!(applied(cluster, &file), file["spec"], "without {dropped:?}");
        }
    }
}

fn a_set_keeps_its_replicas_when_its_file_changes_version(cluster: &Cluster) {
    let workload = json!({"workloadTweaks": [{"pools": ["a"], "tweaks": {"replicas": 5}}]});
    let new = set("v1beta1", "moved", json!({"pools": ["a"], "revisionHistoryLimit": 3, "workload": workload}));
    let old = set("v1alpha1", "moved", json!({"topology": {"pools": [entry("a", 5)]}, "revisionHistoryLimit": 3}));
    for file in [&old, &new, &old, &new] {
        applied(cluster, file);
        assert_eq!(resource(cluster, &new).get("moved")["spec"], new["spec"], "after {}", file["apiVersion"]);
    }
}

fn a_topology_loses_replicas_and_entries(cluster: &Cluster) {
    let uncounted = |pool| without(entry(pool, 0), &[&["replicas"]]);
    let placed = |spec: Value| {
        let file = set("v1alpha1", "topology", spec);
        applied(cluster, &file);
        label_through(cluster, &file, "v1beta1");
        let spec = &through(cluster, &file, "v1beta1").get("topology")["spec"];
        json!([spec["pools"], spec["workload"]["workloadTweaks"]])
    };
    let scaled = json!([["a", "b"], [{"pools": ["a"], "tweaks": {"replicas": 5}}]]);
    assert_eq!(placed(json!({"topology": {"pools": [entry("a", 5), uncounted("b")]}})), scaled);
    assert_eq!(placed(json!({"topology": {"pools": [uncounted("a"), uncounted("b")]}})), json!([["a", "b"], null]));
    assert_eq!(placed(json!({})), json!([null, null]));
}

fn a_pool_loses_fields_of_either_version(cluster: &Cluster) {
    let spec = json!({"type": "Edge", "enableLeaderElection": true, "leaderReplicas": 3, "leaderNodeLabelSelector": {"a": "1", "b": "2"}});
    let file = pool("v1beta2", "new", &spec);
    let mut expected =
        without(applied(cluster, &file), &[&["enableLeaderElection"], &["leaderNodeLabelSelector", "a"]]);
    expected["leaderReplicas"] = 1.into();
    through(cluster, &file, "v1beta1").patch_status("new", json!({"readyNodeNum": 7}));
    let spec = json!({"type": "Edge", "leaderNodeLabelSelector": {"b": "2"}});
    assert_eq!(applied(cluster, &pool("v1beta2", "new", &spec)), expected);

    let file = pool("v1alpha1", "old", &json!({"type": "Edge", "selector": {"matchLabels": {"a": "1", "b": "2"}}}));
    applied(cluster, &file);
    label_through(cluster, &file, "v1beta2");
    let file = without(file, &[&["spec", "selector", "matchLabels", "a"]]);
    assert_eq!(applied(cluster, &file), file["spec"]);
}

fn a_gateway_loses_its_seats_and_endpoints(cluster: &Cluster) {
    let gateway = |version: &str, spec: Value| {
        let api_version = format!("raven.openyurt.io/{version}");
        json!({"apiVersion": api_version, "kind": "Gateway", "metadata": {"name": "site"}, "spec": spec})
    };
    let endpoints = json!([{"nodeName": "a", "type": "tunnel"}]);
    let mut file =
        gateway("v1beta1", json!({"exposeType": "PublicIP", "tunnelConfig": {"Replicas": 1}, "endpoints": endpoints}));
    applied(cluster, &file);
    // In v1alpha1 the endpoints imply a seat.
    applied(cluster, &gateway("v1alpha1", json!({"endpoints": [{"nodeName": "a"}]})));
    assert_eq!(resource(cluster, &file).get("site")["spec"]["tunnelConfig"]["Replicas"], 1);

    // Not the default, so that its removal shows.
    file["spec"]["tunnelConfig"]["Replicas"] = 0.into();
    applied(cluster, &file);
    label_through(cluster, &file, "v1alpha1");
    let spec = applied(cluster, &gateway("v1beta1", json!({"exposeType": "PublicIP"})));
    assert_eq!(json!([spec["tunnelConfig"]["Replicas"], spec["endpoints"]]), json!([1, null]));
}

fn a_platform_loses_its_further_pools(cluster: &Cluster) {
    let [east, west] = ["east", "west"].map(|name| cluster.pool(name));
    let annotations = json!({"AdditionalNodepools": json!([west]).to_string()});
    let metadata = json!({"name": "edgex", "namespace": "default", "annotations": annotations});
    let both = json!({"apiVersion": "iot.openyurt.io/v1alpha2", "kind": "PlatformAdmin", "metadata": metadata, "spec": {"poolName": east}});
    let first = without(both.clone(), &[&["metadata", "annotations"]]);
    let mut new = first.clone();
    (new["apiVersion"], new["spec"]) = ("iot.openyurt.io/v1beta1".into(), json!({"nodepools": [east, west]}));
    for (file, pools) in [
        (&both, json!([east, west])),
        (&first, json!([east])),
        (&both, json!([east, west])),
        (&new, json!([east, west])),
    ] {
        applied(cluster, file);
        label_through(cluster, file, "v1beta1");
        assert_eq!(resource(cluster, &new).get("edgex")["spec"]["nodepools"], pools, "after {file}");
    }
}

#[test]
fn the_same_pool_file_always_gives_the_same_pool() {
    let cluster = Cluster::shared();
    let scoped =
        json!({"poolScopeMetadata": [{"group": "", "version": "v1", "resource": "endpoints"}], "leaderReplicas": 0});
    for (version, spec) in [("v1beta2", scoped), ("v1beta2", json!({})), ("v1beta1", json!({"labels": {"a": "b"}}))] {
        let file = pool(version, &unique("pool"), &spec);
        let content = || {
            let pool = cluster.pools().get(name(&file));
            json!([pool["metadata"]["labels"], pool["spec"]])
        };
        apply(&cluster, "gitops", &file).unwrap();
        let first = content();
        apply(&cluster, "gitops", &file).unwrap();
        assert_eq!(content(), first, "applied server-side: {file}");
        apply_client_side(&cluster, &file).unwrap();
        assert_eq!(content(), first, "applied client-side: {file}");
        replace(&cluster, &file).unwrap();
        assert_eq!(content(), first, "replaced: {file}");
    }
}
