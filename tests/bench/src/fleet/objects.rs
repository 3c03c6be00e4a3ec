//! The pools, nodes and sets of the fleet.

use serde_json::{Value, json};
use yurt_testbed::Cluster;

use super::Flags;

/// Every pool gives this label to its nodes.
pub(super) const GIVEN_LABEL: &str = "example.com/site";

impl Flags {
    /// Every tenth node is in the first pool, and the rest are spread evenly.
    pub(super) fn pool_of_node(&self, index: u32) -> u32 {
        if index.is_multiple_of(10) { 0 } else { 1 + (index - index / 10) % (self.pools - 1) }
    }

    /// Each set runs in the pools of one region.
    pub(super) fn region_size(&self) -> u32 {
        self.pools_per_set.min(self.pools)
    }
}

fn pool_name(index: u32) -> String {
    format!("site-{index:04}")
}

pub(super) fn node_name(index: u32) -> String {
    format!("node-{index:06}")
}

pub(super) fn pool(index: u32, flags: &Flags) -> Value {
    json!({
        "kind": "NodePool",
        "metadata": {"name": pool_name(index), "labels": {"region": (index / flags.region_size()).to_string()}},
        "spec": {"type": "Edge", "labels": {GIVEN_LABEL: pool_name(index)}, "annotations": {"example.com/owner": "ops"}},
    })
}

/// With the labels of a kubelet, and the list of images that makes up most of a real Node.
pub(super) fn node(cluster: &Cluster, name: &str, pool: u32) -> Value {
    let image = |index: u32| {
        let repository = format!("registry.example.com/apps/app-{index}");
        json!({"names": [format!("{repository}@sha256:{index:064x}"), format!("{repository}:1.0")], "sizeBytes": 50_000_000})
    };
    let node = cluster.node(name).pool(&pool_name(pool));
    let node = node.label("beta.kubernetes.io/os", "linux").label("beta.kubernetes.io/arch", "amd64");
    node.edit(|node| node["status"]["images"] = (0..20).map(image).collect()).object()
}

pub(super) fn set(index: u32, flags: &Flags) -> Value {
    let (name, region) = (format!("set-{index:04}"), index % (flags.pools / flags.region_size()));
    let container = json!({"name": "app", "image": format!("registry.example.com/apps/{name}:1.0")});
    let pods = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}});
    json!({
        "kind": "YurtAppSet",
        "metadata": {"name": name},
        "spec": {
            "nodepoolSelector": {"matchLabels": {"region": region.to_string()}},
            "workload": {
                "workloadTemplate": {"deploymentTemplate": {
                    "metadata": {"labels": {"app": name}},
                    "spec": {"replicas": 2, "selector": {"matchLabels": {"app": name}}, "template": pods},
                }},
                "workloadTweaks": [{"pools": [pool_name(region * flags.region_size())], "tweaks": {"replicas": 3}}],
            },
        },
    })
}
