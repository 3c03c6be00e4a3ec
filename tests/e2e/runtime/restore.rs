//! etcd is restored from a backup under a running manager.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, EtcdBackup, Manager, Signal, name, text};

use crate::workloads::{POOL_LABEL, Shop, image_of, workload};

/// A set that has dropped one of its two pools since the backup, so that the manager's cache says to delete that
/// pool's Deployment.
struct Loss<'a> {
    cluster: &'a Cluster,
    shop: Shop<'a>,
    backup: EtcdBackup,
    dropped: Value,
    last_revision: u64,
}

fn revision(object: &Value) -> u64 {
    text(&object["metadata"]["resourceVersion"]).parse().unwrap()
}

impl<'a> Loss<'a> {
    fn new(cluster: &'a Cluster) -> Self {
        let (shop, pools) = (Shop::new(cluster), [cluster.pool("kept"), cluster.pool("dropped")]);
        let deployments = shop.api("apps/v1", "deployments");
        shop.sets.create(Shop::set(&json!({"pools": pools, "workload": workload("web:1")})));
        shop.sets.wait_for("web", |set| set["status"]["totalWorkloads"] == 2);
        let dropped = deployments.labelled(&format!("{POOL_LABEL}={}", pools[1])).list().remove(0);
        let backup = cluster.back_up_etcd();

        shop.sets.patch("web", json!({"spec": {"pools": [pools[0]]}}));
        deployments.wait_gone(name(&dropped));
        let last_revision = revision(&shop.sets.wait_for("web", |set| set["status"]["totalWorkloads"] == 1));
        Self { cluster, shop, backup, dropped, last_revision }
    }

    /// Takes the revisions past the lost ones, and then changes the restored Deployment as its controller would. A
    /// watch that resumes hears of that, and not of the restored set.
    fn outgrow(&self) {
        let maps = self.shop.api("v1", "configmaps");
        while revision(&maps.create(json!({"metadata": {"generateName": "filler-"}}))) < self.last_revision + 50 {}
        self.shop.api("apps/v1", "deployments").patch_status(name(&self.dropped), json!({"replicas": 1}));
    }

    fn assert_carries_on(&self) {
        let edit = || self.shop.sets.try_patch("web", json!({"spec": {"workload": workload("web:2")}})).err();
        yurt_testbed::eventually("the edit to be admitted", edit, Option::is_none);
        let is_updated = |found: &Value| image_of(found) == "web:2";
        let restored = self.shop.api("apps/v1", "deployments").wait_for(name(&self.dropped), is_updated);
        assert_eq!(restored["metadata"]["uid"], self.dropped["metadata"]["uid"]);
    }

    fn restore_without(&self, manager: &Manager, restarts_api_server: bool) {
        manager.signal(Signal::STOP);
        if restarts_api_server {
            self.cluster.stop_api_server();
        }
        self.cluster.restore_etcd(&self.backup);
        self.outgrow();
        manager.signal(Signal::CONT);
    }
}

#[test]
fn a_restore_is_noticed_without_an_election_after_the_revisions_have_grown_past_ours() {
    let (cluster, manager) = Cluster::private()
        .start_with_manager(|manager| manager.controllers("nodepool,yurtappset").flags(&["--leader-elect=false"]));
    let loss = Loss::new(&cluster);
    loss.restore_without(&manager, true);
    // First, because an edit would replace the old version of the set that gives the restore away.
    manager.wait_for_log("the cluster's history went back");
    loss.assert_carries_on();
}

#[test]
fn nothing_is_written_while_the_api_server_serves_the_lost_history() {
    let (cluster, manager) =
        Cluster::private().start_with_manager(|manager| manager.controllers("nodepool,yurtappset"));
    let loss = Loss::new(&cluster);
    let leases = cluster.api("coordination.k8s.io/v1", "leases").within("kube-system");
    leases.wait_for("yurt-manager", |lease| revision(lease) > loss.last_revision);

    loss.restore_without(&manager, false);
    manager.wait_for_log("restart every kube-apiserver");
    let audit = cluster.audit();
    // A new process has no memory of the Lease, and must not take it either.
    let replica = manager.setup().replica().spawn();
    replica.wait_for_log("restart every kube-apiserver");
    replica.kill();
    assert!(manager.metric("yurt_manager_controller_waiting", &[("controller", "yurt-app-set-controller")]) > 0.0);
    let writes: Vec<_> = audit.writes().into_iter().filter(|write| write.namespace == loss.shop.namespace).collect();
    assert_eq!(writes, []);

    cluster.restart_api_server();
    loss.assert_carries_on();
}
