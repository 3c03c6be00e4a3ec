//! What the hosts say of themselves and of the cluster.

use std::collections::BTreeMap;

use crate::{Host, PlaybookResult, Version};

/// One host's answer to `inspect.yml`.
#[derive(Clone, Debug, Default)]
pub(crate) struct HostReport {
    pub(crate) memory_mib: Option<u32>,
    /// Its kubelet has the credentials of some cluster.
    pub(crate) has_joined: bool,
    pub(crate) is_control_plane: bool,
    pub(crate) api_version: Option<Version>,
    pub(crate) nodes: BTreeMap<String, Option<Version>>,
    /// The container runtime of each node.
    pub(crate) runtimes: BTreeMap<String, String>,
    pub(crate) daemon_sets: Vec<String>,
    /// A few fields of kubeadm's ClusterConfiguration.
    pub(crate) kubeadm: BTreeMap<String, String>,
    pub(crate) is_etcd_healthy: bool,
    pub(crate) members: Vec<EtcdMember>,
}

#[derive(Clone, Debug)]
pub(crate) struct EtcdMember {
    pub(crate) name: String,
    peer_url: String,
}

impl HostReport {
    /// Nothing if the answer was cut short.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut report = Self::default();
        for line in text.lines() {
            let (key, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
            match key {
                "memory" => report.memory_mib = rest.parse().ok(),
                "joined" => report.has_joined = true,
                "control-plane" => report.is_control_plane = true,
                "api" => report.api_version = Version::reported(rest),
                "node" => {
                    report
                        .nodes
                        .extend(rest.split_once(' ').map(|(name, it)| (name.to_owned(), Version::reported(it))));
                }
                "runtime" => {
                    let found = rest.split_once("://").and_then(|(start, _)| start.split_once(' '));
                    report.runtimes.extend(found.map(|(node, runtime)| (node.to_owned(), runtime.to_owned())));
                }
                "daemonset" => report.daemon_sets.push(rest.to_owned()),
                "kubeadm" => {
                    let field = rest.split_once(':').map(|(name, value)| (name, value.trim_matches([' ', '"', '\''])));
                    report.kubeadm.extend(field.map(|(name, value)| (name.to_owned(), value.to_owned())));
                }
                "etcd-healthy" => report.is_etcd_healthy = true,
                "member" => {
                    if let [_, _, name, peer_url, ..] = rest.split(", ").collect::<Vec<_>>()[..] {
                        report.members.push(EtcdMember { name: name.to_owned(), peer_url: peer_url.to_owned() });
                    }
                }
                "end" => return Some(report),
                _ => {}
            }
        }
        None
    }
}

impl EtcdMember {
    fn is(&self, host: &Host) -> bool {
        let ips = [host.ip, host.access_ip].into_iter().flatten().map(|ip| ip.to_string());
        let url = self.peer_url.replace(['[', ']'], "");
        self.name == host.text("etcd_member_name").unwrap_or(&host.name)
            || self.name == host.node_name()
            || ips.chain([host.address.clone()]).any(|address| url.contains(&format!("//{address}:")))
    }
}

#[derive(Debug, Default)]
pub(crate) struct ObservedCluster {
    pub(crate) reports: BTreeMap<String, HostReport>,
    /// Why each of the other hosts gave no report.
    pub(crate) silent: BTreeMap<String, String>,
}

impl ObservedCluster {
    pub(crate) fn new(outcome: PlaybookResult) -> Self {
        let reports = outcome.reports.into_iter().filter_map(|(host, text)| Some((host, HostReport::parse(&text)?)));
        let silent = outcome.failures.into_iter().map(|(host, failure)| (host, failure.message));
        Self { reports: reports.collect(), silent: silent.collect() }
    }

    pub(crate) fn says(&self, host: &str, holds: impl FnOnce(&HostReport) -> bool) -> bool {
        self.reports.get(host).is_some_and(holds)
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.reports.values().any(|report| report.is_control_plane)
    }

    /// The report of a host whose API server answered.
    pub(crate) fn api(&self) -> Option<&HostReport> {
        self.reports.values().find(|report| report.api_version.is_some())
    }

    pub(crate) fn members(&self) -> &[EtcdMember] {
        self.reports.values().map(|report| report.members.as_slice()).max_by_key(|it| it.len()).unwrap_or_default()
    }

    pub(crate) fn is_member(&self, host: &Host) -> bool {
        self.says(&host.name, |report| report.is_etcd_healthy) || self.members().iter().any(|member| member.is(host))
    }

    pub(crate) fn is_node(&self, host: &Host) -> bool {
        self.api().is_some_and(|api| api.nodes.contains_key(&host.node_name()))
    }
}
