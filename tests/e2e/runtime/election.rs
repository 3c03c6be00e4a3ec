use std::time::Duration;

use serde_json::json;
use yurt_testbed::{Audit, Cluster, Request, Resource, Service, Signal, outlast, text, wait_until};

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
    standby.wait_idle_as_standby();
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
    manager.wait_idle();

    manager.signal(Signal::STOP);
    let audit = cluster.audit();
    outlast(Duration::from_secs(6));
    let rival = json!({"spec": {"holderIdentity": "rival", "leaseDurationSeconds": 3600}});
    leases(&cluster).patch("yurt-manager", rival);
    join(&cluster, "second", &pool);
    manager.signal(Signal::CONT);
    assert_eq!(manager.wait_exit(), Some(1));
    assert!(manager.log().contains("another replica has taken the Lease"));

    // Its successor is ready and answers admission, and leaves the work to the holder.
    let successors = cluster.audit();
    manager = manager.setup().spawn();
    manager.wait_ready();
    cluster.pool("admitted");
    // Its first attempt reads the Lease twice.
    let is_attempt = |request: &Request| request.resource == "leases" && request.verb == "get";
    wait_until("a second attempt at the Lease", || {
        successors.requests().iter().filter(|it| is_attempt(it)).count() > 2
    });
    manager.wait_idle_as_standby();
    assert_eq!(audit.writes(), []);
    // A holder that has fallen silent is replaced once its own duration has passed.
    leases(&cluster).patch("yurt-manager", json!({"spec": {"leaseDurationSeconds": 2}}));
    wait_until("the silent holder's replacement", || manager.is_leader());
    wait_for_members(&cluster, &pool, &["first", "second"]);
}

#[test]
fn the_lease_is_renewed_at_the_priority_of_elections_and_under_roles_that_allow_only_patch() {
    let cluster = Cluster::private().start();
    let lease = json!({
        "metadata": {"name": "yurt-manager", "labels": {"a": "b"}, "annotations": {"c": "d"}},
        "spec": {"strategy": "OldestEmulationVersion"},
    });
    let created = leases(&cluster).create(lease);
    let setup = cluster.manager().controllers("nodepool").flags(&["--leader-elect-retry-period=200ms"]);
    let manager = setup.start();
    let count = |audit: &Audit, verb: &str, code| {
        let requests = audit.requests().into_iter();
        requests.filter(|request| request.resource == "leases" && request.verb == verb && request.code == code).count()
    };
    let prioritized = || {
        let series = r#"apiserver_flowcontrol_dispatched_requests_total{flow_schema="system-leader-election""#;
        let metrics = cluster.get_path("/metrics").unwrap().body;
        let line = text(&metrics).lines().find(|line| line.starts_with(series));
        line.map_or(0, |line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap())
    };
    manager.wait_leading();
    let (before, audit) = (prioritized(), cluster.audit());
    wait_until("five renewals", || count(&audit, "update", 200) >= 5);
    assert!(prioritized() >= before + 5);
    let renewed = leases(&cluster).get("yurt-manager");
    for kept in ["/metadata/labels", "/metadata/annotations", "/spec/strategy"] {
        assert_eq!(renewed.pointer(kept), created.pointer(kept), "{kept}");
    }

    // A Lease that is deleted under its holder comes back.
    leases(&cluster).delete("yurt-manager");
    leases(&cluster)
        .wait_for("yurt-manager", |lease| lease["spec"]["holderIdentity"] == renewed["spec"]["holderIdentity"]);
    assert_eq!(count(&audit.since_boot(), "patch", 200), 0);

    cluster.expect_forbidden();
    cluster.api("rbac.authorization.k8s.io/v1", "roles").within("kube-system").update("yurt-manager", |role| {
        let rules = role["rules"].as_array_mut().unwrap().iter_mut();
        for rule in rules.filter(|rule| rule["resources"][0] == "leases") {
            rule["verbs"].as_array_mut().unwrap().retain(|verb| verb != "update");
        }
    });
    wait_until("five renewals by patch", || count(&audit, "patch", 200) >= 5);
    assert!(manager.is_leader() && manager.log().contains("allow update on leases"));
    assert_eq!(manager.stop(), Some(0));
    assert_eq!(leases(&cluster).get("yurt-manager")["spec"]["holderIdentity"], "");
    assert_eq!(count(&audit, "update", 403), 1);
}
