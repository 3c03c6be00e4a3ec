use yurt_kubelet::run;
use yurt_testbed::{Reply, eventually, needed, read, repository};

use super::*;

fn upgraded(set: &Value) -> &Value {
    condition(set, "Upgraded")
}

#[test]
fn workers_go_in_batches_and_a_fixed_template_resumes_after_a_failure() {
    let cluster = Cluster::shared();
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[""; 4]);
    fleet.static_set(&json!({"name": "hub"}), &json!({"maxUnavailable": "2"}));
    fleet.nodes[0].set_ready(false);
    cluster.nodes().wait_for(fleet.nodes[0].name(), |node| !items(&node["spec"]["taints"]).is_empty());

    fleet.static_sets().patch("hub", with_image("hub:broken"));
    // The status names the first failed node. That one fails last, so the manager has then seen both failures.
    fleet.wait_for_workers(&[1, 2]).iter().rev().for_each(|worker| fleet.work(worker));
    fleet.static_sets().wait_for("hub", |set| {
        upgraded(set)["reason"] == "WorkerFailed" && text(&upgraded(set)["message"]).contains(fleet.nodes[1].name())
    });
    let events = cluster.api("v1", "events").within(&fleet.namespace);
    events.wait_for_list(|events| events.iter().any(|event| event["reason"] == "YurtStaticSet Upgrade Failed"));

    fleet.static_sets().patch("hub", with_image("hub:2"));
    for batch in [&[1, 2][..], &[3]] {
        fleet.wait_for_workers(batch).iter().for_each(|worker| fleet.work(worker));
    }
    fleet.static_sets().wait_for("hub", |set| upgraded(set)["reason"] == "NodesOffline");
    fleet.nodes[0].set_ready(true);
    fleet.work(&fleet.wait_for_workers(&[0])[0]);
    let done = fleet.static_sets().wait_for("hub", |set| upgraded(set)["status"] == "True");
    assert_eq!((&done["status"]["upgradedNumber"], &done["status"]["observedGeneration"]), (&json!(4), &json!(3)));
    fleet.pods().wait_for_list(|pods| pods.len() == 4);
}

#[test]
fn ota_marks_static_pods_and_a_deleted_set_leaves_them() {
    let cluster = Cluster::shared();
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[""]);
    fleet.static_set(&json!({"name": "hub"}), &json!({"type": "OTA"}));
    let pod = fleet.pods_of("hub").remove(0);
    for (image, needed) in [("hub:2", "True"), ("hub:1", "False")] {
        fleet.static_sets().patch("hub", with_image(image));
        fleet.pods().wait_for(name(&pod), |pod| condition(pod, "PodNeedUpgrade")["status"] == needed);
    }
    fleet.static_sets().delete("hub");
    fleet.config_maps().wait_gone("yurt-static-set-hub");
    assert_eq!(fleet.pods().names(), [name(&pod)]);
}

#[test]
fn admission_names_the_field_at_fault() {
    let cluster = Cluster::shared();
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[]);
    fleet.static_set(&json!({"name": "hub"}), &json!({}));
    let container = |fields: Value| json!({"template": {"spec": {"containers": [fields]}}});
    // The webhook admits with this warning when the API server is slow to check the template.
    let is_unchecked = |reply: &Reply| reply.warnings.iter().any(|it| it.contains("not everything could be checked"));
    for (spec, field) in [
        (json!({"staticPodManifest": "hub; reboot"}), "spec.staticPodManifest"),
        (json!({"upgradeStrategy": {"maxUnavailable": 0}}), "spec.upgradeStrategy.maxUnavailable"),
        (container(json!({"name": "Not_A_Name", "image": "hub:1"})), "spec.template.spec.containers[0].name"),
        (container(json!({"name": "main", "image": "hub:1", "args": "text"})), "containers.args"),
        (container(json!({"name": "main", "image": "hub:1", "fromTheFuture": true})), "containers[0].fromTheFuture"),
    ] {
        let ask = || fleet.static_sets().dry_run().try_patch("hub", json!({"spec": spec}));
        let refusal = eventually("a full check", ask, |answer| !answer.as_ref().is_ok_and(is_unchecked)).unwrap_err();
        assert!(refusal.code == 422 && refusal.message.contains(field), "{field}: {refusal}");
    }
    // The server knows this field, and nothing of ours does.
    let newer = container(json!({"name": "main", "image": "hub:1", "lifecycle": {"stopSignal": "SIGUSR1"}}));
    fleet.static_sets().patch("hub", json!({"spec": newer}));
    fleet
        .config_maps()
        .wait_for("yurt-static-set-hub", |map| text(&map["data"]["yurthub"]).contains("stopSignal: SIGUSR1"));
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn upstreams_samples_give_the_same_template_each_time_and_one_manifest() {
    let cluster = Cluster::shared();
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[]);
    for set in ["yurt-hub", "yurt-hub-cloud"] {
        let file = needed("YURT_SHARED").join(format!("upstream/openyurt/samples/yurtstaticset-{set}.yaml"));
        let mut sample = documents(&read(file)).remove(0);
        sample["metadata"]["namespace"] = json!(fleet.namespace);
        let (first, second) = (cluster.apply(&sample), cluster.apply(&sample));
        assert_eq!((&first["spec"], &second["metadata"]["generation"]), (&second["spec"], &json!(1)));

        let config_map = format!("yurt-static-set-{set}");
        let (manifest, stored) = (fleet.manifest(&config_map), fleet.config_maps().get(&config_map));
        assert_eq!((stored["data"].as_object().unwrap().len(), hash_in(&manifest)), (1, hash_in(&stored)));
        assert_eq!((name(&manifest), &manifest["spec"]), (set, &first["spec"]["template"]["spec"]));
        assert!(text(&stored["data"]["yurthub"]).lines().any(|line| line.trim().starts_with("- --server-addr=")));
    }
}

#[test]
fn the_manuals_examples_work() {
    let cluster = Cluster::shared();
    let (namespace, manual) = (cluster.namespace(), read(repository("docs/how-to/upgrades.md")));
    let blocks = |language| manual.split("```").filter_map(move |block: &str| block.strip_prefix(language));
    for mut example in blocks("yaml\n").flat_map(documents) {
        example["metadata"]["namespace"] = json!(namespace);
        cluster.apply(&example);
    }
    let kubectl = |line: &str| run(cluster.kubectl().args(["-n", &namespace]).args(line.split(' ').skip(1)));
    let printed: String = blocks("sh\n").flat_map(str::lines).map(kubectl).collect();
    assert!(printed.contains("UPGRADED") && printed.contains("hub condition met"), "{printed}");
}
