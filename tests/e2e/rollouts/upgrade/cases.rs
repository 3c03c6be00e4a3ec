//! The states in which an upgrade may find a rollout: how each comes about, and how it goes on afterwards.

use serde_json::json;
use yurt_testbed::{Cluster, Manager, eventually_eq};

use super::{
    Sites,
    workload::{Kind, Workload},
};
use crate::edge_upgrades::Fleet;

pub(super) struct Case {
    /// Also that of its namespace and its recording.
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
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

pub(super) const CASES: [Case; 13] = [
    Case { name: "app-set-soaking", kind: Kind::AppSet, stage: Stage::Soaking },
    Case { name: "app-set-halted", kind: Kind::AppSet, stage: Stage::Halted },
    Case { name: "app-set-tweaked", kind: Kind::AppSet, stage: Stage::HaltedWithTweak },
    Case { name: "app-set-dark-pool", kind: Kind::AppSet, stage: Stage::HaltedWithDarkPool },
    Case { name: "app-set-rolled-back", kind: Kind::AppSet, stage: Stage::RolledBack },
    Case { name: "app-set-complete", kind: Kind::AppSet, stage: Stage::Complete },
    Case { name: "daemon-set-soaking", kind: Kind::DaemonSet, stage: Stage::Soaking },
    Case { name: "daemon-set-halted", kind: Kind::DaemonSet, stage: Stage::Halted },
    Case { name: "daemon-set-complete", kind: Kind::DaemonSet, stage: Stage::Complete },
    Case { name: "static-set-soaking", kind: Kind::StaticSet, stage: Stage::Soaking },
    Case { name: "static-set-halted", kind: Kind::StaticSet, stage: Stage::Halted },
    Case { name: "static-set-rolled-back", kind: Kind::StaticSet, stage: Stage::RolledBack },
    Case { name: "static-set-complete", kind: Kind::StaticSet, stage: Stage::Complete },
];

impl Case {
    pub(super) fn workload<'c>(&self, cluster: &'c Cluster, sites: &Sites) -> Workload<'c> {
        let nodes = vec![sites.lab.clone(), sites.shop.clone()];
        Workload { kind: self.kind, fleet: Fleet { cluster, namespace: self.name.into(), nodes } }
    }

    pub(super) fn create_namespace(&self, cluster: &Cluster) {
        cluster.api("v1", "namespaces").create(json!({"metadata": {"name": self.name}}));
    }

    /// Installs version 1 while every pool is online.
    pub(super) fn install(&self, workload: &Workload<'_>) {
        self.create_namespace(workload.fleet.cluster);
        let spec = match self.stage {
            Stage::HaltedWithDarkPool => json!({"pools": Sites::POOLS}),
            Stage::HaltedWithTweak => {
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
    pub(super) fn reach(&self, workload: &Workload<'_>) {
        match self.stage {
            Stage::Soaking => {
                workload.set_soak("10m");
                workload.release(2);
                workload.run_until("Soaking", "2 1");
            }
            Stage::Halted | Stage::HaltedWithTweak => workload.fail(2, "Halt", "Halted"),
            Stage::HaltedWithDarkPool => {
                workload.release(2);
                workload.run_until("Complete", "1 2 2");
                workload.fail(3, "Halt", "Halted");
            }
            Stage::RolledBack => workload.fail(2, "Rollback", "RolledBack"),
            Stage::Complete => {
                workload.release(2);
                workload.run_until("Complete", "2 2");
            }
        }
    }

    /// Does what an operator would do next, under this manager.
    pub(super) fn finish(&self, workload: &Workload<'_>, sites: &Sites, manager: &Manager) {
        match self.stage {
            Stage::Soaking => {
                workload.set_soak("1s");
                workload.run_until("Complete", "2 2");
            }
            Stage::Halted | Stage::RolledBack => {
                workload.retry();
                workload.run_until("Complete", "2 2");
            }
            Stage::HaltedWithTweak | Stage::Complete => {
                workload.release(3);
                workload.run_until("Complete", "3 3");
            }
            Stage::HaltedWithDarkPool => {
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
