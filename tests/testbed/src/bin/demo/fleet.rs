//! Brings up the cluster, the samples, and nodes for the samples' pools.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Result, ensure};
use serde_json::Value;
use yurt_testbed::{
    Cluster, Manager, Resource, condition, items, name, read, repository, terminal::step, text, wait_until,
};

/// Short, so that an outage shows within seconds and not after Kubernetes' usual six minutes.
pub(crate) const TOLERATION: Duration = Duration::from_secs(5);
const GRACE: &str = "--node-monitor-grace-period=12s";
const HEARTBEAT: Duration = Duration::from_secs(2);
const NODES_PER_SITE: usize = 3;

pub(crate) struct DemoFleet {
    pub(crate) manager: Manager,
    pub(crate) cluster: Cluster,
    pub(crate) binary: PathBuf,
}

impl DemoFleet {
    pub(crate) fn start(binary: &Path) -> Result<Self> {
        let tolerations = ["not-ready", "unreachable"]
            .map(|taint| format!("--default-{taint}-toleration-seconds={}", TOLERATION.as_secs()));
        let setup = Cluster::private()
            .api_server_flags(&tolerations.each_ref().map(String::as_str))
            .controller_manager(&[GRACE, "--node-eviction-rate=10"])
            .scheduler();
        let (cluster, manager) = step("Start etcd, Kubernetes and the manager", || {
            setup.start_with_manager(|manager| manager.binary(binary).flags(&[GRACE]))
        });
        let fleet = Self { manager, cluster, binary: binary.canonicalize()? };

        let files = repository("config/samples").read_dir()?.map(|entry| Ok(entry?.path()));
        let mut files = files.collect::<Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "yaml"));
        // The others build on its pools.
        files.sort_by_key(|file| (!file.ends_with("fleet.yaml"), file.clone()));
        for file in files {
            let what = format!("Apply config/samples/{}", file.file_name().unwrap_or_default().display());
            step(&what, || fleet.cluster.apply_yaml(&read(&file)));
        }
        for pool in fleet.cluster.pools().names() {
            step(&format!("Join {NODES_PER_SITE} nodes to {pool}"), || fleet.join(&pool));
        }
        step("Wait for the workloads and gateways", || fleet.wait_ready());
        Ok(fleet)
    }

    pub(crate) fn sets(&self) -> Resource {
        self.cluster.api("apps.openyurt.io/v1beta1", "yurtappsets").within("default")
    }

    pub(crate) fn show_status(&self, target: &[impl AsRef<str>]) -> Result<()> {
        let arguments: Vec<&str> = ["status"].into_iter().chain(target.iter().map(AsRef::as_ref)).collect();
        println!("\n$ yurt-manager {}", arguments.join(" "));
        let exit = Command::new(&self.binary).args(arguments).env("KUBECONFIG", self.cluster.kubeconfig()).status()?;
        println!();
        ensure!(exit.success(), "yurt-manager status failed");
        Ok(())
    }

    fn gateways(&self) -> Resource {
        self.cluster.api("raven.openyurt.io/v1beta1", "gateways")
    }

    /// A site belongs to the gateway that has an endpoint there.
    fn join(&self, pool: &str) {
        let nodes: Vec<_> = (0..NODES_PER_SITE).map(|index| format!("{pool}-{index}")).collect();
        let is_here = |endpoint: &Value| nodes.iter().any(|node| node == text(&endpoint["nodeName"]));
        let gateways = self.gateways().list();
        let gateway = gateways.iter().find(|gateway| items(&gateway["spec"]["endpoints"]).iter().any(is_here));
        for node in &nodes {
            let mut node = self.cluster.node(node).pool(pool).heartbeat(HEARTBEAT);
            if let Some(gateway) = gateway {
                node = node.label("raven.openyurt.io/gateway", name(gateway));
            }
            node.start();
        }
    }

    pub(crate) fn wait_ready(&self) {
        for pool in self.cluster.pools().names() {
            self.cluster.pools().wait_for(&pool, |pool| pool["status"]["readyNodeNum"] == NODES_PER_SITE);
        }
        self.sets().wait_for_list(|sets| sets.iter().all(|set| condition(set, "AppReady")["status"] == "True"));
        let has_endpoint = |gateway: &Value| !items(&gateway["status"]["activeEndpoints"]).is_empty();
        wait_until("every gateway to have an active endpoint", || self.gateways().list().iter().all(has_endpoint));
    }
}
