//! Brings up the cluster, the samples, and nodes for the samples' pools.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Result, ensure};
use serde_json::Value;
use yurt_testbed::{
    Client, Cluster, Manager, Resource, condition, items, name, read, repository, terminal::step, text, wait_until,
};

use crate::{chain, metric_source::MetricSource};

/// Short, so that an outage shows within seconds and not after Kubernetes' usual six minutes.
pub(crate) const TOLERATION: Duration = Duration::from_secs(5);
const GRACE: &str = "--node-monitor-grace-period=12s";
const HEARTBEAT: Duration = Duration::from_secs(2);
const NODES_PER_SITE: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DemoScene {
    /// Three sites that run config/samples.
    Samples,
    /// A retail chain with a metric source, and no workload yet.
    Chain,
}

pub(crate) struct DemoFleet {
    pub(crate) scene: DemoScene,
    pub(crate) manager: Manager,
    pub(crate) cluster: Cluster,
    pub(crate) binary: PathBuf,
}

impl DemoFleet {
    pub(crate) fn start(binary: &Path, scene: DemoScene) -> Result<Self> {
        let tolerations = ["not-ready", "unreachable"]
            .map(|taint| format!("--default-{taint}-toleration-seconds={}", TOLERATION.as_secs()));
        // The chain has no outage to show, and with so many nodes a late heartbeat could pass for one.
        let grace: &[&str] = if scene == DemoScene::Samples { &[GRACE] } else { &[] };
        let setup = Cluster::private()
            .api_server_flags(&tolerations.each_ref().map(String::as_str))
            .controller_manager(&[grace, &["--node-eviction-rate=10"]].concat())
            .scheduler();
        let source = (scene == DemoScene::Chain).then(MetricSource::listen).transpose()?;
        let source_flag = source.as_ref().map(|source| format!("--metric-source=main={}", source.url));
        let flags: Vec<&str> = grace.iter().copied().chain(source_flag.as_deref()).collect();
        let (cluster, manager) = step("Start etcd, Kubernetes and the manager", || {
            setup.start_with_manager(|manager| manager.binary(binary).flags(&flags))
        });
        let fleet = Self { scene, manager, cluster, binary: binary.canonicalize()? };
        if let Some(source) = source {
            step(&format!("Simulate the metric source main at {}", source.url), || {
                source.serve(Client::clone(&fleet.cluster))
            })?;
            chain::build(&fleet.cluster);
        } else {
            fleet.apply_samples()?;
        }
        Ok(fleet)
    }

    /// The folders with kubectl and the manager, for `PATH`.
    pub(crate) fn path(&self) -> String {
        format!("{}:{}", self.cluster.programs().display(), self.binary.parent().unwrap_or(&self.binary).display())
    }

    fn apply_samples(&self) -> Result<()> {
        let files = repository("config/samples").read_dir()?.map(|entry| Ok(entry?.path()));
        let mut files = files.collect::<Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "yaml"));
        // The others build on its pools.
        files.sort_by_key(|file| (!file.ends_with("fleet.yaml"), file.clone()));
        for file in files {
            let what = format!("Apply config/samples/{}", file.file_name().unwrap_or_default().display());
            step(&what, || self.cluster.apply_yaml(&read(&file)));
        }
        for pool in self.cluster.pools().names() {
            step(&format!("Join {NODES_PER_SITE} nodes to {pool}"), || self.join(&pool));
        }
        step("Wait for the workloads and gateways", || self.wait_ready());
        Ok(())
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
