//! Clusters without kube-controller-manager, so that every write to a node or pod is the manager's or the kubelet's.

use std::thread::{self, sleep};

use serde_json::json;
use yurt_testbed::{Cluster, Manager, Node, Signal, condition, eventually, outlast, wait_until};

use super::*;

fn start_cluster(flags: &[&str]) -> (Cluster, Manager) {
    Cluster::private().start_with_manager(|manager| {
        manager.controllers("nodelifecycle,delegatelease").flags(&QUICK).flags(&["--taint-eviction=on"]).flags(flags)
    })
}

#[test]
fn no_node_is_blamed_when_the_api_server_or_the_manager_is_away() {
    // With an election the manager would step down, which would prove nothing about this controller.
    let (cluster, manager) = start_cluster(&["--leader-elect=false"]);
    let nodes = ["first", "slow", "dead"].map(|name| start(cluster.node(name)));
    let [first, slow, dead] = &nodes;
    for node in &nodes {
        wait_for_taints(node, &[]);
    }
    manager.wait_idle();
    let audit = cluster.audit();
    let outage = GRACE + Duration::from_secs(3);
    // Kubelets do not all come back in the same instant.
    let return_slowly = |what: &str| {
        first.revive();
        sleep(GRACE / 4);
        [slow, dead].into_iter().for_each(Node::revive);
        manager.wait_idle();
        assert_eq!(audit.writes(), [], "{what}");
    };

    nodes.iter().for_each(Node::silence);
    cluster.stop_api_server();
    outlast(outage);
    // The new grace period runs from when the manager's watches are back. A busy server says that it is ready only
    // many seconds after that, so the kubelets do not wait for it.
    let is_waiting = || manager.metrics().contains(r#"controller_waiting{controller="node-life-cycle-controller""#);
    assert!(is_waiting());
    thread::scope(|scope| {
        scope.spawn(|| cluster.start_api_server());
        wait_until("the manager's watches to be back", || !is_waiting());
        return_slowly("no write after the API server was down");
    });

    // A frozen server closes no connection, so every watch hangs without an error.
    nodes.iter().for_each(Node::silence);
    cluster.with_server("kube-apiserver", |server| server.signal(Signal::STOP));
    outlast(outage + GRACE / 2);
    cluster.with_server("kube-apiserver", |server| server.signal(Signal::CONT));
    return_slowly("no write after the API server was frozen");

    manager.signal(Signal::STOP);
    outlast(outage);
    manager.signal(Signal::CONT);
    manager.wait_idle();
    assert_eq!(audit.writes(), [], "no write after the manager was frozen");

    dead.silence();
    wait_for_taints(dead, &UNREACHABLE);
    manager.wait_idle();
    assert!(audit.writes().iter().all(|write| write.name.starts_with("dead") || write.resource == "events"));
}

#[test]
fn a_failing_fleet_is_marked_drained_and_left_alone_across_a_restart() {
    let (cluster, mut manager) = start_cluster(&["--node-startup-grace-period=2s"]);
    // Ready speaks only of the webhooks, and nodes from before this reconciler's start get no RegisteredNode.
    manager.wait_for_log("node_lifecycle_controller_roll");
    let [live, lost, faulty, cut] = ["live", "lost", "faulty", "cut"].map(|name| start(cluster.node(name)));
    let pods = cluster.pods("default");
    for node in [&live, &lost, &faulty, &cut] {
        wait_for_taints(node, &[]);
    }
    wait_for_event(&cluster, &live.get(), "RegisteredNode");
    cluster.nodes().wait_for("live", |node| node["metadata"]["labels"]["beta.kubernetes.io/arch"] == "amd64");

    let bare = cluster.nodes().create(json!({"kind": "Node", "metadata": {"name": "bare"}}));
    cluster.nodes().wait_for("bare", |node| condition(node, "Ready")["reason"] == "NodeStatusNeverUpdated");
    cluster.nodes().delete("bare");
    wait_for_event(&cluster, &bare, "RemovingNode");

    let pod = start_pod(&pods, &lost);
    lost.silence();
    faulty.set_ready(false);
    wait_for_taints(&faulty, &["not-ready:NoExecute", "not-ready:NoSchedule"]);
    let evicted = pods.wait_for("lost", |pod| is_evicted(pod) && !is_ready(pod));
    assert_eq!(condition(&evicted, "DisruptionTarget")["reason"], "DeletionByTaintManager");
    wait_for_event(&cluster, &pod, "NodeNotReady");
    wait_for_event(&cluster, &pod, "TaintManagerEviction");
    assert!((manager.metric("node_collector_zone_health", &[]) - 50.0).abs() < f64::EPSILON);

    manager.wait_idle();
    let audit = cluster.audit();
    manager.restart();
    manager.wait_idle();
    assert_eq!(audit.writes(), []);

    // Three of four are down: the third is closed but not drained. With all four, none is drained.
    cut.silence();
    faulty.silence();
    wait_for_taints(&faulty, &UNREACHABLE);
    wait_for_taints(&cut, &UNREACHABLE[1..]);
    let versions = cluster.nodes().versions_during("cut", || {
        live.silence();
        for node in [&live, &lost, &faulty, &cut] {
            wait_for_taints(node, &UNREACHABLE[1..]);
        }
        manager.wait_idle();
    });
    for version in &versions {
        assert_eq!(taints(version), UNREACHABLE[1..]);
    }

    delegate_until_ready(&cluster, &cut);
    cut.revive();
    cluster
        .api("coordination.k8s.io/v1", "leases")
        .within("kube-node-lease")
        .patch("cut", json!({"metadata": {"annotations": null}}));
    wait_for_taints(&cut, &[]);
}

/// Renews the Lease of a silent node, as its site would.
fn delegate_until_ready(cluster: &Cluster, node: &Node) {
    let leases = cluster.api("coordination.k8s.io/v1", "leases").within("kube-node-lease");
    let renew = || {
        let metadata = json!({"annotations": {"openyurt.io/delegate-heartbeat": "true"}});
        let now = format!("{:.6}", jiff::Timestamp::now());
        leases.patch(node.name(), json!({"metadata": metadata, "spec": {"renewTime": now}}));
        node.get()
    };
    let closed = eventually("a Ready node that takes no pods", renew, |node| {
        is_ready(node) && taints(node) == ["unschedulable:NoSchedule"]
    });
    assert_eq!(condition(&closed, "Ready")["reason"], "NodeDelegateLease");
}
