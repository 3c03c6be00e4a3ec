//! How many nodes of each zone are Ready, and how fast that lets the zone be drained.

use std::{collections::BTreeMap, fmt, sync::Arc};

use yurt_api::{Meta, Object};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::{Gauge, GaugeSample, View};

use crate::flags::Flags;

/// On a node: its health says nothing about its zone's.
const UNCOUNTED: &str = "node.kubernetes.io/exclude-disruption";
/// Fewer failures than this never make a zone unhealthy.
const FEWEST_FOR_UNHEALTHY: u32 = 3;

/// Nodes without these labels share one zone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Zone<'a> {
    region: &'a str,
    name: &'a str,
}

impl<'a> Zone<'a> {
    pub(super) fn of(node: &'a Meta) -> Self {
        let label = |older, current| node.labels.get(older).or(node.labels.get(current)).unwrap_or_default();
        Self {
            region: label("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
            name: label("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
        }
    }
}

impl fmt::Display for Zone<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.region, self.name) {
            ("", name) => f.write_str(name),
            (region, name) => write!(f, "{region}/{name}"),
        }
    }
}

pub(super) fn is_counted(node: &Meta) -> bool {
    !node.labels.contains(UNCOUNTED)
}

#[derive(Clone, Copy, Default)]
pub(super) struct ZoneCounts {
    pub(super) nodes: u32,
    pub(super) unready: u32,
}

impl ZoneCounts {
    /// NoExecute taints per second. A zone that is wholly down is drained as usual, into the others.
    pub(super) fn rate(self, flags: &Flags) -> f64 {
        let unhealthy = (FEWEST_FOR_UNHEALTHY..self.nodes).contains(&self.unready)
            && f64::from(self.unready) / f64::from(self.nodes) >= flags.unhealthy_zone_threshold;
        match (unhealthy, self.nodes > flags.large_cluster_size_threshold) {
            (false, _) => flags.node_eviction_rate,
            (true, true) => flags.secondary_node_eviction_rate,
            (true, false) => 0.0,
        }
    }
}

pub(super) fn by_zone(nodes: &[Arc<Object<Node>>]) -> BTreeMap<Zone<'_>, ZoneCounts> {
    let mut zones = BTreeMap::<_, ZoneCounts>::new();
    for node in nodes.iter().filter(|node| is_counted(&node.meta)) {
        let count = zones.entry(Zone::of(&node.meta)).or_default();
        count.nodes += 1;
        count.unready += u32::from(!node.is_ready());
    }
    zones
}

pub(crate) const GAUGES: [Gauge; 3] = [
    Gauge {
        name: "node_collector_zone_size",
        help: "Nodes in the zone.",
        labels: &["zone"],
        measure: |view| measure(view, |count| count.nodes),
    },
    Gauge {
        name: "node_collector_unhealthy_nodes_in_zone",
        help: "Nodes in the zone that are not Ready.",
        labels: &["zone"],
        measure: |view| measure(view, |count| count.unready),
    },
    Gauge {
        name: "node_collector_zone_health",
        help: "The percentage of the zone's nodes that are Ready.",
        labels: &["zone"],
        measure: |view| measure(view, |count| 100 * (count.nodes - count.unready) / count.nodes),
    },
];

fn measure(view: &View<'_>, value: fn(ZoneCounts) -> u32) -> Vec<GaugeSample> {
    by_zone(&view.list())
        .into_iter()
        .map(|(zone, count)| GaugeSample::new(&[&zone.to_string()], value(count)))
        .collect()
}
