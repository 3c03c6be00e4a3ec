//! The objects of each case as the released manager left them, one file a case and one object a line.

use std::{fs, path::PathBuf};

use serde_json::Value;
use yurt_testbed::{Cluster, read, recorded_line, repository};

use super::cases::UpgradeCase;

const POOLS: &str = "pools";
/// Each in the version that is stored.
const KINDS: [(&str, &str, &str); 9] = [
    ("fleet.yurtmanager.io/v1alpha1", "RolloutPolicy", "rolloutpolicies"),
    ("apps.openyurt.io/v1beta1", "YurtAppSet", "yurtappsets"),
    ("apps.openyurt.io/v1alpha1", "YurtStaticSet", "yurtstaticsets"),
    ("apps/v1", "DaemonSet", "daemonsets"),
    ("v1", "ConfigMap", "configmaps"),
    ("apps/v1", "ControllerRevision", "controllerrevisions"),
    ("apps/v1", "Deployment", "deployments"),
    ("apps/v1", "ReplicaSet", "replicasets"),
    ("v1", "Pod", "pods"),
];

fn fixture(name: &str) -> PathBuf {
    repository(&format!("tests/e2e/rollouts/upgrade/fixtures/{name}.jsonl"))
}

pub(super) fn record_if_asked(cluster: &Cluster, cases: &[UpgradeCase]) {
    if std::env::var_os("YURT_RECORD").is_none() {
        return;
    }
    fs::write(fixture(POOLS), cluster.pools().list().into_iter().map(recorded_line).collect::<String>()).unwrap();
    for case in cases {
        let mut lines = String::new();
        for (api_version, kind, plural) in KINDS {
            for mut object in cluster.api(api_version, plural).within(case.name).list() {
                (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
                lines += &recorded_line(object);
            }
        }
        fs::write(fixture(case.name), lines).unwrap();
    }
}

pub(super) fn restore<'a>(cluster: &Cluster, cases: impl Iterator<Item = &'a UpgradeCase>) {
    let store = |name| {
        for line in read(fixture(name)).lines() {
            cluster.store(&serde_json::from_str::<Value>(line).unwrap());
        }
    };
    store(POOLS);
    for case in cases {
        case.create_namespace(cluster);
        store(case.name);
    }
}
