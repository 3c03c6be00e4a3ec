//! One of the managers being compared.

use yurt_testbed::{Audit, Cluster, Manager, ManagerSetup};

use crate::Options;

pub(crate) const UPSTREAM: &str = "upstream";
pub(crate) const OURS: &str = "this manager";

pub(crate) struct Contender {
    pub(crate) name: String,
    setup: ManagerSetup,
}

impl Contender {
    /// Upstream comes first, because that is the order of a takeover.
    pub(crate) fn all(cluster: &Cluster, options: &Options) -> Vec<Self> {
        let common =
            || options.limit_rate(cluster.manager().controllers(&options.controllers)).flags(&["--leader-elect=false"]);
        let upstream = options.upstream.as_ref().zip(options.upstream_source.as_ref());
        let upstream = upstream
            .map(|(binary, source)| Self { name: UPSTREAM.into(), setup: common().upstream_from(binary, source) });
        let variants =
            options.variant.iter().map(|path| (path.file_name().unwrap_or_default().display().to_string(), path));
        let builds = [(OURS.into(), &options.manager)].into_iter().chain(variants);
        upstream.into_iter().chain(builds.map(|(name, binary)| Self { name, setup: common().binary(binary) })).collect()
    }

    pub(crate) fn with(&self, change: impl FnOnce(ManagerSetup) -> ManagerSetup) -> Self {
        Self { name: self.name.clone(), setup: change(self.setup.clone()) }
    }

    pub(crate) fn unlimited(&self) -> Self {
        self.with(|setup| setup.flags(&["--rest-config-qps=100000", "--rest-config-burst=100000"]))
    }

    pub(crate) fn replica(&self) -> Self {
        self.with(|setup| setup.replica())
    }

    /// Its ServiceAccount, and the binding that lets that watch.
    pub(crate) fn account(&self) -> &'static str {
        if self.name == UPSTREAM { "yurt-manager-upstream" } else { "yurt-manager" }
    }

    /// Replaces the other manager's install with this one's.
    pub(crate) fn install(&self, cluster: &Cluster) {
        Self::remove_webhooks(cluster);
        self.setup.install();
    }

    pub(crate) fn remove_webhooks(cluster: &Cluster) {
        for kind in ["mutating", "validating"] {
            let configurations =
                cluster.api("admissionregistration.k8s.io/v1", &format!("{kind}webhookconfigurations"));
            for name in configurations.names() {
                configurations.delete(&name);
            }
        }
    }

    pub(crate) fn launch(&self) -> Manager {
        self.setup.spawn()
    }

    /// Launches it, and waits until it is ready.
    pub(crate) fn spawn(&self) -> Manager {
        let manager = self.launch();
        manager.wait_ready();
        manager
    }

    pub(crate) fn audit(&self, cluster: &Cluster) -> Audit {
        if self.name == UPSTREAM { cluster.audit().of_other_accounts() } else { cluster.audit() }
    }
}
