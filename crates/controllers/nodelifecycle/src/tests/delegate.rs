use super::*;

const CLOSED: [&str; 1] = ["unschedulable:NoSchedule"];

/// The site renews the Lease of `cut` this many times, ten seconds apart.
fn delegate(fleet: &mut Fleet, renewals: usize) -> Vec<AppliedWrite> {
    fleet.silence(&["cut"]);
    let mut applied = Vec::new();
    for _ in 0..renewals {
        applied.append(&mut fleet.run(10));
        fleet.renew("cut", &json!({"openyurt.io/delegate-heartbeat": "true"}));
    }
    applied.append(&mut fleet.run(0));
    applied
}

#[test]
fn the_fourth_delegated_renewal_closes_the_node_and_its_own_renewal_opens_it() {
    let mut fleet = Fleet::new(&[], &["cut", "live"]);
    assert!(delegate(&mut fleet, 3).is_empty());
    fleet.patch(LEASE, "kube-node-lease/cut", &json!({"metadata": {"labels": {"not": "a-renewal"}}})).unwrap();
    assert!(fleet.run(0).is_empty());
    delegate(&mut fleet, 1);
    let taint = json!({"key": "node.openyurt.io/unschedulable", "value": "true", "effect": "NoSchedule"});
    assert_eq!(fleet.node("cut")["spec"]["taints"], json!([taint]));

    fleet.restart();
    assert!(delegate(&mut fleet, 300).is_empty());
    fleet.renew("cut", &json!({}));
    fleet.run(0);
    assert_eq!(fleet.taints("cut"), NO_TAINTS);
    assert!(delegate(&mut fleet, 3).is_empty());
}

#[test]
fn a_lost_node_is_ready_for_as_long_as_its_site_renews_its_lease() {
    let mut fleet = Fleet::new(&[], &["cut", "live"]);
    fleet.silence(&["cut"]);
    fleet.run(60);
    delegate(&mut fleet, 4);
    assert_eq!(condition(fleet.node("cut"), "Ready")["reason"], "NodeDelegateLease");
    assert_eq!(fleet.ready("cut"), "True");
    assert_eq!(fleet.taints("cut"), CLOSED);

    fleet.run(60);
    assert_eq!(fleet.ready("cut"), "Unknown");
    delegate(&mut fleet, 1);
    assert_eq!(fleet.ready("cut"), "True");
}

#[test]
fn a_node_without_a_ready_condition_is_only_closed() {
    let mut fleet = Fleet::new(&[], &[]);
    fleet.put(NODE, json!({"metadata": {"name": "cut"}}));
    assert_eq!(delegate(&mut fleet, 5).len(), 1);
    assert_eq!(fleet.taints("cut"), CLOSED);
}

#[test]
fn a_leftover_taint_is_cleared() {
    let mut fleet = Fleet::new(&[], &["n"]);
    fleet.edit("n", &json!({"spec": {"taints": [{"key": "node.openyurt.io/unschedulable", "effect": "NoSchedule"}]}}));
    fleet.restart();
    fleet.run(0);
    assert_eq!(fleet.taints("n"), NO_TAINTS);
}
