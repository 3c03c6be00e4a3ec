//! Helm 4's `--wait`, on a chart with two pools, a policy and a set.

use std::{thread, time::Duration};

use serde_json::Value;
use yurt_testbed::{Cluster, condition, consistently, repository, text, unique};

use crate::{
    chart::helm::{Helm, WAIT},
    workloads::{Shop, image_of},
};

/// Helm waits this long for a release that will never be ready.
const WAIT_IN_VAIN: [&str; 2] = ["--wait", "--timeout=15s"];

struct HelmRelease<'a> {
    cluster: &'a Cluster,
    shop: Shop<'a>,
    helm: Helm,
    pools: [String; 2],
}

impl<'a> HelmRelease<'a> {
    fn new(cluster: &'a Cluster) -> Self {
        let shop = Shop::new(cluster);
        let helm = Helm::new(4, &shop.namespace).on(cluster);
        Self { cluster, shop, helm, pools: ["lab", "shop"].map(unique) }
    }

    fn deploy(&self, values: &str, wait: [&str; 2]) -> Result<String, String> {
        let chart = repository("tests/e2e/gitops/chart");
        let values = format!("--set=pools={{{}}},{values}", self.pools.join(","));
        self.helm.try_run("upgrade", &["--install", chart.to_str().unwrap(), &values, wait[0], wait[1]])
    }

    /// Gives one of the chart's pools a node, once the pool exists.
    fn bring_online(&self, pool: &str) {
        self.cluster.pools().wait_for(pool, Value::is_object);
        self.cluster.site(pool, 1);
        self.cluster.pools().wait_for(pool, |pool| pool["status"]["readyNodeNum"] == 1);
    }

    fn status(&self) -> String {
        let release: Value = serde_json::from_str(&self.helm.try_run("status", &["--output=json"]).unwrap()).unwrap();
        text(&release["info"]["status"]).to_owned()
    }

    /// It does not wait: Helm has.
    #[track_caller]
    fn assert_deployed(&self, image: &str) {
        let deployments = self.shop.deployments();
        assert_eq!(deployments.len(), self.pools.len());
        for deployment in deployments.values() {
            let status = &deployment["status"];
            assert_eq!(image_of(deployment), image);
            assert_eq!(status["observedGeneration"], deployment["metadata"]["generation"]);
            assert_eq!(["replicas", "updatedReplicas", "availableReplicas"].map(|count| &status[count]), [1, 1, 1]);
        }
        assert_eq!(self.status(), "deployed");
    }

    #[track_caller]
    fn assert_failed_for_the_set(&self, outcome: Result<String, String>) {
        let complaint = outcome.unwrap_err();
        assert!(complaint.contains("not ready") && complaint.contains("YurtAppSet"), "{complaint}");
        assert_eq!(self.status(), "failed");
    }
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn a_release_is_deployed_once_it_runs_and_a_broken_upgrade_fails() {
    let cluster = Cluster::shared();
    let release = HelmRelease::new(&cluster);
    thread::scope(|scope| {
        let install = scope.spawn(|| release.deploy("image=web:1", WAIT));
        release.shop.sets.wait_for("web", |set| set["status"]["observedGeneration"] == 1);
        consistently(Duration::from_secs(3), "Helm to wait for a pod", || install.is_finished(), |done| !done);
        // One site is enough: a pool with no node is not online.
        release.bring_online(&release.pools[0]);
        install.join().unwrap().unwrap();
    });
    assert_eq!(release.shop.deployments()[&release.pools[0]]["status"]["availableReplicas"], 1);
    release.bring_online(&release.pools[1]);
    release.shop.sets.wait_for("web", |set| set["status"]["readyWorkloads"] == 2);

    release.deploy("image=web:2", WAIT).unwrap();
    release.assert_deployed("web:2");

    release.assert_failed_for_the_set(release.deploy("image=web:broken,progressDeadline=1s", WAIT_IN_VAIN));
    release.shop.sets.wait_for("web", |set| condition(set, "Stalled")["status"] == "True");
    assert_eq!(release.shop.deployments().values().map(image_of).collect::<Vec<_>>(), ["web:broken", "web:2"]);

    release.helm.run("rollback", &WAIT);
    release.assert_deployed("web:2");
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn a_broken_install_fails_and_its_fix_is_deployed() {
    let cluster = Cluster::shared();
    let release = HelmRelease::new(&cluster);
    let outcome = thread::scope(|scope| {
        let install = scope.spawn(|| release.deploy("image=web:broken", WAIT_IN_VAIN));
        release.pools.iter().for_each(|pool| release.bring_online(pool));
        install.join().unwrap()
    });
    release.assert_failed_for_the_set(outcome);

    release.deploy("image=web:1", WAIT).unwrap();
    release.assert_deployed("web:1");
}
