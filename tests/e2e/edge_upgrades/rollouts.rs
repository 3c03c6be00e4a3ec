//! Five sites of one node each under a RolloutPolicy. The first is the canary.

use yurt_testbed::eventually;

use super::*;

const POLICY: &str = "fleet.yurtmanager.io/rollout-policy";

fn policies(fleet: &EdgeNodes<'_>) -> Resource {
    fleet.cluster.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies").within(&fleet.namespace)
}

fn five_sites<'c>(cluster: &'c Cluster, canary_soak: &str) -> EdgeNodes<'c> {
    let pools = ["lab", "store-a", "store-b", "store-c", "store-d"].map(|pool| cluster.pool(pool));
    let fleet = EdgeNodes::new(cluster, cluster.namespace(), &pools.each_ref().map(String::as_str));
    let waves = json!([{"name": "canary", "pools": [pools[0]], "soak": canary_soak}]);
    let spec = json!({"waves": waves, "onFailure": "Rollback"});
    policies(&fleet).create(json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": spec}));
    fleet
}

fn set_deadline(fleet: &EdgeNodes<'_>, deadline: &str) {
    policies(fleet).patch("careful", json!({"spec": {"progressDeadline": deadline}}));
}

/// The status of the only workload, once it is in `state`.
#[track_caller]
fn wait_for_state(fleet: &EdgeNodes<'_>, state: &str) -> Value {
    let status = || policies(fleet).get("careful")["status"]["workloads"][0].clone();
    eventually(state, status, |status| status["state"] == state)
}

fn take_offline(fleet: &EdgeNodes<'_>, node: &Node) {
    node.set_ready(false);
    node.silence();
    fleet.cluster.nodes().wait_for(node.name(), |node| !items(&node["spec"]["taints"]).is_empty());
}

#[test]
fn a_daemon_set_stops_at_the_canary_passes_an_offline_site_and_stops_when_nodes_go_silent() {
    let cluster = Cluster::shared();
    let fleet = five_sites(&cluster, "0s");
    let annotations =
        json!({STRATEGY: "AdvancedRollingUpdate", "apps.openyurt.io/max-unavailable": "2", POLICY: "careful"});
    fleet.daemon_set("agent", &annotations);
    wait_for_state(&fleet, "Complete");

    // The deadline is short only while a failure is awaited, so that a slow machine cannot cause one.
    fleet.daemon_sets().patch("agent", with_image("agent:broken"));
    let stopped = ["agent:broken", "agent:1", "agent:1", "agent:1", "agent:1"];
    fleet.wait_for_images("agent", &stopped);
    set_deadline(&fleet, "1s");
    assert!(text(&wait_for_state(&fleet, "Halted")["message"]).contains("Rollback acts as Halt"));
    assert_eq!(fleet.images("agent"), stopped);

    set_deadline(&fleet, "10m");
    take_offline(&fleet, &fleet.nodes[2]);
    fleet.daemon_sets().patch("agent", with_image("agent:2"));
    fleet.wait_for_images("agent", &["agent:2", "agent:2", "agent:1", "agent:2", "agent:2"]);
    assert_eq!(wait_for_state(&fleet, "Complete")["offline"], 1);
    fleet.nodes[2].revive();
    fleet.nodes[2].set_ready(true);
    fleet.wait_for_images("agent", &["agent:2"; 5]);

    // The stores go on looking Ready until they are touched, and never come back from that.
    fleet.nodes[1..].iter().for_each(Node::silence);
    fleet.daemon_sets().patch("agent", with_image("agent:3"));
    let touched = ["agent:3", "agent:2", "agent:2"];
    fleet.wait_for_images("agent", &touched);
    for node in &fleet.nodes[1..3] {
        let lost = json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}});
        cluster.nodes().subresource("status").try_strategic_patch(node.name(), lost).unwrap();
        cluster.nodes().wait_for(node.name(), |node| !items(&node["spec"]["taints"]).is_empty());
    }
    set_deadline(&fleet, "1s");
    assert!(text(&wait_for_state(&fleet, "Halted")["message"]).contains("went silent"));
    assert_eq!(fleet.images("agent"), touched);
}

#[test]
fn a_static_set_stops_at_the_canary_and_publishes_a_revision_only_after_the_last_wave() {
    let cluster = Cluster::shared();
    let fleet = five_sites(&cluster, "1s");
    fleet.static_set(&json!({"name": "hub", "annotations": {POLICY: "careful"}}), &json!({"maxUnavailable": "100%"}));
    let published = || image_in(&fleet.manifest("yurt-static-set-hub")).to_owned();

    fleet.static_sets().patch("hub", with_image("hub:broken"));
    fleet.work(&fleet.wait_for_workers(&[0])[0]);
    assert!(text(&wait_for_state(&fleet, "RolledBack")["message"]).contains(fleet.nodes[0].name()));
    assert_eq!((fleet.workers().len(), published().as_str()), (0, "hub:1"));

    take_offline(&fleet, &fleet.nodes[2]);
    fleet.static_sets().patch("hub", with_image("hub:2"));
    for wave in [&[0][..], &[1, 3, 4]] {
        let workers = fleet.wait_for_workers(wave);
        assert_eq!(published(), "hub:1");
        for worker in &workers {
            fleet.work(worker);
        }
    }
    yurt_testbed::eventually_eq("the published image", published, "hub:2");
    fleet.nodes[2].revive();
    fleet.nodes[2].set_ready(true);
    fleet.work(&fleet.wait_for_workers(&[2])[0]);
    fleet.wait_for_images("hub", &["hub:2"; 5]);
    fleet
        .config_maps()
        .wait_for_list(|maps| maps.iter().filter(|map| name(map).starts_with("yss-revision-")).count() == 2);
}
