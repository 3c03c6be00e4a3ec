//! The pools, nodes and sets of the benchmark.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, NodeSetup};

/// Every pool gives this label to its nodes.
pub(crate) const GIVEN_LABEL: &str = "example.com/site";

pub(crate) fn pool_name(index: u32) -> String {
    format!("site-{index:04}")
}

pub(crate) fn node_name(index: u32) -> String {
    format!("node-{index:06}")
}

pub(crate) fn pool(index: u32) -> Value {
    json!({
        "kind": "NodePool",
        "metadata": {"name": pool_name(index), "labels": {"tier": "store"}},
        "spec": {"type": "Edge", "labels": {GIVEN_LABEL: pool_name(index)}, "annotations": {"example.com/owner": "ops"}},
    })
}

/// With the list of images that makes up most of a real Node.
pub(crate) fn node<'a>(cluster: &'a Cluster, name: &str, pool: u32) -> NodeSetup<'a> {
    let image = |index: u32| {
        let repository = format!("registry.example.com/apps/app-{index}");
        json!({"names": [format!("{repository}@sha256:{index:064x}"), format!("{repository}:1.0")], "sizeBytes": 50_000_000})
    };
    let node = cluster.node(name).pool(&pool_name(pool)).without_pods();
    node.edit(|node| node["status"]["images"] = (0..20).map(image).collect())
}

pub(crate) fn set(index: u32) -> Value {
    let name = format!("set-{index:04}");
    let container = json!({"name": "app", "image": format!("registry.example.com/apps/{name}:1.0")});
    let pods = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}});
    json!({
        "kind": "YurtAppSet",
        "metadata": {"name": name},
        "spec": {
            "nodepoolSelector": {"matchLabels": {"tier": "store"}},
            "workload": {
                "workloadTemplate": {"deploymentTemplate": {
                    "metadata": {"labels": {"app": name}},
                    "spec": {"replicas": 2, "selector": {"matchLabels": {"app": name}}, "template": pods},
                }},
                "workloadTweaks": [{"pools": [pool_name(0)], "tweaks": {"replicas": 3}}],
            },
        },
    })
}
