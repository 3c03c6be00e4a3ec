//! The states in which an upgrade may find a rollout: how each comes about, and how it goes on afterwards.

use serde_json::json;
use yurt_testbed::{Cluster, Manager, eventually_eq};

use super::{
    SiteNodes,
    workload::{RolloutKind, RolloutUnderTest},
};
use crate::edge_upgrades::EdgeNodes;

pub(super) struct UpgradeCase {
    /// Also that of its namespace and its recording.
    pub(super) name: &'static str,
    pub(super) kind: RolloutKind,
    stage: StageAtUpgrade,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum StageAtUpgrade {
    /// `lab` soaks on version 2.
    Soaking,
    /// Version 2 failed in `lab`.
    Halted,
    /// The same, and a tweak gives `lab` another template than `shop` would get.
    HaltedWithTweak,
    /// `depot` went dark on version 1 and missed version 2. Then version 3 failed in `lab`.
    HaltedWithDarkPool,
    /// Version 2 failed in `lab`, which is back on version 1.
    RolledBack,
    /// Every pool went from version 1 to 2.
    Complete,
}

pub(super) const CASES: [UpgradeCase; 13] = [
    UpgradeCase { name: "app-set-soaking", kind: RolloutKind::AppSet, stage: StageAtUpgrade::Soaking },
    UpgradeCase { name: "app-set-halted", kind: RolloutKind::AppSet, stage: StageAtUpgrade::Halted },
    UpgradeCase { name: "app-set-tweaked", kind: RolloutKind::AppSet, stage: StageAtUpgrade::HaltedWithTweak },
    UpgradeCase { name: "app-set-dark-pool", kind: RolloutKind::AppSet, stage: StageAtUpgrade::HaltedWithDarkPool },
    UpgradeCase { name: "app-set-rolled-back", kind: RolloutKind::AppSet, stage: StageAtUpgrade::RolledBack },
    UpgradeCase { name: "app-set-complete", kind: RolloutKind::AppSet, stage: StageAtUpgrade::Complete },
    UpgradeCase { name: "daemon-set-soaking", kind: RolloutKind::DaemonSet, stage: StageAtUpgrade::Soaking },
    UpgradeCase { name: "daemon-set-halted", kind: RolloutKind::DaemonSet, stage: StageAtUpgrade::Halted },
    UpgradeCase { name: "daemon-set-complete", kind: RolloutKind::DaemonSet, stage: StageAtUpgrade::Complete },
    UpgradeCase { name: "static-set-soaking", kind: RolloutKind::StaticSet, stage: StageAtUpgrade::Soaking },
    UpgradeCase { name: "static-set-halted", kind: RolloutKind::StaticSet, stage: StageAtUpgrade::Halted },
    UpgradeCase { name: "static-set-rolled-back", kind: RolloutKind::StaticSet, stage: StageAtUpgrade::RolledBack },
    UpgradeCase { name: "static-set-complete", kind: RolloutKind::StaticSet, stage: StageAtUpgrade::Complete },
];

impl UpgradeCase {
    pub(super) fn workload<'c>(&self, cluster: &'c Cluster, sites: &SiteNodes) -> RolloutUnderTest<'c> {
        let nodes = vec![sites.lab.clone(), sites.shop.clone()];
        RolloutUnderTest { kind: self.kind, fleet: EdgeNodes { cluster, namespace: self.name.into(), nodes } }
    }

    pub(super) fn create_namespace(&self, cluster: &Cluster) {
        cluster.api("v1", "namespaces").create(json!({"metadata": {"name": self.name}}));
    }

    /// Installs version 1 while every pool is online.
    pub(super) fn install(&self, workload: &RolloutUnderTest<'_>) {
        self.create_namespace(workload.fleet.cluster);
        let spec = match self.stage {
            StageAtUpgrade::HaltedWithDarkPool => json!({"pools": SiteNodes::POOLS}),
            StageAtUpgrade::HaltedWithTweak => {
                let env = json!([{"name": "LOG_LEVEL", "value": "debug"}]);
                let patch = json!({"operation": "add", "path": "/spec/template/spec/containers/0/env", "value": env});
                let tweak = json!({"pools": ["lab"], "tweaks": {"patches": [patch]}});
                json!({"pools": ["lab", "shop"], "workload": {"workloadTweaks": [tweak]}})
            }
            _ => json!({"pools": ["lab", "shop"]}),
        };
        workload.install(spec);
    }

    /// Has the released manager take the rollout to this case's stage.
    pub(super) fn reach(&self, workload: &RolloutUnderTest<'_>) {
        match self.stage {
            StageAtUpgrade::Soaking => {
                workload.set_soak("10m");
                workload.release(2);
                workload.run_until("Soaking", "2 1");
            }
            StageAtUpgrade::Halted | StageAtUpgrade::HaltedWithTweak => workload.fail(2, "Halt", "Halted"),
            StageAtUpgrade::HaltedWithDarkPool => {
                workload.release(2);
                workload.run_until("Complete", "1 2 2");
                workload.fail(3, "Halt", "Halted");
            }
            StageAtUpgrade::RolledBack => workload.fail(2, "Rollback", "RolledBack"),
            StageAtUpgrade::Complete => {
                workload.release(2);
                workload.run_until("Complete", "2 2");
            }
        }
    }

    /// Does what an operator would do next, under this manager.
    pub(super) fn finish(&self, workload: &RolloutUnderTest<'_>, sites: &SiteNodes, manager: &Manager) {
        match self.stage {
            StageAtUpgrade::Soaking => {
                workload.set_soak("1s");
                workload.run_until("Complete", "2 2");
            }
            StageAtUpgrade::Halted | StageAtUpgrade::RolledBack => {
                workload.retry();
                workload.run_until("Complete", "2 2");
            }
            StageAtUpgrade::HaltedWithTweak | StageAtUpgrade::Complete => {
                workload.release(3);
                workload.run_until("Complete", "3 3");
            }
            StageAtUpgrade::HaltedWithDarkPool => {
                sites.reconnect_depot();
                // It catches up with the last good revision, and not with the failed one.
                eventually_eq("the versions", || workload.versions(), "2 3 2");
                manager.wait_idle();
                assert_eq!(workload.rollout()["state"], "Halted");
                assert_eq!(workload.versions(), "2 3 2");
                workload.release(4);
                workload.run_until("Complete", "4 4 4");
            }
        }
    }
}
