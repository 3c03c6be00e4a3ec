//! A StatefulSet that has to be made anew.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, condition, eventually, name, text};

use super::{POOL_LABEL, REVISION_LABEL, Shop, sites, template};

const UPSTREAMS_REVISION: &str = "web-694bbcc68";

fn database() -> Value {
    let mut database = template("db:1");
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    database["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim}]);
    database["spec"]["serviceName"] = json!("web");
    database["spec"]["podManagementPolicy"] = json!("Parallel");
    database["spec"]["replicas"].take();
    database
}

/// Leaves what OpenYurt would have made of `workload`, for the set to adopt. Its pods differ from what we would render.
fn leave_as_upstream(shop: &Shop<'_>, workload: &Value, pool: &str) -> Value {
    let labels =
        json!({"apps.openyurt.io/ref-yurtappset": "web", POOL_LABEL: pool, REVISION_LABEL: UPSTREAMS_REVISION});
    let metadata = |name: &str| json!({"name": name, "labels": labels});
    let data = json!({"spec": {"workload": workload}});
    shop.api("apps/v1", "controllerrevisions").create(
        json!({"kind": "ControllerRevision", "metadata": metadata(UPSTREAMS_REVISION), "revision": 1, "data": data}),
    );
    let mut spec = database()["spec"].take();
    spec["replicas"] = json!(3);
    spec["selector"]["matchLabels"][POOL_LABEL] = json!(pool);
    spec["template"]["metadata"]["labels"] =
        json!({"app": "web", POOL_LABEL: pool, REVISION_LABEL: UPSTREAMS_REVISION});
    spec["template"]["spec"]["tolerations"] = json!([{"key": "not-in-our-rendering", "operator": "Exists"}]);
    let metadata = metadata(&format!("web-{pool}-x7k2p"));
    shop.api("apps/v1", "statefulsets").create(json!({"kind": "StatefulSet", "metadata": metadata, "spec": spec}))
}

#[test]
fn a_taken_over_stateful_set_keeps_its_name_claims_and_pods_through_an_immutable_change() {
    let cluster = Cluster::shared();
    let (shop, [pool]) = (Shop::new(&cluster), sites(&cluster, ["a"]));
    let workload = json!({"workloadTemplate": {"statefulSetTemplate": database()}});
    let theirs = leave_as_upstream(&shop, &workload, &pool);
    let stateful_sets = shop.api("apps/v1", "statefulsets");
    let uids = |plural: &str| -> Vec<Value> {
        shop.api("v1", plural).list().iter().map(|object| object["metadata"]["uid"].clone()).collect()
    };
    let made_anew = |before: &Value| {
        stateful_sets.wait_for(name(&theirs), |now| {
            now["metadata"]["uid"] != before["metadata"]["uid"] && now["status"]["observedGeneration"] == 1
        })
    };
    shop.sets.create(Shop::set(&json!({"pools": [pool], "workload": workload})));
    shop.sets.wait_for("web", |set| set["status"]["totalWorkloads"] == 1);

    let renamed = json!([{"operation": "replace", "path": "/spec/serviceName", "value": "db"}]);
    let tweak = |replicas: Value| {
        let tweaks = json!([{"pools": [pool], "tweaks": {"replicas": replicas, "patches": renamed}}]);
        shop.sets.try_patch("web", json!({"spec": {"workload": {"workloadTweaks": tweaks}}})).unwrap().warnings
    };
    assert!(tweak(json!(4)).concat().contains("serviceName cannot change"));
    stateful_sets.wait_for(name(&theirs), |scaled| scaled["spec"]["replicas"] == 4);
    let (pods, claims) =
        (eventually("four pods", || uids("pods"), |all| all.len() == 4), uids("persistentvolumeclaims"));
    tweak(Value::Null);
    shop.sets.wait_for("web", |set| {
        set["status"]["observedGeneration"] == set["metadata"]["generation"]
            && text(&condition(set, "Stalled")["message"]).contains("--cascade=orphan")
    });

    stateful_sets.try_delete_with(name(&theirs), json!({"propagationPolicy": "Orphan"})).unwrap();
    let again = made_anew(&theirs);
    assert_eq!((&again["spec"]["serviceName"], &again["spec"]["replicas"]), (&json!("db"), &json!(4)));
    assert_eq!(again["spec"]["template"], theirs["spec"]["template"]);
    stateful_sets.wait_for(name(&theirs), |adopter| adopter["status"]["updatedReplicas"] == 4);
    shop.sets.wait_for("web", |set| set["status"]["updatedWorkloads"] == 1);
    assert_eq!((uids("pods"), uids("persistentvolumeclaims")), (pods, claims.clone()));

    stateful_sets.try_delete_with(name(&theirs), json!({"propagationPolicy": "Foreground"})).unwrap();
    made_anew(&again);
    assert_eq!((stateful_sets.list().len(), uids("persistentvolumeclaims")), (1, claims));
}
