use std::time::Duration;

use serde_json::json;
use yurt_testbed::{Cluster, Resource, Service, Signal, consistently, wait_until};

use super::{join, wait_for_members};

fn leases(cluster: &Cluster) -> Resource {
    cluster.api("coordination.k8s.io/v1", "leases").within("kube-system")
}

#[test]
fn a_warm_standby_takes_a_released_lease_without_waiting_for_any_timer() {
    let (cluster, service) = (Cluster::private().start(), Service::start());
    // Far longer than the test's patience.
    let timing =
        ["--leader-elect-lease-duration=2h", "--leader-elect-renew-deadline=1h", "--leader-elect-retry-period=30m"];
    let setup = cluster.manager().controllers("nodepool").behind(&service).flags(&timing);
    let leader = setup.start();
    leader.wait_leading();
    let standby = setup.replica().start();
    let pool = cluster.pool("site");
    join(&cluster, "first", &pool);
    wait_for_members(&cluster, &pool, &["first"]);
    let writes = [("controller", "nodepool-controller")];
    assert!(!standby.is_leader() && standby.metric("yurt_manager_writes_total", &writes) < 1.0);

    let began = std::time::Instant::now();
    leader.signal(Signal::TERM);
    standby.wait_leading();
    println!("the standby led {:?} after SIGTERM", began.elapsed());
    assert_eq!(leader.wait_exit(), Some(0));
    let lease = leases(&cluster).get("yurt-manager");
    assert_eq!((&lease["spec"]["leaseTransitions"], &lease["spec"]["leaseDurationSeconds"]), (&json!(1), &json!(7200)));
    join(&cluster, "second", &pool);
    wait_for_members(&cluster, &pool, &["first", "second"]);
}

#[test]
fn a_leader_that_was_frozen_past_its_lease_writes_nothing_and_exits() {
    let timing =
        ["--leader-elect-lease-duration=6s", "--leader-elect-renew-deadline=5s", "--leader-elect-retry-period=500ms"];
    let (cluster, mut manager) = Cluster::private().start_with_manager(|manager| {
        manager.controllers("nodepool").flags(&timing).flags(&["--disable-independent-webhooks=*"])
    });
    let pool = cluster.pool("site");
    join(&cluster, "first", &pool);
    wait_for_members(&cluster, &pool, &["first"]);
    cluster.audit().wait_quiet(Duration::from_secs(1));

    manager.signal(Signal::STOP);
    let audit = cluster.audit();
    std::thread::sleep(Duration::from_secs(6));
    let rival = json!({"spec": {"holderIdentity": "rival", "leaseDurationSeconds": 3600}});
    leases(&cluster).patch("yurt-manager", rival);
    join(&cluster, "second", &pool);
    manager.signal(Signal::CONT);
    assert_eq!(manager.wait_exit(), Some(1));
    assert!(manager.log().contains("another replica has taken the Lease"));

    // Its successor is ready and answers admission, and leaves the work to the holder.
    manager = manager.setup().spawn();
    manager.wait_ready();
    cluster.pool("admitted");
    consistently(Duration::from_secs(2), "no write", || audit.writes(), Vec::is_empty);
    // A holder that has fallen silent is replaced once its own duration has passed.
    leases(&cluster).patch("yurt-manager", json!({"spec": {"leaseDurationSeconds": 2}}));
    wait_until("the silent holder's replacement", || manager.is_leader());
    wait_for_members(&cluster, &pool, &["first", "second"]);
}
