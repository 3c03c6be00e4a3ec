//! One of the managers being compared, and what the kernel says it uses.

use std::time::Duration;

use anyhow::{Context, Result};
use yurt_testbed::{Audit, Cluster, Manager, ManagerSetup, read};

use crate::Options;

const UPSTREAM: &str = "upstream";

pub(crate) struct Contender {
    pub(crate) name: &'static str,
    setup: ManagerSetup,
}

impl Contender {
    /// Upstream comes first, because that is the order of a takeover.
    pub(crate) fn all(cluster: &Cluster, options: &Options) -> Vec<Self> {
        let qps = format!("--rest-config-qps={}", options.qps);
        let burst = format!("--rest-config-burst={}", options.qps * 2);
        let common =
            || cluster.manager().controllers(&options.controllers).flags(&["--leader-elect=false", &qps, &burst]);
        let upstream = options.upstream.as_ref().zip(options.upstream_source.as_ref());
        let upstream =
            upstream.map(|(binary, source)| Self { name: UPSTREAM, setup: common().upstream_from(binary, source) });
        upstream.into_iter().chain([Self { name: "this manager", setup: common().binary(&options.manager) }]).collect()
    }

    /// Replaces the other manager's install with this one's.
    pub(crate) fn install(&self, cluster: &Cluster) {
        for kind in ["mutating", "validating"] {
            let configurations =
                cluster.api("admissionregistration.k8s.io/v1", &format!("{kind}webhookconfigurations"));
            for name in configurations.names() {
                configurations.delete(&name);
            }
        }
        self.setup.install();
    }

    pub(crate) fn spawn(&self) -> Manager {
        let manager = self.setup.spawn();
        manager.wait_ready();
        manager
    }

    pub(crate) fn audit(&self, cluster: &Cluster) -> Audit {
        if self.name == UPSTREAM { cluster.audit().of_upstream() } else { cluster.audit() }
    }
}

/// The most resident memory that the process has had, in KiB.
pub(crate) fn peak_memory(manager: &Manager) -> Result<f64> {
    let status = read(format!("/proc/{}/status", manager.id()));
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("the manager has ended")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}

/// User and system time so far.
pub(crate) fn cpu(manager: &Manager) -> Duration {
    let stat = read(format!("/proc/{}/stat", manager.id()));
    let after_name = stat.rsplit(") ").next().unwrap_or_default();
    let ticks: u64 = after_name.split(' ').skip(11).take(2).filter_map(|field| field.parse::<u64>().ok()).sum();
    Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second())
}

/// The median and the longest.
pub(crate) fn spread(mut times: Vec<Duration>) -> [String; 2] {
    times.sort();
    [times.get(times.len() / 2), times.last()]
        .map(|time| time.map_or_else(|| "-".into(), |time| format!("{:.1} ms", time.as_secs_f64() * 1000.0)))
}
