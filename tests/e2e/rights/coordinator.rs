//! The rights over a coordinator's Secrets are needed, and granted, only where there is one.

use std::process::Command;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Resource, manager_binary, wait_until};

use super::HOME;
use crate::chart::helm::Helm;

const CONTROLLER: &str = "yurt-coordinator-cert-controller";
const SERVICE: &str = "pool-coordinator-etcd";
const SECRET: &str = "pool-coordinator-ca-certs";

fn services(cluster: &Cluster) -> Resource {
    cluster.api("v1", "services").within(HOME)
}

fn add_coordinator(cluster: &Cluster) {
    services(cluster).create(json!({"metadata": {"name": SERVICE}, "spec": {"ports": [{"port": 443}]}}));
}

#[test]
fn a_coordinator_that_appears_is_reported_until_its_rights_are_granted() {
    let (cluster, manager) = Cluster::private().start_with_manager(|manager| manager);
    let waits = || manager.metric("yurt_manager_controller_waiting", &[("controller", CONTROLLER)]) > 0.0;
    let doctor = || {
        let mut command = Command::new(manager_binary());
        let output = command.env_clear().arg("doctor").arg("--kubeconfig").arg(cluster.kubeconfig()).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    manager.wait_leading();
    wait_until("the controller to start", || !waits());
    manager.wait_idle();
    assert!(cluster.audit().since_boot().requests().iter().all(|request| request.resource != "secrets"));
    assert!(!doctor().contains("yurtcoordinatorcert"));

    cluster.expect_forbidden();
    add_coordinator(&cluster);
    manager.wait_for_log("we may not list and watch");
    assert!(waits() && doctor().contains("name yurtcoordinatorcert"), "{}", doctor());
    services(&cluster).delete(SERVICE);
    wait_until("the controller to need nothing again", || !waits());

    add_coordinator(&cluster);
    manager.setup().controllers("yurtcoordinatorcert,-nodelifecycle,*").install();
    let secrets = cluster.api("v1", "secrets").within(HOME);
    let first = secrets.wait_for(SECRET, Value::is_object);
    secrets.delete(SECRET);
    secrets.wait_for(SECRET, |second| second.is_object() && second["metadata"]["uid"] != first["metadata"]["uid"]);
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn the_chart_grants_them_if_it_finds_a_coordinator_or_is_told_of_one() {
    let helm = Helm::new(4, HOME);
    let cluster = Cluster::private().start();
    let helm = helm.on(&cluster);
    let grants = |values: &[&str]| helm.ours("template", &[&["--dry-run=server"], values].concat()).contains(SECRET);
    assert!(!grants(&[]));
    assert!(grants(&["--set=controllers={poolcoordinatorcert,*}"]));
    add_coordinator(&cluster);
    assert!(grants(&[]));
    assert!(!grants(&["--set=controllers={-yurtcoordinatorcert,*}"]));
}
