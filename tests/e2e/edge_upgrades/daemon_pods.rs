use std::collections::BTreeSet;

use yurt_testbed::eventually;

use super::*;

#[test]
fn the_budget_holds_through_two_quick_edits_and_a_restart_on_the_oldest_kubernetes() {
    let setup = Cluster::private().version("1.18.8").controller_manager(&[]).scheduler();
    let (cluster, mut manager) =
        setup.start_with_manager(|manager| manager.controllers("daemonpodupdater").flags(&["--leader-elect=false"]));
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[""; 11]);
    fleet.daemon_set("agent", &json!({STRATEGY: "AdvancedRollingUpdate", "apps.openyurt.io/max-unavailable": "2"}));
    let (offline, untouched) = (&fleet.nodes[10], fleet.pods_of("agent").remove(10));
    offline.set_ready(false);
    cluster.nodes().wait_for(offline.name(), |node| !items(&node["spec"]["taints"]).is_empty());

    let watch = fleet.pods().watch();
    let mut pods: BTreeMap<_, _> = fleet.pods().list().into_iter().map(|pod| (name(&pod).to_owned(), pod)).collect();
    for image in ["agent:2", "agent:3"] {
        fleet.daemon_sets().patch("agent", with_image(image));
        eventually("the first new pod", || fleet.images("agent"), |images| images.iter().any(|it| it == image));
    }
    manager.kill();
    manager.restart();
    let mut expected = ["agent:3"; 11];
    expected[10] = "agent:1";
    fleet.wait_for_images("agent", &expected);

    let mut fewest = 10;
    for event in watch.drain() {
        let pod = &event["object"];
        pods.insert(name(pod).to_owned(), if event["type"] == "DELETED" { Value::Null } else { pod.clone() });
        let served: BTreeSet<_> = pods.values().filter(|pod| is_ready(pod)).map(node_of).collect();
        fewest = served.iter().filter(|node| **node != offline.name()).count().min(fewest);
    }
    assert_eq!(fewest, 8, "the fewest of ten nodes that had an available pod");
    assert_eq!(fleet.pods().get(name(&untouched))["metadata"]["uid"], untouched["metadata"]["uid"]);

    offline.set_ready(true);
    fleet.wait_for_images("agent", &["agent:3"; 11]);
    let events = cluster.api("v1", "events").within(&fleet.namespace);
    events.wait_for_list(|events| {
        events.iter().any(|it| {
            it["reason"] == "SuccessfulDelete" && it["source"]["component"] == "daemon-pod-updater-controller"
        })
    });
}

#[test]
fn ota_offers_the_upgrade_and_preheats_on_request() {
    let cluster = Cluster::shared();
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[""; 3]);
    fleet.daemon_set("agent", &json!({STRATEGY: "OTA"}));
    let before = fleet.pods_of("agent");
    fleet.daemon_sets().patch("agent", with_image("agent:2"));

    let outcomes = [
        ("Succeeded", "", "PullImageSuccess"),
        ("Failed", "sha256:0123", "PullImageSuccess"),
        ("Failed", "", "PullImageFail"),
    ];
    let mut offered = Value::Null;
    for (pod, (phase, image_id, reason)) in before.iter().map(name).zip(outcomes) {
        let outdated = fleet.pods().wait_for(pod, |pod| condition(pod, "PodNeedUpgrade")["status"] == "True");
        offered = condition(&outdated, "PodNeedUpgrade")["message"].clone();
        fleet.set_condition(pod, &json!({"type": "PodImageReady", "status": "False", "message": offered}));

        let job = format!("image-pre-pull-{pod}-{}", text(&offered).strip_prefix("controllerrevision: ").unwrap());
        let pullers = fleet.pods().labelled(&format!("job-name={job}"));
        let puller = pullers.wait_for_list(|pods| pods.iter().any(is_ready)).remove(0);
        assert_eq!((image_in(&puller), node_of(&puller)), ("agent:2", node_of(&outdated)));
        let mut containers = puller["status"]["containerStatuses"].clone();
        containers[0]["imageID"] = json!(image_id);
        fleet.pods().patch_status(name(&puller), json!({"phase": phase, "containerStatuses": containers}));

        let answered = fleet.pods().wait_for(pod, |pod| condition(pod, "PodImageReady")["reason"].is_string());
        let answer = condition(&answered, "PodImageReady");
        assert_eq!(answer["reason"], reason);
        if reason == "PullImageFail" {
            cluster.api("batch/v1", "jobs").within(&fleet.namespace).wait_gone(&job);
        } else {
            assert_eq!((&answer["status"], &answer["message"]), (&json!("True"), &offered));
        }
    }
    assert_eq!(fleet.images("agent"), ["agent:1"; 3]);

    fleet.pods().delete(name(&before[0]));
    fleet.wait_for_images("agent", &["agent:2", "agent:1", "agent:1"]);
    let replaced = fleet.pods_of("agent").remove(0);
    let replaced = fleet.pods().wait_for(name(&replaced), |pod| condition(pod, "PodNeedUpgrade")["status"] == "False");
    let hash = text(&replaced["metadata"]["labels"]["controller-revision-hash"]);
    assert_eq!(offered, format!("controllerrevision: {hash}"));

    fleet.daemon_sets().patch("agent", json!({"metadata": {"annotations": {STRATEGY: null}}}));
    fleet.pods().wait_for(name(&before[1]), |pod| {
        is_ready(pod) && condition(pod, "PodNeedUpgrade").is_null() && condition(pod, "PodImageReady").is_null()
    });
}
