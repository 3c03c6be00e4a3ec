use yurt_kubernetes::cached::pod::{IMAGE_READY, NEED_UPGRADE};
use yurt_node_upgrade::testing::condition;

use super::*;

/// Settled, with the pods of n0 and n1 on `v1` and the template on `v2`.
pub(super) fn outdated() -> Simulator {
    let mut cluster = unseen(&["n0", "n1"], "v1", &json!({UPDATE_STRATEGY: "ota"}));
    cluster.settle().unwrap();
    Agent::edit(&mut cluster, "v2");
    assert_eq!(deletions(&mut cluster), [""; 0]);
    cluster
}

fn offer(cluster: &Simulator, node: &str) -> String {
    let offer = condition(pod(cluster, node), NEED_UPGRADE);
    format!("{} {}", json::text(&offer["status"]), json::text(&offer["message"]))
}

/// As upstream leaves it: outdated, and offered `message`.
fn left_by_upstream(status: &str, message: &str) -> Simulator {
    let mut cluster = unseen(&["n0"], "v1", &json!({UPDATE_STRATEGY: "OTA"}));
    Agent::edit(&mut cluster, "v2");
    cluster.set_condition(POD, &pod_key("n0"), json!({"type": NEED_UPGRADE, "status": status, "message": message}));
    cluster
}

#[test]
fn outdated_pods_are_marked_and_a_replaced_one_is_not() {
    let mut cluster = outdated();
    cluster.delete(POD, &pod_key("n0"));
    run_on(&mut cluster);
    assert_eq!(offer(&cluster, "n0"), "False controllerrevision: v2");
    assert_eq!(offer(&cluster, "n1"), "True controllerrevision: v2");
    assert!(is_ready(pod(&cluster, "n1")));
    cluster.assert_at_rest();
}

#[test]
fn the_time_of_an_offer_moves_only_with_its_status() {
    let mut cluster = outdated();
    let time = |cluster: &Simulator| condition(pod(cluster, "n0"), NEED_UPGRADE)["lastTransitionTime"].clone();
    let first = time(&cluster);
    for (image, expected, moved) in
        [("v3", "True controllerrevision: v3", false), ("v1", "False controllerrevision: v1", true)]
    {
        cluster.advance(std::time::Duration::from_mins(1)).unwrap();
        Agent::edit(&mut cluster, image);
        cluster.settle().unwrap();
        assert_eq!((offer(&cluster, "n0").as_str(), time(&cluster) != first), (expected, moved));
    }
}

#[test]
fn a_foreign_version_and_its_preheat_last_until_the_template_changes() {
    let message = "controllerrevision: 694bbcc68";
    let mut cluster = left_by_upstream("True", message);
    cluster.set_condition(POD, &pod_key("n0"), json!({"type": IMAGE_READY, "status": "True", "message": message}));
    assert_eq!(described(&cluster.settle().unwrap()), ["patch DaemonSet edge/agent"]);
    cluster.assert_at_rest();

    Agent::edit(&mut cluster, "v3");
    cluster.restart();
    cluster.settle().unwrap();
    assert_eq!(offer(&cluster, "n0"), "True controllerrevision: v3");
}

#[test]
fn an_offer_that_is_empty_or_for_an_earlier_template_is_replaced() {
    for (status, message) in
        [("True", ""), ("False", "controllerrevision: 694bbcc68"), ("True", "controllerrevision: v1")]
    {
        let mut cluster = left_by_upstream(status, message);
        cluster.settle().unwrap();
        assert_eq!(offer(&cluster, "n0"), "True controllerrevision: v2");
    }
}

#[test]
fn leaving_ota_clears_the_conditions() {
    for strategy in [json!(null), json!("AdvancedRollingUpdate")] {
        let mut cluster = outdated();
        cluster.set_condition(POD, &pod_key("n1"), json!({"type": IMAGE_READY, "status": "True"}));
        cluster.annotate(DAEMON_SET, SET, UPDATE_STRATEGY, strategy);
        cluster.settle().unwrap();
        let left: Vec<_> =
            json::items(&pod(&cluster, "n1")["status"]["conditions"]).iter().map(|it| &it["type"]).collect();
        assert_eq!(left, ["Ready"]);
    }
}
