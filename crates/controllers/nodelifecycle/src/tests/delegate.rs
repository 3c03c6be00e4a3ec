use super::*;

const CLOSED: [&str; 1] = ["unschedulable:NoSchedule"];

/// The site renews the Lease of `cut` this many times, ten seconds apart.
fn delegate(cluster: &mut LifecycleCluster, renewals: usize) -> Vec<AppliedWrite> {
    cluster.silence(&["cut"]);
    let mut applied = Vec::new();
    for _ in 0..renewals {
        applied.append(&mut cluster.run(10));
        cluster.renew("cut", &json!({"openyurt.io/delegate-heartbeat": "true"}));
    }
    applied.append(&mut cluster.run(0));
    applied
}

#[test]
fn the_fourth_delegated_renewal_closes_the_node_and_its_own_renewal_opens_it() {
    let mut cluster = LifecycleCluster::new(&[], &["cut", "live"]);
    assert!(delegate(&mut cluster, 3).is_empty());
    cluster.patch(LEASE, "kube-node-lease/cut", &json!({"metadata": {"labels": {"not": "a-renewal"}}})).unwrap();
    assert!(cluster.run(0).is_empty());
    delegate(&mut cluster, 1);
    let taint = json!({"key": "node.openyurt.io/unschedulable", "value": "true", "effect": "NoSchedule"});
    assert_eq!(cluster.node("cut")["spec"]["taints"], json!([taint]));

    cluster.restart();
    assert!(delegate(&mut cluster, 300).is_empty());
    cluster.renew("cut", &json!({}));
    cluster.run(0);
    assert_eq!(cluster.taints("cut"), NO_TAINTS);
    assert!(delegate(&mut cluster, 3).is_empty());
}

#[test]
fn a_lost_node_is_ready_for_as_long_as_its_site_renews_its_lease() {
    let mut cluster = LifecycleCluster::new(&[], &["cut", "live"]);
    cluster.silence(&["cut"]);
    cluster.run(60);
    delegate(&mut cluster, 4);
    assert_eq!(condition(cluster.node("cut"), "Ready")["reason"], "NodeDelegateLease");
    assert_eq!(cluster.ready("cut"), "True");
    assert_eq!(cluster.taints("cut"), CLOSED);

    cluster.run(60);
    assert_eq!(cluster.ready("cut"), "Unknown");
    delegate(&mut cluster, 1);
    assert_eq!(cluster.ready("cut"), "True");
}

#[test]
fn a_node_without_a_ready_condition_is_only_closed() {
    let mut cluster = LifecycleCluster::new(&[], &[]);
    cluster.put(NODE, json!({"metadata": {"name": "cut"}}));
    assert_eq!(delegate(&mut cluster, 5).len(), 1);
    assert_eq!(cluster.taints("cut"), CLOSED);
}

#[test]
fn a_leftover_taint_is_cleared() {
    let mut cluster = LifecycleCluster::new(&[], &["n"]);
    cluster
        .edit("n", &json!({"spec": {"taints": [{"key": "node.openyurt.io/unschedulable", "effect": "NoSchedule"}]}}));
    cluster.restart();
    cluster.run(0);
    assert_eq!(cluster.taints("n"), NO_TAINTS);
}
