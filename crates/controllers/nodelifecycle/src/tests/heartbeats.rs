use super::*;

#[test]
fn the_grace_period_is_that_of_the_servers_release_unless_a_flag_gives_it() {
    for (minor, flags, seconds) in
        [(18, &[][..], 40), (31, &[], 40), (32, &[], 50), (35, &[], 50), (35, &["--node-monitor-grace-period=40s"], 40)]
    {
        let mut fleet = Fleet::new(flags, &["live", "plain"]);
        fleet.set_server_minor_version(minor);
        fleet.silence(&["plain"]);
        fleet.run(seconds - 1);
        assert_eq!(fleet.ready("plain"), "True", "1.{minor}");
        fleet.run(1);
        assert_eq!(fleet.ready("plain"), "Unknown", "1.{minor}");
    }
}

#[test]
fn a_silent_node_is_lost_when_its_grace_period_ends() {
    let mut fleet = Fleet::new(&[], &["live", "plain"]);
    fleet.start_pod("web", "plain", Some(300));
    fleet.start_pod("other", "live", Some(300));
    fleet.silence(&["plain"]);
    assert!(fleet.run(39).is_empty());

    fleet.run(1);
    for (name, reason) in [
        ("Ready", "NodeStatusUnknown"),
        ("MemoryPressure", "NodeStatusUnknown"),
        ("DiskPressure", "NodeStatusUnknown"),
        ("PIDPressure", "NodeStatusNeverUpdated"),
    ] {
        let condition = condition(fleet.node("plain"), name);
        assert_eq!((text(&condition["status"]), text(&condition["reason"])), ("Unknown", reason));
        assert_eq!(condition["lastTransitionTime"], json!(fleet.now()));
    }
    assert_eq!(fleet.taints("plain"), ["unreachable:NoSchedule"]);
    assert_eq!((fleet.pod_is_ready("web"), fleet.pod_is_ready("other")), (false, true));
    assert_eq!(fleet.told("NodeNotReady"), ["plain", "web"]);

    fleet.run(11);
    assert_eq!(fleet.taints("plain"), UNREACHABLE);
    assert_eq!((fleet.ready("live"), fleet.taints("live").len()), ("True", 0));
    assert!(fleet.run(600).is_empty());
}

#[test]
fn a_node_that_never_reports_gets_the_startup_grace_period() {
    let mut fleet = Fleet::new(&[], &["live"]);
    let admitted = json!([{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]);
    fleet.put(NODE, json!({"metadata": {"name": "new"}, "spec": {"taints": admitted}, "status": {}}));
    assert!(fleet.run(59).is_empty());
    fleet.run(1);
    let (node, ready) = (fleet.node("new"), condition(fleet.node("new"), "Ready"));
    assert_eq!(ready["message"], "Kubelet never posted node status.");
    assert_eq!(ready["lastHeartbeatTime"], node["metadata"]["creationTimestamp"]);
    assert_eq!(fleet.taints("new"), ["unreachable:NoSchedule"]);
}

#[test]
fn status_reports_keep_a_node_without_a_lease_alive() {
    let mut fleet = Fleet::new(&[], &["old"]);
    fleet.silence(&["old"]);
    fleet.delete(LEASE, "kube-node-lease/old");
    for _ in 0..5 {
        let ready = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": fleet.now()});
        fleet.edit("old", &json!({"status": {"conditions": [ready]}}));
        assert!(fleet.run(30).is_empty());
    }
    fleet.run(10);
    assert_eq!(fleet.ready("old"), "Unknown");
}

#[test]
fn a_node_whose_lease_is_deleted_has_time_to_make_another() {
    let mut fleet = Fleet::new(&[], &["n"]);
    fleet.silence(&["n"]);
    fleet.delete(LEASE, "kube-node-lease/n");
    assert!(fleet.run(39).is_empty());
    fleet.run(1);
    assert_eq!(fleet.ready("n"), "Unknown");
}

#[test]
fn a_nodes_own_clock_does_not_matter() {
    let mut fleet = Fleet::new(&[], &["adrift"]);
    fleet.silence(&["adrift"]);
    for year in [2001, 1999, 1970, 2099] {
        let renewal = json!({"spec": {"renewTime": format!("{year}-01-01T00:00:00.000000Z")}});
        fleet.patch(LEASE, "kube-node-lease/adrift", &renewal).unwrap();
        assert!(fleet.run(30).is_empty());
    }
    fleet.run(10);
    assert_eq!(fleet.ready("adrift"), "Unknown");
}

#[test]
fn no_node_is_blamed_for_the_time_that_the_api_server_was_away() {
    let mut fleet = Fleet::new(&[], &["dead", "slow"]);
    fleet.silence(&["dead", "slow"]);
    fleet.set_connected(false);
    assert!(fleet.run(600).is_empty());
    assert_eq!(fleet.waits().count(), 2);

    fleet.set_connected(true);
    assert!(fleet.run(39).is_empty());
    fleet.report("slow", "True");
    fleet.run(1);
    assert_eq!([fleet.ready("dead"), fleet.ready("slow")], ["Unknown", "True"]);
}

#[test]
fn no_node_is_blamed_for_a_watch_that_hangs() {
    let mut fleet = Fleet::new(&[], &["live"]);
    fleet.hang_watches(true);
    assert!(fleet.run(90).is_empty());
    assert_eq!(fleet.waits().map(|(_, wait)| wait).collect::<Vec<_>>(), ["the watch of Leases is behind"]);
    fleet.hang_watches(false);
    fleet.silence(&["live"]);
    fleet.run(40);
    assert_eq!(fleet.ready("live"), "Unknown");
}

#[test]
fn nodes_that_join_and_leave_are_announced_once_and_not_on_a_restart() {
    let mut fleet = Fleet::new(&[], &["first"]);
    fleet.restart();
    fleet.run(5);
    fleet.join("second", &json!({}));
    fleet.run(5);
    let uid = fleet.node("second")["metadata"]["uid"].clone();
    fleet.delete(NODE, "second");
    fleet.run(120);
    assert_eq!((fleet.told("RegisteredNode"), fleet.told("RemovingNode")), (vec!["first", "second"], vec!["second"]));
    assert_eq!(json!(fleet.events().last().unwrap().subject.uid), uid);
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
