use yurt_pre_pull::testing::{pulled, waiting};

use super::*;

const NODES: [&str; 3] = ["a-0", "lab-0", "loose"];

fn pulling() -> Simulator {
    let mut cluster = Agent::install(&NODES, "v1", 3);
    cluster.follow_policy(DAEMON_SET, SET, json!({"waves": [{"name": "canary", "pools": ["lab"]}], "prePull": {}}));
    cluster
}

#[test]
fn a_pod_is_replaced_only_once_its_node_has_the_images() {
    let mut cluster = pulling();
    cluster.set_online("loose", false);
    cluster.patch(yurt_api::kind::NODE, "a-0", &json!({"spec": {"unschedulable": true}})).unwrap();
    Agent::edit(&mut cluster, "v2");
    assert_eq!(deletions(&mut cluster), [""; 0]);
    assert_eq!(cluster.pull_pods().into_keys().collect::<Vec<_>>(), ["a-0", "lab-0"]);
    let owners = cluster.pull_pods()["a-0"]["metadata"]["ownerReferences"].clone();
    assert!(owners[0]["kind"] == "DaemonSet" && owners[0]["controller"] != true && owners[1]["controller"] == true);
    cluster.assert_at_rest();

    cluster.report_pull("a-0", pulled);
    cluster.report_pull("lab-0", pulled);
    run_on(&mut cluster);
    assert_eq!((images(&cluster).join(" ").as_str(), cluster.pull_pods().len()), ("v2 v2 v1", 0));

    cluster.set_online("loose", true);
    assert_eq!(deletions(&mut cluster), [""; 0]);
    cluster.report_pull("loose", pulled);
    assert_eq!(deletions(&mut cluster), ["loose"]);
}

#[test]
fn a_bad_tag_deletes_no_daemon_pod_and_ota_takes_the_pull_pods_away() {
    let mut cluster = pulling();
    Agent::edit(&mut cluster, "typo");
    cluster.settle().unwrap();
    cluster.report_pull("lab-0", |pod| waiting(pod, "ErrImagePull", "not found"));
    run_on(&mut cluster);
    assert_eq!(
        (images(&cluster).join(" ").as_str(), &cluster.rollout_status()["reason"]),
        ("v1 v1 v1", &json!("PullFailed"))
    );
    cluster.annotate(DAEMON_SET, SET, UPDATE_STRATEGY, json!("OTA"));
    cluster.settle().unwrap();
    assert_eq!(cluster.pull_pods().len(), 0);
}

#[test]
fn a_change_that_keeps_the_images_pulls_nothing() {
    let mut cluster = pulling();
    let mut revision = cluster.list(CONTROLLER_REVISION)[0].clone();
    revision["metadata"] = json!({
        "namespace": NAMESPACE,
        "name": "agent-next",
        "labels": {"controller-revision-hash": "next"},
        "ownerReferences": owned_by_set(&cluster),
    });
    revision["data"]["spec"]["template"]["spec"]["hostname"] = json!("till");
    cluster.put(CONTROLLER_REVISION, revision);
    let edit =
        json!({"metadata": {"annotations": {GENERATION: "2"}}, "spec": {"template": {"spec": {"hostname": "till"}}}});
    cluster.patch(DAEMON_SET, SET, &edit).unwrap();
    assert_eq!((deletions(&mut cluster).join(" ").as_str(), cluster.pull_pods().len()), ("lab-0", 0));
}
