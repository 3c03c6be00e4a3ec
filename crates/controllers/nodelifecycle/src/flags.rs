//! The flags, and the times that follow from them.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use yurt_api::time::after;
use yurt_autonomy::node_lease;
use yurt_runtime::{View, flags};

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Flags {
    /// How long a node may be silent before it counts as lost. By default 40s, and 50s from Kubernetes 1.32
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    node_monitor_grace_period: Option<Duration>,
    /// The same, for a node that has never reported its status
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = flags::duration)]
    pub(crate) node_startup_grace_period: Duration,
    /// How many failed nodes of a zone may get a NoExecute taint each second
    #[arg(long, value_name = "RATE", default_value = "0.1", value_parser = non_negative)]
    pub(crate) node_eviction_rate: f64,
    /// The same, in a large zone that is unhealthy
    #[arg(long, value_name = "RATE", default_value = "0.01", value_parser = non_negative)]
    pub(crate) secondary_node_eviction_rate: f64,
    /// A zone with more nodes than this is large. A small zone that is unhealthy gets no NoExecute taints
    #[arg(long, value_name = "N", default_value = "50")]
    pub(crate) large_cluster_size_threshold: u32,
    /// A zone is unhealthy when this share of its nodes, and at least 3, are not Ready
    #[arg(long, value_name = "SHARE", default_value = "0.55", value_parser = non_negative)]
    pub(crate) unhealthy_zone_threshold: f64,
    /// Whether nodelifecycle deletes the pods that no longer tolerate their node's NoExecute taints
    #[arg(long, value_name = "WHEN", default_value = "auto", ignore_case = true)]
    pub(crate) taint_eviction: TaintEviction,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum TaintEviction {
    /// Below Kubernetes 1.29, which has no separate controller for it
    Auto,
    On,
    Off,
}

impl Flags {
    pub(crate) fn check(&self) -> Result<()> {
        let mut periods = self.node_monitor_grace_period.into_iter().chain([self.node_startup_grace_period]);
        ensure!(
            periods.all(|period| period >= Duration::from_secs(1)),
            "--node-monitor-grace-period and --node-startup-grace-period must be at least 1s, or every node would be lost"
        );
        Ok(())
    }

    pub(crate) fn grace(&self, view: &View<'_>) -> Duration {
        node_lease::grace_period(self.node_monitor_grace_period, view)
    }

    /// The end of a grace period that began at `start`.
    pub(crate) fn grace_from(&self, start: Timestamp, view: &View<'_>) -> Timestamp {
        after(start, self.grace(view))
    }

    /// The most time between two heartbeats. Kubernetes' defaults put at least four in a grace period.
    pub(crate) fn heartbeat_interval(&self, view: &View<'_>) -> Duration {
        self.grace(view) / 4
    }
}

fn non_negative(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or("write a number that is not negative, such as 0.1")
}
