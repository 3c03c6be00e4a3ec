//! Beside the real OpenYurt v1.7.0.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, condition, eventually, items, name, text};

use super::{OPTIONAL, has_image, platform, platforms, set_image, sets, specs};

const CONTROLLERS: &str = "nodepool,yurtappset,platformadmin";

/// Creates a PlatformAdmin with a namespace and a pool of its own, and waits for its Deployments.
fn install(cluster: &Cluster, version: &str, optional: &str, count: usize) -> String {
    let (namespace, pool) = (cluster.namespace(), cluster.pool(version));
    let components: Vec<_> = optional.split(' ').map(|name| json!({"name": name})).collect();
    let spec = json!({"version": version, "platform": "edgex", "nodepools": [pool], "components": components});
    platforms(cluster, &namespace).create(platform("a", &spec));
    cluster.api("apps/v1", "deployments").within(&namespace).wait_for_list(|all| all.len() == count);
    namespace
}

/// Without what Go adds, and with the lists whose order means nothing sorted.
fn meaning(cluster: &Cluster, namespace: &str) -> Vec<Value> {
    let sorted = |list: &Value| {
        let mut all: Vec<String> = items(list).iter().map(ToString::to_string).collect();
        all.sort();
        all
    };
    let of_set = |set: &Value| {
        let mut spec = set["spec"]["workload"]["workloadTemplate"]["deploymentTemplate"]["spec"].clone();
        spec["template"]["metadata"]["creationTimestamp"] = Value::Null;
        if ["a-edgex-redis", "a-edgex-kuiper"].contains(&name(set)) {
            // Ours keep their data.
            spec["strategy"] = Value::Null;
            let pod = &mut spec["template"]["spec"];
            pod["volumes"] = items(&pod["volumes"]).iter().map(|volume| volume["name"].clone()).collect();
            (pod["affinity"], pod["initContainers"], pod["containers"][0]["args"]) = Default::default();
        }
        let pod = &mut spec["template"]["spec"];
        pod["volumes"] = json!(sorted(&pod["volumes"]));
        let container = &mut pod["containers"][0];
        for list in ["env", "volumeMounts", "ports"] {
            container[list] = json!(sorted(&container[list]));
        }
        container["resources"] = Value::Null;
        json!([name(set), spec])
    };
    let of_service = |service: &Value| json!([name(service), service["spec"]["ports"], service["spec"]["selector"]]);
    let services = cluster.api("v1", "services").within(namespace).list();
    sets(cluster, namespace).list().iter().map(of_set).chain(services.iter().map(of_service)).collect()
}

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn what_upstream_installed_is_taken_over_unchanged_and_our_catalogue_gives_the_same() {
    let cluster = Cluster::private().start();
    let upstream = cluster.manager().upstream().controllers(CONTROLLERS).start();
    let pool = json!({"kind": "NodePool", "metadata": {"name": "first"}, "spec": {}});
    eventually("upstream to admit", || cluster.pools().try_create(pool.clone()), Result::is_ok).unwrap();
    let current = ["napa", "minnesota"].map(|version| (version, install(&cluster, version, OPTIONAL, 13)));
    let levski = install(&cluster, "levski", "yurt-iot-dock", 5);
    let deployments = cluster.api("apps/v1", "deployments");
    set_image(&cluster, &levski, "edgex-core-command", "mine:1");
    deployments.wait_for_list(|all| all.iter().any(|deployment| has_image(deployment, "mine:1")));
    upstream.stop();
    // Upstream will never apply this one.
    set_image(&cluster, &levski, "edgex-core-command", "mine:2");

    let everything = || {
        let config_maps = cluster.api("v1", "configmaps").labelled("iot.openyurt.io/generate").list();
        let data: Vec<Value> = config_maps.iter().map(|map| map["data"].clone()).collect();
        (
            data,
            [&deployments, &cluster.api("apps.openyurt.io/v1beta1", "yurtappsets"), &cluster.api("v1", "services")]
                .map(specs),
        )
    };
    let (before, audit) = (everything(), cluster.audit());
    let is_crd = |object: &Value| object["kind"] == "CustomResourceDefinition";
    let ours = cluster.manager().controllers(CONTROLLERS).flags(&["--apply-crds"]);
    let ours = ours.edit_manifests(move |all| all.retain(|object| !is_crd(object))).start();
    cluster
        .api("iot.openyurt.io/v1beta1", "platformadmins")
        .wait_for_list(|all| all.iter().all(|platform| platform["status"]["observedGeneration"].is_number()));
    ours.wait_idle();
    assert!(everything() == before, "{:#?}", audit.writes());
    let diverged =
        |namespace: &str| text(&condition(&platforms(&cluster, namespace).get("a"), "Diverged")["reason"]).to_owned();
    assert_eq!(
        [&current[0].1, &current[1].1, &levski].map(|namespace| diverged(namespace)),
        ["", "", "EntryNotApplied"]
    );

    set_image(&cluster, &levski, "edgex-core-command", "mine:3");
    deployments.wait_for_list(|all| all.iter().any(|deployment| has_image(deployment, "mine:3")));
    for (version, theirs) in current {
        let (theirs, ours) = (meaning(&cluster, &theirs), meaning(&cluster, &install(&cluster, version, OPTIONAL, 13)));
        let differing: Vec<_> = theirs
            .iter()
            .zip(&ours)
            .filter(|(theirs, ours)| theirs != ours)
            .map(|(a, b)| format!("{a}\n{b}"))
            .collect();
        assert!(theirs.len() == ours.len() && differing.is_empty(), "{version}:\n{}", differing.join("\n\n"));
    }
}
