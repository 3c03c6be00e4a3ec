use yurt_kubernetes::cached::pod::{IMAGE_READY, NEED_UPGRADE};
use yurt_node_upgrade::testing::simulate;
use yurt_runtime::client::ApiError;

use super::*;

const NODES: [&str; 4] = ["n0", "n1", "n2", "n3"];

#[test]
fn workers_go_to_ready_nodes_one_batch_at_a_time() {
    let mut cluster = Hub::install(&["n0", "n1", "n2", "n3", "n4"], "v1", 2);
    assert_eq!(status(&cluster), "5 5 5 AllUpgraded");
    cluster.set_online("n0", false);
    Hub::edit(&mut cluster, "v2");
    assert_eq!(started(&mut cluster), ["n1", "n2"]);
    finish(&mut cluster, "n1");
    assert_eq!(started(&mut cluster), NONE);
    finish(&mut cluster, "n2");
    assert_eq!(started(&mut cluster), ["n3", "n4"]);
    run_on(&mut cluster);
    assert_eq!((status(&cluster).as_str(), workers(&cluster).len()), ("5 5 4 NodesOffline", 0));
    cluster.assert_at_rest();
    cluster.set_online("n0", true);
    assert_eq!(started(&mut cluster), ["n0"]);
    for expected in ["5 4 5 Upgrading", "5 5 5 AllUpgraded"] {
        Hub::step(&mut cluster, "n0");
        cluster.settle().unwrap();
        assert_eq!(status(&cluster), expected);
    }
}

#[test]
fn a_worker_runs_no_shell_and_tolerates_every_taint() {
    let mut cluster = Hub::install(&["n0"], "v1", 1);
    Hub::edit(&mut cluster, "v2");
    cluster.settle().unwrap();
    let (worker, hash) = (&workers(&cluster)[0], hash_in(cluster.get(CONFIG_MAP, CURRENT).unwrap()));
    let container = &worker["spec"]["containers"][0];
    assert_eq!(name_of(worker), format!("yss-upgrade-worker-hub-n0-{hash}"));
    assert_eq!(
        (image_in(worker).as_str(), &container["command"]),
        ("servant:1", &json!(["/usr/local/bin/node-servant"]))
    );
    let arguments: Vec<_> = json::items(&container["args"]).iter().map(json::text).collect();
    let expected = format!(
        "static-pod-upgrade --name=hub-n0 --namespace=edge --manifest=yurthub --hash={hash} --mode=AdvancedRollingUpdate"
    );
    assert_eq!(arguments, expected.split(' ').collect::<Vec<_>>());
    assert_eq!(worker["spec"]["tolerations"], json!([{"operator": "Exists"}]));
}

#[test]
fn a_second_edit_goes_first_to_the_nodes_that_the_first_disturbed() {
    let mut cluster = Hub::install(&NODES, "v1", 2);
    Hub::edit(&mut cluster, "v2");
    for node in started(&mut cluster) {
        finish(&mut cluster, &node);
    }
    assert_eq!(started(&mut cluster), ["n2", "n3"]);
    Hub::edit(&mut cluster, "v3");
    cluster.restart();
    assert_eq!(started(&mut cluster), ["n2", "n3"]);
    assert_eq!(workers(&cluster).len(), 2);
    cluster.assert_at_rest();
}

#[test]
fn a_quick_revert_undoes_a_swap_that_the_mirror_pod_does_not_show_yet() {
    let mut cluster = Hub::install(&NODES, "v1", 2);
    Hub::edit(&mut cluster, "v2");
    cluster.settle().unwrap();
    let running = key(&name_of(&worker_on(&cluster, "n1").unwrap()));
    cluster.patch(POD, &running, &json!({"status": {"phase": "Running"}})).unwrap();
    Hub::edit(&mut cluster, "v1");
    assert_eq!(started(&mut cluster), ["n1"]);
    assert_eq!(workers(&cluster).len(), 1);
}

#[test]
fn unready_pods_and_nodes_that_went_silent_under_a_worker_use_the_budget() {
    let mut cluster = Hub::install(&NODES, "v1", 2);
    cluster.set_ready("edge/hub-n3", false);
    Hub::edit(&mut cluster, "v2");
    assert_eq!(started(&mut cluster), ["n0", "n3"]);
    cluster.set_online("n0", false);
    finish(&mut cluster, "n3");
    cluster.set_ready("edge/hub-n3", false);
    assert_eq!(started(&mut cluster), NONE);
    assert_eq!(status_message(&cluster), "the budget of 2 is used by n0, n3");
    cluster.set_ready("edge/hub-n3", true);
    assert_eq!(started(&mut cluster), ["n1"]);
}

#[test]
fn a_failed_worker_halts_only_its_own_revision_of_its_own_set() {
    let mut cluster = Hub::install(&NODES[..2], "v1", 1);
    cluster.add_nodes(&["cloud"]);
    join(&mut cluster, set("hub-cloud", "v1", &json!({})), &["cloud"]);
    change(&mut cluster, "edge/hub-cloud", &with_image("v2"));
    Hub::edit(&mut cluster, "broken");
    assert_eq!(started(&mut cluster).len(), 2);
    let other = worker_on(&cluster, "cloud");
    finish(&mut cluster, "n0");
    assert_eq!(started(&mut cluster), NONE);
    assert_eq!(status(&cluster), "2 2 0 WorkerFailed");
    assert!(status_message(&cluster).starts_with("the upgrade failed on node n0: the pod is not running;"));
    assert_eq!(cluster.told("YurtStaticSet Upgrade Failed"), [status_message(&cluster)]);
    cluster.set_ready("edge/hub-n1", false);
    cluster.assert_at_rest();
    assert_eq!(status(&cluster), "2 1 0 WorkerFailed");

    Hub::edit(&mut cluster, "v2");
    assert_eq!(started(&mut cluster), ["n1"]);
    assert_eq!((workers(&cluster).len(), worker_on(&cluster, "cloud")), (2, other));
}

#[test]
fn a_worker_that_is_refused_or_cannot_start_shows_in_the_status() {
    let mut cluster = Hub::install(&NODES[..1], "v1", 1);
    cluster.refuse(|change| {
        matches!(change.action, WriteAction::Create(_)).then(|| ApiError::new(403, "violates PodSecurity"))
    });
    Hub::edit(&mut cluster, "v2");
    cluster.settle_despite_failures().unwrap();
    assert!(status_message(&cluster).ends_with("violates PodSecurity"), "{}", status_message(&cluster));

    cluster.refuse(|_| None);
    assert_eq!(started(&mut cluster), ["n0"]);
    let stuck = json!({"status": {"containerStatuses": [{"state": {"waiting": {"reason": "ErrImagePull"}}}]}});
    cluster.patch(POD, &key(&name_of(&workers(&cluster)[0])), &stuck).unwrap();
    cluster.settle().unwrap();
    assert_eq!(status_message(&cluster), "the worker on node n0 cannot start: ErrImagePull");
}

#[test]
fn only_a_mirror_pod_counts_as_a_static_pod() {
    let mut cluster = Hub::install(&NODES[..2], "v1", 2);
    cluster.annotate(POD, "edge/hub-n0", "kubernetes.io/config.mirror", json!(null));
    Hub::edit(&mut cluster, "v2");
    assert_eq!(started(&mut cluster), ["n1"]);
}

#[test]
fn ota_marks_outdated_pods_until_a_revert_or_another_strategy() {
    let mut cluster = empty(&["n0"]);
    join(&mut cluster, set("hub", "v1", &json!({"type": "ota"})), &["n0"]);
    let offer = |cluster: &Simulator| condition(mirror(cluster, "n0"), NEED_UPGRADE).clone();
    for (image, needed, summary) in [("v2", "True", "1 1 0 AwaitingRequests"), ("v1", "False", "1 1 1 AllUpgraded")] {
        Hub::edit(&mut cluster, image);
        assert_eq!(started(&mut cluster), NONE);
        assert_eq!((&offer(&cluster)["status"], &offer(&cluster)["message"]), (&json!(needed), &Value::Null));
        assert_eq!((status(&cluster).as_str(), image_in(&manifest(&cluster, CURRENT)).as_str()), (summary, image));
        cluster.assert_at_rest();
    }
    change(&mut cluster, SET, &json!({"upgradeStrategy": {"type": "AdvancedRollingUpdate"}}));
    cluster.settle().unwrap();
    assert_eq!(offer(&cluster), Value::Null);
}

#[test]
fn images_that_were_pulled_for_one_template_do_not_count_for_the_next() {
    let mut cluster = empty(&["n0", "n1"]);
    join(&mut cluster, set("hub", "v1", &json!({"type": "OTA"})), &["n0", "n1"]);
    Hub::edit(&mut cluster, "v2");
    cluster.settle().unwrap();
    let pulled = json!({"type": IMAGE_READY, "status": "True", "message": "controllerrevision: "});
    cluster.set_condition(POD, "edge/hub-n0", pulled);
    let answers = |cluster: &mut Simulator| {
        cluster.settle().unwrap();
        ["n0", "n1"].map(|node| condition(mirror(cluster, node), IMAGE_READY)["status"].clone())
    };
    assert_eq!(answers(&mut cluster), [json!("True"), Value::Null]);
    Hub::edit(&mut cluster, "v3");
    assert_eq!(answers(&mut cluster), [json!("False"), Value::Null]);
    cluster.assert_at_rest();
}

#[test]
fn deleting_a_set_removes_its_config_map_and_leaves_its_pods() {
    for (finalizer, is_kept) in [("example.com/hold", false), ("orphan", true)] {
        let mut cluster = Hub::install(&NODES[..1], "v1", 1);
        cluster.patch(KIND, SET, &json!({"metadata": {"finalizers": [finalizer]}})).unwrap();
        cluster.delete(KIND, SET);
        cluster.settle().unwrap();
        assert_eq!((cluster.get(CONFIG_MAP, CURRENT).is_some(), images(&cluster)), (is_kept, vec!["v1".to_owned()]));
    }
}

#[test]
fn random_outages_edits_and_restarts_never_break_the_budget() {
    let moves: usize = (0..12).map(|seed| simulate::<Hub>(seed, false)).sum();
    assert!(moves > 12 * 20, "only {moves} workers were started");
}
