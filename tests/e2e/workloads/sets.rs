use serde_json::{Value, json};
use yurt_testbed::{Cluster, condition, eventually, eventually_eq, name, unique};

use super::{REVISION_LABEL, Shop, image_of, sites, template, workload};

#[test]
fn a_set_runs_in_its_pools_and_only_a_new_pod_template_restarts_pods() {
    let cluster = Cluster::shared();
    let (shop, [a, b], chosen) = (Shop::new(&cluster), sites(&cluster, ["a", "b"]), unique("chosen"));
    cluster.pools().patch(&b, json!({"metadata": {"labels": {&chosen: "yes"}}}));
    let selector = json!({"matchLabels": {&chosen: "yes"}});
    let spec =
        json!({"pools": [a], "nodepoolSelector": selector, "workload": workload("web:1"), "revisionHistoryLimit": 3});
    shop.sets.create(Shop::set(&spec));
    assert_eq!(shop.wait_ready()["status"]["readyWorkloads"], 2);
    let replica_sets = shop.api("apps/v1", "replicasets");
    let (first_replica_sets, untouched) =
        (replica_sets.names(), shop.deployments()[&b]["metadata"]["generation"].clone());

    shop.edit_workload(&json!({"workloadTweaks": [{"pools": [a], "tweaks": {"replicas": 2}}]}));
    let scaled = shop.wait_ready()["status"]["currentRevision"].clone();
    assert_eq!(shop.deployments()[&a]["status"]["readyReplicas"], 2);
    let relabelled = eventually(
        "the new label",
        || shop.deployments()[&b].clone(),
        |b| b["metadata"]["labels"][REVISION_LABEL] == scaled,
    );
    assert_eq!(relabelled["metadata"]["generation"], untouched);

    let outside_pods = |change: Value| json!({"workloadTemplate": {"deploymentTemplate": change}});
    shop.edit_workload(&outside_pods(
        json!({"metadata": {"annotations": {"a/b": "c"}}, "spec": {"progressDeadlineSeconds": 77}}),
    ));
    shop.wait_ready();
    let changed = &shop.deployments()[&b];
    assert_eq!(
        (&changed["spec"]["progressDeadlineSeconds"], &changed["metadata"]["annotations"]["a/b"]),
        (&json!(77), &json!("c"))
    );
    shop.edit_workload(&outside_pods(
        json!({"metadata": {"annotations": null}, "spec": {"progressDeadlineSeconds": null}}),
    ));
    assert_eq!(shop.wait_ready()["status"]["currentRevision"], scaled, "a revert reuses its revision");
    assert_eq!(shop.deployments()[&b]["metadata"]["annotations"]["a/b"], Value::Null);
    assert_eq!(replica_sets.names(), first_replica_sets);

    shop.edit_workload(&workload("web:2"));
    shop.wait_ready();
    assert!(shop.deployments().values().all(|deployment| image_of(deployment) == "web:2"));
    eventually_eq("the history", || shop.api("apps/v1", "controllerrevisions").names().len(), 3);

    cluster.pools().patch(&b, json!({"metadata": {"labels": {&chosen: null}}}));
    shop.sets.wait_for("web", |set| condition(set, "AppDeleted")["status"] == "True");
    assert_eq!(shop.deployments().into_keys().collect::<Vec<_>>(), [a]);
    eventually("the Event", || shop.event_reasons(), |reasons| reasons.contains(&"Successful DeleteWorkload".into()));
}

#[test]
fn stateful_sets_run_under_the_longest_name_and_can_be_updated_and_deleted() {
    let cluster = Cluster::shared();
    let (shop, [pool]) = (Shop::new(&cluster), sites(&cluster, [&"p".repeat(50)]));
    let stateful = |image: &str| {
        let mut template = template(image);
        template["spec"]["serviceName"] = json!("web");
        json!({"workloadTemplate": {"statefulSetTemplate": template}})
    };
    shop.sets.create(Shop::set(&json!({"pools": [pool], "workload": stateful("db:1")})));
    shop.wait_ready();
    shop.edit_workload(&stateful("db:2"));
    let pods = cluster.pods(&shop.namespace);
    pods.wait_for_list(|pods| matches!(pods, [pod] if pod["spec"]["containers"][0]["image"] == "db:2"));
    shop.wait_ready();
    let labels = [("namespace", shop.namespace.as_str()), ("state", "updated")];
    eventually_eq("the gauge", || Cluster::shared_manager().metric("yurt_manager_appset_workloads", &labels), 1.0);

    shop.sets.patch("web", json!({"spec": {"pools": []}}));
    shop.api("apps/v1", "statefulsets").wait_for_list(<[Value]>::is_empty);
    shop.sets.wait_for("web", |set| condition(set, "PoolFound")["reason"] == "NoFindPools");
}

#[test]
fn the_api_server_judges_each_rendering_and_the_refusal_names_the_field() {
    let cluster = Cluster::shared();
    let shop = Shop::new(&cluster);
    // A dry run that is too slow admits with a warning, so a busy server is asked again.
    let refusal = |workload: &Value| {
        let set = Shop::set(&json!({"nodepoolSelector": {"matchLabels": {"no": "pool"}}, "workload": workload}));
        let answer = eventually(
            "a verdict",
            || shop.sets.dry_run().try_create(set.clone()),
            |answer| {
                !answer.as_ref().is_ok_and(|reply| reply.warnings.concat().contains("not everything could be checked"))
            },
        );
        answer.err().map(|error| (error.code, error.message))
    };
    let tweaked = |tweaks: Value| {
        let mut workload = workload("web:1");
        workload["workloadTweaks"] = json!([{"pools": ["later"], "tweaks": tweaks}]);
        workload
    };
    let patch =
        |path: &str, value: Value| tweaked(json!({"patches": [{"operation": "add", "path": path, "value": value}]}));
    assert_eq!(refusal(&patch("/metadata/labels/site", json!("{{nodepool-name}}"))), None);
    for (workload, field) in [
        (workload(""), "spec.workload.workloadTemplate.deploymentTemplate.spec.template.spec.containers[0].image"),
        (tweaked(json!({"replicas": -1})), "spec.workload.workloadTweaks[0].tweaks.replicas"),
        (
            patch("/spec/template/spec/restartPolicy", json!("Never")),
            "spec.workload.workloadTweaks[0].tweaks.patches[0]",
        ),
        (patch("/spec/minReadySeconds", json!("soon")), "minReadySeconds"),
        (json!({"workloadTemplate": {}}), "spec.workload.workloadTemplate"),
    ] {
        let (code, message) = refusal(&workload).unwrap_or_else(|| panic!("{workload} is admitted"));
        assert!(code == 422 && message.contains(field), "{code} {message}");
    }
}

#[test]
fn edits_through_the_old_version_lose_nothing() {
    let cluster = Cluster::shared();
    let (shop, [a]) = (Shop::new(&cluster), sites(&cluster, ["a"]));
    let mut tweaked = workload("web:1");
    let patches = json!([{"operation": "add", "path": "/spec/template/spec/hostname", "value": "{{nodepool-name}}"}]);
    tweaked["workloadTweaks"] = json!([{"pools": [a], "tweaks": {"replicas": 1, "patches": patches}}]);
    let selector = json!({"matchLabels": {"no": "pool"}});
    shop.sets.create(Shop::set(&json!({"pools": [a], "nodepoolSelector": selector, "workload": tweaked})));
    let (before, pods) = (shop.wait_ready(), shop.deployments()[&a]["spec"]["template"].clone());

    let old = shop.old_api("yurtappsets");
    old.update("web", |set| set["metadata"]["labels"] = json!({"team": "a"}));
    let after = shop.sets.get("web");
    assert_eq!(
        (&after["spec"], &after["metadata"]["generation"]),
        (&before["spec"], &before["metadata"]["generation"])
    );

    old.update("web", |set| set["spec"]["topology"]["pools"][0]["replicas"] = json!(2));
    let mut expected = before["spec"].clone();
    expected["workload"]["workloadTweaks"][0]["tweaks"]["replicas"] = json!(2);
    assert_eq!(shop.wait_ready()["spec"], expected);
    let spec = &shop.deployments()[&a]["spec"];
    assert_eq!((&spec["replicas"], &spec["template"]), (&json!(2), &pods));
}

#[test]
fn a_set_that_is_deleted_without_its_workloads_and_made_again_adopts_them() {
    let cluster = Cluster::shared();
    let (shop, [a]) = (Shop::new(&cluster), sites(&cluster, ["a"]));
    let set = Shop::set(&json!({"pools": [a], "workload": workload("web:1")}));
    shop.sets.create(set.clone());
    shop.wait_ready();
    let before = shop.deployments()[&a].clone();
    shop.sets.try_delete_with("web", json!({"propagationPolicy": "Orphan"})).unwrap();
    shop.sets.wait_gone("web");

    let again = shop.sets.create(set);
    let adopted = shop.api("apps/v1", "deployments").wait_for(name(&before), |deployment| {
        deployment["metadata"]["ownerReferences"][0]["uid"] == again["metadata"]["uid"]
    });
    assert_eq!(shop.wait_ready()["status"]["totalWorkloads"], 1);
    assert_eq!((&adopted["spec"], &adopted["metadata"]["uid"]), (&before["spec"], &before["metadata"]["uid"]));
}
