use std::time::Duration;

use yurt_testbed::{Cluster, Manager, Node, condition, items, read, repository, text, wait_until};

#[test]
fn a_settled_cluster_and_a_restart_on_it_cost_no_write() {
    let (cluster, mut manager) =
        Cluster::private().controller_manager(&[]).scheduler().start_with_manager(|manager| manager);
    let samples = cluster.apply_yaml(&read(repository("config/samples/fleet.yaml")));
    let mut nodes = Vec::new();
    for pool in cluster.pools().names() {
        let names = [format!("{pool}-1"), format!("{pool}-2")];
        nodes.extend(names.map(|name| cluster.node(&name).pool(&pool).heartbeat(Duration::from_millis(500)).start()));
    }
    for set in samples.iter().filter(|sample| sample["kind"] == "YurtAppSet") {
        let sets = cluster.api_of(set);
        sets.wait_for(yurt_testbed::name(set), |set| condition(set, "AppReady")["status"] == "True");
    }
    // Kubernetes fills the Endpoints and their slices some time after the pods are ready.
    let (pods, in_default) =
        (cluster.pods("default").list().len(), |api, plural| cluster.api(api, plural).within("default"));
    for service in samples.iter().filter(|sample| sample["kind"] == "Service").map(yurt_testbed::name) {
        in_default("v1", "endpoints").wait_for(service, |it| items(&it["subsets"][0]["addresses"]).len() == pods);
        let slices = in_default("discovery.k8s.io/v1", "endpointslices");
        slices.labelled(&format!("kubernetes.io/service-name={service}")).wait_for_list(|slices| {
            let endpoints = slices.iter().flat_map(|slice| items(&slice["endpoints"]));
            endpoints.filter(|endpoint| endpoint["conditions"]["ready"] == true).count() == pods
        });
    }
    // A lasting warning must not be written again either.
    // Only a kubelet's registration gets such a value past the webhook.
    let unreadable = cluster.node("unreadable").annotation("node.openyurt.io/autonomy-duration", "1d").object();
    cluster.as_user("system:node:unreadable", &["system:nodes"]).create(unreadable);
    let events = cluster.api("v1", "events").within("default");
    events.wait_for_list(|all| all.iter().any(|event| event["reason"] == "InvalidAutonomy"));
    let maps = cluster.api("v1", "configmaps").within("kube-system");
    maps.wait_for("edge-tunnel-nodes", |map| text(&map["data"]["tunnel-nodes"]).lines().count() == nodes.len() + 1);
    manager.wait_idle();
    assert!(cluster.audit().since_boot().writes().len() > 10);

    let audit = cluster.audit();
    let assert_heartbeats_cost_nothing = |manager: &Manager| {
        for _ in 0..16 {
            nodes.iter().for_each(Node::heartbeat);
        }
        manager.wait_idle();
        assert_eq!(audit.writes(), []);
    };
    assert_heartbeats_cost_nothing(&manager);
    manager.restart();
    wait_until("the sets to be planned again", || manager.has_planned("yurt-app-set-controller"));
    assert_heartbeats_cost_nothing(&manager);
}
