use yurt_pre_pull::testing::{pulled, waiting};

use super::*;

fn pulling() -> Simulator {
    let mut cluster = Hub::install(&["a-0", "lab-0"], "v1", 2);
    cluster.follow_policy(KIND, SET, json!({"waves": [{"name": "canary", "pools": ["lab"]}], "prePull": {}}));
    cluster
}

#[test]
fn a_worker_starts_once_its_node_has_the_images_and_a_pull_pod_is_no_worker() {
    let mut cluster = pulling();
    Hub::edit(&mut cluster, "v2");
    assert_eq!(started(&mut cluster), NONE);
    assert_eq!(cluster.pull_pods()["a-0"]["spec"]["tolerations"], json!([{"operator": "Exists"}]));
    cluster.report_pull("a-0", pulled);
    cluster.report_pull("lab-0", |pod| waiting(pod, "InvalidImageName", ""));
    assert_eq!(started(&mut cluster), NONE);
    assert_eq!(status(&cluster), "2 2 0 RolloutPolicy");
    assert!(status_message(&cluster).contains("node lab-0 cannot pull v2: that is not a valid name"));
    cluster.assert_at_rest();

    cluster.report_pull("lab-0", pulled);
    run_on(&mut cluster);
    assert_eq!((status(&cluster).as_str(), cluster.pull_pods().len()), ("2 2 2 AllUpgraded", 0));
}

#[test]
fn a_change_that_keeps_the_images_pulls_nothing() {
    let mut cluster = pulling();
    change(&mut cluster, SET, &json!({"template": {"spec": {"hostname": "hub"}}}));
    assert_eq!((started(&mut cluster).join(" ").as_str(), cluster.pull_pods().len()), ("lab-0", 0));
}
