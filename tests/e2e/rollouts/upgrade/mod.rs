//! Rollouts that the released manager began, and that this one must carry on.
//!
//! [`cases`] brings each rollout to its state with the released binary. The tests that run everywhere start from a
//! [`recording`] of that instead.

mod cases;
mod recording;
mod workload;

use std::time::Duration;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Manager, ManagerSetup, Node, eventually, name, needed};

use self::{
    cases::{CASES, UpgradeCase},
    workload::{RolloutKind, RolloutUnderTest},
};
use super::canary::own_cluster;

#[test]
fn recorded_rollouts_of_app_sets_are_carried_on() {
    carry_on_from_recordings(RolloutKind::AppSet);
}

#[test]
fn recorded_rollouts_of_daemon_sets_are_carried_on() {
    carry_on_from_recordings(RolloutKind::DaemonSet);
}

#[test]
fn recorded_rollouts_of_static_sets_are_carried_on() {
    carry_on_from_recordings(RolloutKind::StaticSet);
}

#[test]
#[ignore = "needs YURT_RELEASED"]
fn live_rollouts_of_the_released_manager_are_carried_on() {
    let released = needed("YURT_RELEASED");
    let (cluster, manager) = own_cluster().start_with_manager(|manager| controllers(manager).binary(&released));
    for pool in SiteNodes::POOLS {
        cluster.pools().create(json!({"kind": "NodePool", "metadata": {"name": pool}, "spec": {"type": "Edge"}}));
    }
    let sites = SiteNodes::start(&cluster);
    for pool in SiteNodes::POOLS {
        cluster.pools().wait_for(pool, |pool| pool["status"]["readyNodeNum"] == 1);
    }
    let cases: Vec<_> = CASES.iter().map(|case| (case, case.workload(&cluster, &sites))).collect();
    for (case, workload) in &cases {
        case.install(workload);
    }
    sites.cut_off_depot();
    cluster.pools().wait_for("depot", |pool| pool["status"]["readyNodeNum"] == 0);
    for (case, workload) in &cases {
        case.reach(workload);
    }
    // The released manager does not show whether it is idle.
    cluster.audit().wait_quiet(Duration::from_secs(2));
    manager.stop();
    recording::record_if_asked(&cluster, &CASES);

    let setup = manager.setup().binary(&yurt_testbed::manager_binary());
    setup.install();
    let manager = upgrade(&cluster, &setup, &cases);
    for (case, workload) in &cases {
        case.finish(workload, &sites, &manager);
    }
}

fn controllers(setup: ManagerSetup) -> ManagerSetup {
    setup.controllers("nodepool,rolloutpolicy,yurtappset,daemonpodupdater,yurtstaticset")
}

fn carry_on_from_recordings(kind: RolloutKind) {
    let of_kind = || CASES.iter().filter(|case| case.kind == kind);
    let mut restored = None;
    let cluster = own_cluster().start_after(|cluster| {
        let sites = SiteNodes::start(cluster);
        sites.cut_off_depot();
        let setup = controllers(cluster.manager());
        setup.install();
        recording::restore(cluster, of_kind());
        restored = Some((sites, setup));
    });
    let (sites, setup) = restored.unwrap();
    let cases: Vec<_> = of_kind().map(|case| (case, case.workload(&cluster, &sites))).collect();
    let manager = upgrade(&cluster, &setup, &cases);
    for (case, workload) in &cases {
        case.finish(workload, &sites, &manager);
    }
}

/// Starts this manager, and checks that it takes up each rollout where it stood, without touching a pod.
fn upgrade(cluster: &Cluster, setup: &ManagerSetup, cases: &[(&UpgradeCase, RolloutUnderTest<'_>)]) -> Manager {
    let before: Vec<_> = cases.iter().map(|(_, it)| (it.rollout(), it.record(), running(it))).collect();
    let audit = cluster.audit();
    let mut manager = setup.spawn();
    manager.wait_ready();
    for ((case, workload), (_, record, _)) in cases.iter().zip(&before) {
        eventually(&format!("the record of {} to be rewritten", case.name), || workload.record(), |new| new != record);
    }
    manager.wait_idle();
    // The first process read the old form of the record, and the second reads what the first made of it.
    manager.restart();
    yurt_testbed::wait_until("the new process to plan", || manager.has_planned("rollout-policy-controller"));
    manager.wait_idle();

    let mut writes = audit.writes();
    writes.retain(|write| write.resource == "pods" && matches!(write.verb.as_str(), "create" | "delete"));
    assert_eq!(writes, []);
    for ((case, workload), (rollout, _, ran)) in cases.iter().zip(&before) {
        assert_eq!(running(workload), *ran, "{}", case.name);
        let carried =
            |rollout: &Value| ["state", "reason", "revision", "lastGoodRevision"].map(|it| rollout[it].clone());
        assert_eq!(carried(&workload.rollout()), carried(rollout), "{}: {}", case.name, workload.rollout());
    }
    manager
}

/// The pods, and everything from which Kubernetes or a node makes new ones.
fn running(workload: &RolloutUnderTest<'_>) -> Vec<Value> {
    let pods = workload.api("v1", "pods").list();
    let pods = pods.iter().map(|pod| json!([name(pod), pod["metadata"]["uid"], pod["metadata"]["deletionTimestamp"]]));
    let owners = ["deployments", "daemonsets"].map(|plural| workload.api("apps/v1", plural).list()).concat();
    let owners = owners.iter().map(|owner| json!([name(owner), owner["spec"]]));
    let manifest = workload.api("v1", "configmaps").get("yurt-static-set-web")["data"].take();
    pods.chain(owners).chain([manifest]).collect()
}

/// The one node of each pool. Only the case of the dark pool has a workload in `depot`.
struct SiteNodes {
    lab: Node,
    shop: Node,
    depot: Node,
}

impl SiteNodes {
    const POOLS: [&str; 3] = ["lab", "shop", "depot"];

    fn start(cluster: &Cluster) -> Self {
        let [lab, shop, depot] = Self::POOLS.map(|pool| cluster.site(pool, 1).remove(0));
        Self { lab, shop, depot }
    }

    fn cut_off_depot(&self) {
        self.depot.set_ready(false);
        self.depot.silence();
    }

    fn reconnect_depot(&self) {
        self.depot.revive();
        self.depot.set_ready(true);
    }
}
