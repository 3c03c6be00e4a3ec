//! Sets whose revisions and workloads another manager made.

use serde_json::json;
use yurt_api::{
    keys::{CONTROLLER_REVISION_HASH, REF_YURTAPPSET},
    kind::CONTROLLER_REVISION,
    yurtappset::DEFINITION,
};

use super::*;

const FOREIGN: &str = "web-694bbcc68";

/// Stores `set` with a revision that holds `recorded`, and one Deployment for each of `pools`.
fn left_by_upstream(mut set: Value, version: &str, recorded: &Value, pools: &[&str]) -> Simulator {
    let mut cluster = cluster();
    set["status"] = json!({"currentRevision": FOREIGN, "observedGeneration": 1});
    cluster.put(SET, set);
    let uid = cluster.get(SET, WEB).unwrap()["metadata"]["uid"].clone();
    let metadata = |name: &str, mut labels: Value| {
        let api_version = format!("apps.openyurt.io/{version}");
        let owner =
            json!({"apiVersion": api_version, "kind": "YurtAppSet", "name": "web", "uid": uid, "controller": true});
        if version == "v1beta1" {
            labels[REF_YURTAPPSET] = json!("web");
        }
        json!({"name": name, "namespace": "shop", "labels": labels, "ownerReferences": [owner]})
    };
    let revision = json!({"metadata": metadata(FOREIGN, json!({})), "revision": 1, "data": {"spec": recorded}});
    cluster.put(CONTROLLER_REVISION, revision);
    for (number, pool) in pools.iter().enumerate() {
        let mut deployment = template("web:1");
        deployment["metadata"] =
            metadata(&format!("web-{pool}-{number}"), json!({WORKLOAD_POOL: pool, CONTROLLER_REVISION_HASH: FOREIGN}));
        deployment["spec"]["template"]["spec"]["tolerations"] = json!([{"key": "not-in-our-rendering"}]);
        cluster.put(DEPLOYMENT, deployment);
    }
    cluster
}

fn as_go_writes_it() -> Value {
    let mut template = template("web:1");
    template["metadata"] = json!({"creationTimestamp": null});
    template["spec"]["strategy"] = json!({});
    template["spec"]["template"]["metadata"]["creationTimestamp"] = Value::Null;
    template["spec"]["template"]["spec"]["containers"][0]["resources"] = json!({});
    json!({"deploymentTemplate": template})
}

fn settled_by_upstream(set: Value, pools: &[&str]) -> Simulator {
    left_by_upstream(
        set,
        "v1beta1",
        &json!({"workload": {"$patch": "replace", "workloadTemplate": as_go_writes_it()}}),
        pools,
    )
}

/// A set of OpenYurt v1.4, whose entries are each a name and the pools of its expression.
fn settled_by_v1_4(entries: &[(&str, &[&str])]) -> Simulator {
    let entry = |(name, pools): &(&str, &[&str])| {
        let term =
            json!({"matchExpressions": [{"key": "apps.openyurt.io/nodepool", "operator": "In", "values": pools}]});
        json!({"name": name, "replicas": 1, "nodeSelectorTerm": term, "tolerations": [{"key": "not-in-our-rendering"}]})
    };
    let spec = json!({"workloadTemplate": as_go_writes_it(), "topology": {"pools": entries.iter().map(entry).collect::<Vec<_>>()}});
    let old = json!({"apiVersion": "apps.openyurt.io/v1alpha1", "metadata": set("")["metadata"], "spec": spec});
    let names: Vec<&str> = entries.iter().map(|(name, _)| *name).collect();
    let converted = DEFINITION.convert(old, "apps.openyurt.io/v1beta1").unwrap();
    left_by_upstream(converted, "v1alpha1", &json!({"workloadTemplate": as_go_writes_it()}), &names)
}

fn specs(cluster: &Simulator) -> Vec<Value> {
    cluster.list(DEPLOYMENT).iter().map(|deployment| deployment["spec"].clone()).collect()
}

#[test]
fn workloads_under_a_foreign_revision_are_adopted_without_a_write() {
    let mut cluster = settled_by_upstream(set("web:1"), &["a", "b"]);
    let written = describe(&edit(&mut cluster, SET, WEB, &json!({})));
    assert_eq!(
        written,
        [format!("patch ControllerRevision shop/{FOREIGN}"), format!("patch YurtAppSet {WEB} (status)")]
    );
    assert_eq!(status(&cluster)["currentRevision"], FOREIGN);

    let mut expected = specs(&cluster);
    expected[0]["replicas"] = json!(3);
    tweak(&mut cluster, &json!([{"pools": ["a"], "tweaks": {"replicas": 3}}]));
    assert_eq!(specs(&cluster), expected);
}

#[test]
fn an_edit_made_while_no_manager_ran_changes_only_what_it_says() {
    let mut edited = set("web:1");
    let tweaks = json!({"containerImages": [{"name": "web", "targetImage": "web:2"}]});
    edited["spec"]["workload"]["workloadTweaks"] = json!([{"pools": ["b"], "tweaks": tweaks}]);
    let mut cluster = settled_by_upstream(edited, &["a", "b"]);
    let before = specs(&cluster);
    cluster.settle().unwrap();
    assert_eq!((images(&cluster).as_str(), &specs(&cluster)[0]), ("a=web:1 b=web:2", &before[0]));
}

#[test]
fn an_adopted_pool_follows_a_later_change_of_its_labels() {
    let mut tweaked = set("web:1");
    tweaked["spec"]["workload"]["workloadTweaks"] =
        json!([{"nodepoolSelector": {"matchLabels": {"big": "yes"}}, "tweaks": {"replicas": 5}}]);
    let recorded = json!({"workload": tweaked["spec"]["workload"]});
    let mut cluster = left_by_upstream(tweaked, "v1beta1", &recorded, &["a", "b"]);
    cluster.settle().unwrap();
    cluster.patch(POOL, "b", &json!({"metadata": {"labels": {"big": "yes"}}})).unwrap();
    cluster.restart();
    cluster.settle().unwrap();
    assert_eq!(workloads(&cluster)["b"]["spec"]["replicas"], 5);
}

#[test]
fn of_two_workloads_in_one_pool_the_ready_one_stays() {
    let mut cluster = settled_by_upstream(set("web:1"), &["a", "b", "b"]);
    let ready = json!({"status": {"observedGeneration": 1, "replicas": 1, "readyReplicas": 1}});
    edit(&mut cluster, DEPLOYMENT, "shop/web-b-2", &ready);
    assert_eq!(cluster.list(DEPLOYMENT).into_iter().map(key_of).collect::<Vec<_>>(), ["shop/web-a-0", "shop/web-b-2"]);
}

#[test]
fn workloads_of_v1_4_get_labels_and_keep_their_pods_until_the_template_changes() {
    let mut cluster = settled_by_v1_4(&[("a", &["a"]), ("b", &["b"])]);
    let before = specs(&cluster);
    edit(&mut cluster, SET, WEB, &json!({}));
    assert_eq!(specs(&cluster), before);
    assert_eq!(workloads(&cluster)["a"]["metadata"]["labels"][REF_YURTAPPSET], "web");
    change_template(&mut cluster, &template("web:2"));
    assert_eq!(images(&cluster), "a=web:2 b=web:2");
}

#[test]
fn a_workload_of_v1_4_that_is_not_one_pool_is_neither_deleted_nor_doubled() {
    let mut cluster = settled_by_v1_4(&[("north", &["a", "b"]), ("no-such-pool", &["no-such-pool"])]);
    let applied = cluster.settle().unwrap();
    assert!(applied.iter().all(|write| write.change.subject.kind != DEPLOYMENT), "{:?}", describe(&applied));
    assert!(cluster.events().iter().any(|event| event.reason == "WorkloadLeftAlone"));
}
