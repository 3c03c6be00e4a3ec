//! What one manager leaves behind serves the other.

use std::time::Duration;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Manager, Request, Service, eventually, outlast, text, wait_until};

use super::fleet;

const SECRET: &str = "yurt-manager-webhook-certs";

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn the_lease_passes_from_upstream_to_this_manager_and_back() {
    let cluster = Cluster::private().start();
    let lease_flag = "--leader-elect-resource-name=cloud-yurt-manager";
    let leases = cluster.api("coordination.k8s.io/v1", "leases").within("kube-system");
    let transitions = || leases.get("cloud-yurt-manager")["spec"]["leaseTransitions"].as_u64().unwrap();
    // Upstream serves no webhook here, so every admission below is this manager's.
    let upstream = cluster.manager().upstream().controllers("nodebucket");
    let upstream = upstream.flags(&[lease_flag, "--disable-independent-webhooks=*"]);
    let leader = upstream.edit_manifests(|all| all.retain(|manifest| manifest["webhooks"].is_null())).start();
    leader.wait_leading();
    let at_first = transitions();

    let ours = cluster.manager().controllers("nodepool,nodebucket").flags(&[lease_flag]).start();
    let audit = cluster.audit();
    let pool = json!({"kind": "NodePool", "metadata": {"name": "site"}, "spec": {}});
    assert_eq!(cluster.pools().create(pool)["spec"]["type"], "Edge");
    let node = cluster.node("member").pool("site").start();
    // Set after the node has joined, so that no admission but only a leader can pass it on.
    cluster.pools().patch("site", json!({"spec": {"labels": {"zone": "a"}}}));
    fleet::buckets(&cluster).wait_for_list(|buckets| buckets.len() == 1);
    // For longer than the Lease lasts unrenewed.
    outlast(Duration::from_secs(17));
    ours.wait_idle_as_standby();
    assert_eq!(audit.writes(), []);
    assert!(!ours.is_leader());

    leader.stop();
    cluster.nodes().wait_for(node.name(), |node| node["metadata"]["labels"]["zone"] == "a");
    assert_eq!(transitions(), at_first + 1);

    let standby = leader.setup().spawn();
    standby.wait_ready();
    let changes = leases.param("fieldSelector", "metadata.name=cloud-yurt-manager").watch();
    assert_eq!(ours.stop(), Some(0));
    standby.wait_leading();
    let is_release = |event: &Value| text(&event["object"]["spec"]["holderIdentity"]).is_empty();
    wait_until("the Lease to have been released", || changes.drain().iter().any(is_release));
    assert_eq!(transitions(), at_first + 2);
}

/// Starts one manager, then the other on the same Secret.
fn second_keeps_the_secret_of_the_first(upstream_is_first: bool) {
    let (cluster, service) = (Cluster::private().start(), Service::start());
    let start = |is_upstream: bool| -> Manager {
        let setup = if is_upstream { cluster.manager().upstream() } else { cluster.manager() };
        let manager = setup.behind(&service).controllers("nodepool").flags(&["--leader-elect=false"]).start();
        let pool = json!({"kind": "NodePool", "metadata": {"generateName": "site-"}, "spec": {}});
        let admitted = eventually("a pool to be admitted", || cluster.pools().try_create(pool.clone()), Result::is_ok);
        assert_eq!(admitted.unwrap().body["spec"]["type"], "Edge");
        manager
    };
    let secret = || cluster.api("v1", "secrets").within("kube-system").get(SECRET);

    start(upstream_is_first).stop();
    assert_eq!(secret()["data"].as_object().unwrap().len(), 6);
    // The second install may label the Secret; the second manager may not write it.
    let (data, audit) = (secret()["data"].take(), cluster.audit());
    let second = start(!upstream_is_first);
    // Upstream admits a pool only after it has settled on a certificate, and gives no other sign.
    if upstream_is_first {
        second.wait_idle();
    }
    let writes = [audit.writes(), audit.of_other_accounts().writes()].concat();
    assert!(writes.iter().all(|write| write.resource != "secrets"), "{writes:#?}");
    assert!(secret()["data"] == data, "the Secret has changed");
}

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn a_secret_written_by_upstream_is_served_as_it_is() {
    second_keeps_the_secret_of_the_first(true);
}

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn upstream_serves_the_secret_of_this_manager_as_it_is() {
    second_keeps_the_secret_of_the_first(false);
}

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn taking_over_a_settled_fleet_writes_no_node_bucket_or_workload() {
    let cluster = Cluster::private().start();
    let upstream = cluster.manager().upstream().controllers(fleet::CONTROLLERS).flags(fleet::FLAGS).start();
    fleet::create(&cluster);
    fleet::wait_settled(&cluster);
    upstream.stop();

    let audit = cluster.audit();
    let ours = cluster.manager().controllers(fleet::CONTROLLERS).flags(fleet::FLAGS).start();
    for controller in
        ["nodepool-controller", "node-bucket-controller", "yurt-app-set-controller", "hubleaderconfig-controller"]
    {
        let passes = || ours.metric("controller_runtime_reconcile_total", &[("controller", controller)]);
        eventually(&format!("{controller} to have looked"), passes, |passes| *passes >= 2.0);
    }
    ours.wait_idle();
    let is_fleet_change = |write: &Request| match write.resource.as_str() {
        "nodes" | "nodebuckets" | "deployments" | "statefulsets" => true,
        "configmaps" => write.name.starts_with("leader-hub-"),
        // A patch records the adoption.
        "controllerrevisions" => write.verb != "patch",
        _ => false,
    };
    let writes: Vec<_> = audit.writes().into_iter().filter(is_fleet_change).collect();
    assert_eq!(writes, []);

    // What was adopted is still managed.
    fleet::edit(&cluster);
    let image = |deployment: &Value| deployment["spec"]["template"]["spec"]["containers"][0]["image"] == "web:2";
    cluster.api("apps/v1", "deployments").wait_for_list(|all| all.len() == 2 && all.iter().all(image));
}
