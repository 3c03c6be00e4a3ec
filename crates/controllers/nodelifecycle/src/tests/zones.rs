use yurt_runtime::{GaugeSample, client::ApiError};

use super::*;

const FOUR: [&str; 4] = ["a", "b", "c", "d"];

fn with_zones(flags: &[&str], zones: &[(&str, &[&str])]) -> LifecycleCluster {
    let mut cluster = LifecycleCluster::new(flags, &[]);
    for (zone, nodes) in zones {
        nodes.iter().for_each(|node| cluster.join(node, &json!({"topology.kubernetes.io/zone": zone})));
    }
    cluster.run(60);
    cluster
}

/// How many nodes are draining after each of these waits.
fn drained_after<const N: usize>(cluster: &mut LifecycleCluster, waits: [u64; N]) -> [usize; N] {
    waits.map(|seconds| {
        cluster.run(seconds);
        cluster.draining().len()
    })
}

#[test]
fn a_small_zone_that_is_mostly_down_is_not_drained() {
    let mut cluster = LifecycleCluster::new(&[], &FOUR);
    // Cut off at one moment, but their last heartbeats were apart.
    cluster.silence(&["a", "b", "c"]);
    cluster.run(9);
    cluster.renew("c", &json!({}));
    cluster.run(600);
    assert_eq!(cluster.taints("a"), ["unreachable:NoSchedule"]);
    assert_eq!(cluster.told("NodeTainted"), NO_TAINTS);
    assert!(cluster.waits().any(|(_, wait)| wait.contains("3 of 4 nodes unready")));

    cluster.report("b", "True");
    assert_eq!(drained_after(&mut cluster, [0, 10]), [1, 2]);
}

#[test]
fn with_every_node_down_no_evicting_taint_remains_and_all_get_time_to_return() {
    let mut cluster = with_zones(&[], &[("east", &["a", "b"]), ("west", &["c", "d"])]);
    cluster.silence(&["a"]);
    assert_eq!(drained_after(&mut cluster, [60]), [1]);
    cluster.silence(&FOUR);
    assert_eq!(drained_after(&mut cluster, [40, 600]), [0, 0]);
    cluster.report("d", "True");
    assert_eq!(drained_after(&mut cluster, [39, 1]), [0, 2]);
}

#[test]
fn a_zone_that_is_wholly_down_drains_at_the_normal_rate_across_restarts() {
    let mut cluster = with_zones(&[], &[("east", &FOUR), ("west", &["live"])]);
    cluster.silence(&FOUR);
    assert_eq!(drained_after(&mut cluster, [50, 1]), [0, 1]);
    cluster.restart();
    assert_eq!(drained_after(&mut cluster, [9, 1, 9, 1, 10]), [1, 2, 2, 3, 4]);
}

#[test]
fn a_large_zone_that_is_mostly_down_drains_at_the_secondary_rate() {
    let mut cluster = LifecycleCluster::new(&["--large-cluster-size-threshold=3"], &FOUR);
    cluster.silence(&["a", "b", "c"]);
    assert_eq!(drained_after(&mut cluster, [51, 99, 1]), [1, 1, 2]);
}

#[test]
fn no_rate_is_exceeded() {
    for (rate, expected) in
        [("2.5", [2, 4, 4, 4]), ("0.4", [1, 1, 1, 2]), ("0", [0; 4]), ("1e300", [4; 4]), ("1e-300", [0; 4])]
    {
        let mut cluster = with_zones(&["--node-eviction-rate", rate], &[("east", &FOUR), ("west", &["live"])]);
        cluster.silence(&FOUR);
        assert_eq!(drained_after(&mut cluster, [51, 1, 1, 1]), expected, "{rate}");
    }
}

#[test]
fn a_node_that_cannot_be_tainted_does_not_hold_up_its_zone() {
    let mut cluster = LifecycleCluster::new(&[], &FOUR);
    cluster.silence(&["a", "b"]);
    cluster.run(50);
    cluster.refuse(|change| (change.subject.key.name() == "a").then(|| ApiError::new(400, "a webhook objects")));
    cluster.run(1);
    assert_eq!(cluster.draining(), ["b"]);
}

#[test]
fn zones_follow_the_older_labels_first_and_leave_out_excluded_nodes() {
    let mut cluster = with_zones(&[], &[("east", &["a", "b", "c"])]);
    let older = json!({
        "topology.kubernetes.io/zone": "east",
        "failure-domain.beta.kubernetes.io/zone": "west",
        "topology.kubernetes.io/region": "north",
    });
    cluster.join("older", &older);
    cluster
        .join("excluded", &json!({"topology.kubernetes.io/zone": "east", "node.kubernetes.io/exclude-disruption": ""}));
    cluster.silence(&["a", "excluded"]);
    cluster.run(70);
    for (gauge, east, west) in [("zone_size", 3, 1), ("unhealthy_nodes_in_zone", 1, 0), ("zone_health", 66, 100)] {
        let expected = [GaugeSample::new(&["east"], east), GaugeSample::new(&["north/west"], west)];
        assert_eq!(cluster.measure(&format!("node_collector_{gauge}")), expected);
    }
    assert_eq!(cluster.draining(), ["a", "excluded"]);
}
