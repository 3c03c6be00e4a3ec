//! Installs that the released manager made or adopted.

use super::*;

/// On Kubernetes 1.22 the default version is no longer the one that the released manager chose.
fn upgrade(prepare: impl FnOnce(&Cluster)) {
    let cluster = Cluster::private().version("1.22.4").start();
    prepare(&cluster);
    cluster.api("v1", "namespaces").create(json!({"metadata": {"name": "kubesphere-system"}}));
    let released = cluster.manager().binary(&needed("YURT_RELEASED")).controllers("edgeruntime").start();
    switch_on(&cluster);
    advertise(&cluster, &json!("192.0.2.10"));
    let status = roll_out(&cluster);
    released.stop();
    let (before, audit) = (contents(&cluster), cluster.audit());

    let manager = cluster.manager().controllers("edgeruntime").start();
    yurt_testbed::wait_until("a plan", || has_fetched(&manager, &audit));
    manager.wait_idle();
    assert_eq!(roll_out(&cluster)["version"], status["version"]);
    assert_eq!(contents(&cluster), before);
}

#[test]
#[ignore = "needs YURT_RELEASED"]
fn an_upgrade_changes_no_workload_that_was_installed() {
    upgrade(|_| ());
}

#[test]
#[ignore = "needs YURT_RELEASED"]
fn an_upgrade_changes_no_workload_that_was_adopted() {
    upgrade(|cluster| drop(adoption::modelled_install(cluster, "cloudcore", "v1.13.0")));
}
