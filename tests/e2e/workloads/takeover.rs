//! Workloads that another manager made keep their pods.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, condition, eventually, eventually_eq, name, needed, text};

use super::{POOL_LABEL, REVISION_LABEL, Shop, daemon, image_of, overrider, template, workload};

#[test]
fn a_foreign_revision_is_adopted_untouched_on_the_oldest_kubernetes() {
    let cluster = Cluster::private().version("1.18.8").start();
    let mut manager = cluster.manager().controllers("nodepool,yurtappset").start();
    let (shop, pool) = (Shop::new(&cluster), cluster.pool("a"));
    let set = shop.sets.create(Shop::set(&json!({"workload": workload("web:1")})));
    let revisions = shop.api("apps/v1", "controllerrevisions");
    let ours = shop.sets.wait_for("web", |set| set["status"].is_object())["status"]["currentRevision"].clone();
    shop.sets.patch("web", json!({"spec": {"pools": [pool]}}));
    let made = eventually("a Deployment", || shop.deployments(), |all| all.len() == 1).remove(&pool).unwrap();
    manager.stop();

    // Put in their place what upstream would have made.
    let deployments = shop.api("apps/v1", "deployments");
    deployments.delete(name(&made));
    revisions.delete(text(&ours));
    let labels = json!({"apps.openyurt.io/ref-yurtappset": "web", POOL_LABEL: pool, REVISION_LABEL: "web-694bbcc68"});
    let metadata =
        |name: &str| json!({"name": name, "labels": labels, "ownerReferences": made["metadata"]["ownerReferences"]});
    let mut recorded = set["spec"]["workload"].clone();
    recorded["$patch"] = json!("replace");
    recorded["workloadTemplate"]["deploymentTemplate"]["metadata"]["creationTimestamp"] = Value::Null;
    let data = json!({"spec": {"workload": recorded}});
    revisions.create(
        json!({"kind": "ControllerRevision", "metadata": metadata("web-694bbcc68"), "revision": 1, "data": data}),
    );
    let theirs = deployments
        .create(json!({"kind": "Deployment", "metadata": metadata("web-x7k2p"), "spec": template("web:1")["spec"]}));

    manager.restart();
    shop.sets.wait_for("web", |set| set["status"]["currentRevision"] == "web-694bbcc68");
    manager.wait_idle();
    assert_eq!((revisions.names(), deployments.list().len()), (vec!["web-694bbcc68".to_owned()], 1));
    assert_eq!(deployments.get("web-x7k2p"), theirs);

    let audit = cluster.audit();
    manager.restart();
    manager.wait_idle();
    assert_eq!(audit.writes(), []);

    shop.edit_workload(&json!({"workloadTemplate": {"deploymentTemplate": {"spec": {"minReadySeconds": 5}}}}));
    let updated = deployments.wait_for("web-x7k2p", |deployment| deployment["spec"]["minReadySeconds"] == 5);
    assert_eq!((&updated["spec"]["template"], shop.generations()), (&theirs["spec"]["template"], vec![json!(2)]));
}

#[test]
fn a_set_stored_in_v1alpha1_keeps_its_topology_and_comes_to_rest() {
    let cluster = Cluster::private().start();
    let store_the_old_version = |manifests: &mut Vec<Value>| {
        let ours = manifests.iter_mut().filter(|manifest| manifest["spec"]["names"]["kind"] == "YurtAppSet");
        for version in ours.flat_map(|definition| definition["spec"]["versions"].as_array_mut().unwrap()) {
            version["storage"] = json!(version["name"] == "v1alpha1");
        }
    };
    let mut manager =
        cluster.manager().controllers("nodepool,yurtappset").edit_manifests(store_the_old_version).start();
    let (shop, pool) = (Shop::new(&cluster), cluster.pool("a"));
    let term = json!({"matchExpressions": [{"key": "apps.openyurt.io/nodepool", "operator": "In", "values": [pool]}]});
    let mut entry = json!({"name": pool, "nodeSelectorTerm": term, "replicas": 2, "tolerations": [{"key": "noisy"}]});
    let mut spec = workload("web:1");
    (spec["selector"], spec["topology"]) = (json!({"matchLabels": {"app": "web"}}), json!({"pools": [entry]}));
    let old = shop.old_api("yurtappsets");
    old.create(Shop::set(&spec));
    shop.sets.wait_for("web", |set| condition(set, "AppDispatched")["status"] == "True");
    assert_eq!(shop.deployments()[&pool]["spec"]["template"]["spec"]["tolerations"], entry["tolerations"]);

    shop.edit_workload(&json!({"workloadTweaks": [{"pools": [pool], "tweaks": {"replicas": 3}}]}));
    let status = shop.sets.wait_for("web", |set| condition(set, "AppUpdated")["status"] == "True")["status"].take();
    assert_eq!((&status["totalWorkloads"], &status["observedGeneration"]), (&json!(1), &json!(2)));
    entry["replicas"] = json!(3);
    assert_eq!(old.get("web")["spec"]["topology"]["pools"], json!([entry]));
    let definitions = cluster.api("apiextensions.k8s.io/v1", "customresourcedefinitions");
    assert_eq!(definitions.get("yurtappsets.apps.openyurt.io")["status"]["storedVersions"], json!(["v1alpha1"]));

    manager.wait_idle();
    let audit = cluster.audit();
    manager.restart();
    manager.wait_idle();
    assert_eq!(audit.writes(), []);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_V1_6, YURT_UPSTREAM_V1_6_SOURCE"]
fn a_daemon_and_its_overrider_are_taken_over_from_upstream_without_a_restart() {
    const CONTROLLERS: &str = "nodepool,yurtappdaemon,yurtappoverrider";
    let cluster = Cluster::private().start();
    let upstream = cluster.manager().upstream_from(&needed("YURT_UPSTREAM_V1_6"), &needed("YURT_UPSTREAM_V1_6_SOURCE"));
    let upstream = upstream.controllers(CONTROLLERS).start();
    let shop = Shop::new(&cluster);
    let (daemons, overriders) = (shop.old_api("yurtappdaemons"), shop.old_api("yurtappoverriders"));
    for name in ["a", "b"] {
        let spec = json!({"taints": [{"key": name, "effect": "NoSchedule"}]});
        let pool = json!({"kind": "NodePool", "metadata": {"name": name, "labels": {"chosen": "yes"}}, "spec": spec});
        let pools = cluster.api("apps.openyurt.io/v1beta1", "nodepools");
        eventually("the pool to be admitted", || pools.try_create(pool.clone()), Result::is_ok).unwrap();
    }
    let local = |image: &str| {
        overrider(&json!([{"pools": ["a"], "items": [{"image": {"containerName": "web", "imageClaim": image}}]}]))
    };
    let images = || shop.deployments().values().map(image_of).collect::<Vec<_>>().join(" ");
    overriders.create(local("agent:local"));
    daemons.create(daemon("chosen", "agent:1"));
    eventually_eq("the first revision", images, "agent:local agent:1");
    daemons.patch("agent", daemon("chosen", "agent:2"));
    eventually_eq("the second revision", images, "agent:local agent:2");
    daemons.wait_for("agent", |daemon| daemon["status"]["observedGeneration"] == 2);
    upstream.stop();
    let (generations, revisions) = (shop.generations(), shop.api("apps/v1", "controllerrevisions").names());

    let ours = cluster.manager().controllers(CONTROLLERS).start();
    daemons.wait_for("agent", |daemon| condition(daemon, "Managed")["status"] == "True");
    let reapplied = daemons.patch("agent", daemon("chosen", "agent:2"));
    ours.wait_idle();
    assert_eq!((shop.generations(), shop.api("apps/v1", "controllerrevisions").names()), (generations, revisions));
    assert_eq!(daemons.get("agent")["status"]["observedGeneration"], reapplied["metadata"]["generation"]);

    let untouched = shop.deployments()["b"]["spec"].clone();
    overriders.patch("local", local("agent:newer"));
    eventually_eq("the new override", images, "agent:newer agent:2");
    assert_eq!(shop.deployments()["b"]["spec"], untouched);
}
