use super::*;

#[test]
fn the_grace_period_is_that_of_the_servers_release_unless_a_flag_gives_it() {
    for (minor, flags, seconds) in
        [(18, &[][..], 40), (31, &[], 40), (32, &[], 50), (35, &[], 50), (35, &["--node-monitor-grace-period=40s"], 40)]
    {
        let mut cluster = LifecycleCluster::new(flags, &["live", "plain"]);
        cluster.set_server_minor_version(minor);
        cluster.silence(&["plain"]);
        cluster.run(seconds - 1);
        assert_eq!(cluster.ready("plain"), "True", "1.{minor}");
        cluster.run(1);
        assert_eq!(cluster.ready("plain"), "Unknown", "1.{minor}");
    }
}

#[test]
fn a_silent_node_is_lost_when_its_grace_period_ends() {
    let mut cluster = LifecycleCluster::new(&[], &["live", "plain"]);
    cluster.start_pod("web", "plain", Some(300));
    cluster.start_pod("other", "live", Some(300));
    cluster.silence(&["plain"]);
    assert!(cluster.run(39).is_empty());

    cluster.run(1);
    for (name, reason) in [
        ("Ready", "NodeStatusUnknown"),
        ("MemoryPressure", "NodeStatusUnknown"),
        ("DiskPressure", "NodeStatusUnknown"),
        ("PIDPressure", "NodeStatusNeverUpdated"),
    ] {
        let condition = condition(cluster.node("plain"), name);
        assert_eq!((text(&condition["status"]), text(&condition["reason"])), ("Unknown", reason));
        assert_eq!(condition["lastTransitionTime"], json!(cluster.now()));
    }
    assert_eq!(cluster.taints("plain"), ["unreachable:NoSchedule"]);
    assert_eq!((cluster.pod_is_ready("web"), cluster.pod_is_ready("other")), (false, true));
    assert_eq!(cluster.told("NodeNotReady"), ["plain", "web"]);

    cluster.run(11);
    assert_eq!(cluster.taints("plain"), UNREACHABLE);
    assert_eq!((cluster.ready("live"), cluster.taints("live").len()), ("True", 0));
    assert!(cluster.run(600).is_empty());
}

#[test]
fn a_node_that_never_reports_gets_the_startup_grace_period() {
    let mut cluster = LifecycleCluster::new(&[], &["live"]);
    let admitted = json!([{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]);
    cluster.put(NODE, json!({"metadata": {"name": "new"}, "spec": {"taints": admitted}, "status": {}}));
    assert!(cluster.run(59).is_empty());
    cluster.run(1);
    let (node, ready) = (cluster.node("new"), condition(cluster.node("new"), "Ready"));
    assert_eq!(ready["message"], "Kubelet never posted node status.");
    assert_eq!(ready["lastHeartbeatTime"], node["metadata"]["creationTimestamp"]);
    assert_eq!(cluster.taints("new"), ["unreachable:NoSchedule"]);
}

#[test]
fn status_reports_keep_a_node_without_a_lease_alive() {
    let mut cluster = LifecycleCluster::new(&[], &["old"]);
    cluster.silence(&["old"]);
    cluster.delete(LEASE, "kube-node-lease/old");
    for _ in 0..5 {
        let ready = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": cluster.now()});
        cluster.edit("old", &json!({"status": {"conditions": [ready]}}));
        assert!(cluster.run(30).is_empty());
    }
    cluster.run(10);
    assert_eq!(cluster.ready("old"), "Unknown");
}

#[test]
fn a_node_whose_lease_is_deleted_has_time_to_make_another() {
    let mut cluster = LifecycleCluster::new(&[], &["n"]);
    cluster.silence(&["n"]);
    cluster.delete(LEASE, "kube-node-lease/n");
    assert!(cluster.run(39).is_empty());
    cluster.run(1);
    assert_eq!(cluster.ready("n"), "Unknown");
}

#[test]
fn a_nodes_own_clock_does_not_matter() {
    let mut cluster = LifecycleCluster::new(&[], &["adrift"]);
    cluster.silence(&["adrift"]);
    for year in [2001, 1999, 1970, 2099] {
        let renewal = json!({"spec": {"renewTime": format!("{year}-01-01T00:00:00.000000Z")}});
        cluster.patch(LEASE, "kube-node-lease/adrift", &renewal).unwrap();
        assert!(cluster.run(30).is_empty());
    }
    cluster.run(10);
    assert_eq!(cluster.ready("adrift"), "Unknown");
}

#[test]
fn no_node_is_blamed_for_the_time_that_the_api_server_was_away() {
    let mut cluster = LifecycleCluster::new(&[], &["dead", "slow"]);
    cluster.silence(&["dead", "slow"]);
    cluster.set_connected(false);
    assert!(cluster.run(600).is_empty());
    assert_eq!(cluster.waits().count(), 2);

    cluster.set_connected(true);
    assert!(cluster.run(39).is_empty());
    cluster.report("slow", "True");
    cluster.run(1);
    assert_eq!([cluster.ready("dead"), cluster.ready("slow")], ["Unknown", "True"]);
}

#[test]
fn no_node_is_blamed_for_a_watch_that_hangs() {
    let mut cluster = LifecycleCluster::new(&[], &["live"]);
    cluster.hang_watches(true);
    assert!(cluster.run(90).is_empty());
    assert_eq!(cluster.waits().map(|(_, wait)| wait).collect::<Vec<_>>(), ["the watch of Leases is behind"]);
    cluster.hang_watches(false);
    cluster.silence(&["live"]);
    cluster.run(40);
    assert_eq!(cluster.ready("live"), "Unknown");
}

#[test]
fn nodes_that_join_and_leave_are_announced_once_and_not_on_a_restart() {
    let mut cluster = LifecycleCluster::new(&[], &["first"]);
    cluster.restart();
    cluster.run(5);
    cluster.join("second", &json!({}));
    cluster.run(5);
    let uid = cluster.node("second")["metadata"]["uid"].clone();
    cluster.delete(NODE, "second");
    cluster.run(120);
    assert_eq!(
        (cluster.told("RegisteredNode"), cluster.told("RemovingNode")),
        (vec!["first", "second"], vec!["second"])
    );
    assert_eq!(json!(cluster.events().last().unwrap().subject.uid), uid);
}

#[test]
fn a_flag_that_cannot_work_is_refused_by_name() {
    for (flag, value) in [
        ("--node-monitor-grace-period", "0s"),
        ("--node-startup-grace-period", "1d"),
        ("--node-eviction-rate", "-1"),
        ("--unhealthy-zone-threshold", "NaN"),
        ("--taint-eviction", "maybe"),
    ] {
        let error = Simulator::with_flags(crate::CONTROLLERS, &[flag, value]).err().unwrap();
        assert!(format!("{error:#}").contains(flag), "{error:#}");
    }
    assert!(Simulator::with_flags(crate::CONTROLLERS, &["--taint-eviction=Off", "--node-eviction-rate= 1e3 "]).is_ok());
}
