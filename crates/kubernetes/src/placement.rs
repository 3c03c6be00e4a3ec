//! Which nodes should run a DaemonSet's pod.
//!
//! The count in a DaemonSet's status cannot be used for this. It lags, and it drops an offline node once that node is
//! tainted.

use std::collections::BTreeMap;

use serde::Deserialize;
use yurt_api::{
    Meta, Object,
    taint::{PREFER_NO_SCHEDULE, Taint},
};

use crate::{
    cached::node::Node,
    selector::{self, NodeSelector},
    toleration::Toleration,
};

/// The taints under `node.kubernetes.io/` that never exclude a node. The first two come and go with an outage, and
/// Kubernetes lets every daemon pod tolerate the others.
const IGNORED_TAINTS: [&str; 6] =
    ["not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"];

/// The part of a pod's spec that chooses nodes.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DaemonPlacement {
    node_name: String,
    node_selector: BTreeMap<String, String>,
    affinity: Affinity,
    tolerations: Vec<Toleration>,
    host_network: bool,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    node_affinity: NodeAffinity,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Option<NodeSelector>,
}

impl DaemonPlacement {
    /// Whether Kubernetes would make a pod for `node` while it is Ready.
    pub fn includes(&self, node: &Object<Node>) -> bool {
        let required = self.affinity.node_affinity.required.as_ref();
        self.may_include(&node.meta)
            && required.is_none_or(|selector| selector.matches(&node.meta))
            && node.spec.taints.iter().all(|taint| self.passes(taint))
    }

    /// Whether `nodeName` and `nodeSelector` allow the node. This needs only the node's metadata.
    pub fn may_include(&self, node: &Meta) -> bool {
        (self.node_name.is_empty() || self.node_name == node.name())
            && selector::has_all(&node.labels, &self.node_selector)
    }

    fn passes(&self, taint: &Taint) -> bool {
        let condition = taint.key.strip_prefix("node.kubernetes.io/").unwrap_or_default();
        taint.effect == PREFER_NO_SCHEDULE
            || IGNORED_TAINTS.contains(&condition)
            || (self.host_network && condition == "network-unavailable")
            || self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn includes(spec: &Value, taints: &Value) -> bool {
        let node = json!({"metadata": {"name": "n", "labels": {"cores": "4"}}, "spec": {"taints": taints}});
        DaemonPlacement::deserialize(spec).unwrap().includes(&Object::from_value(&node).unwrap())
    }

    #[test]
    fn selectors_and_affinity_choose_nodes() {
        let requiring = |part: &str, key: &str, operator: &str, value: &str| {
            let terms = json!([{}, {part: [{"key": key, "operator": operator, "values": [value]}]}]);
            let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}});
            json!({"affinity": {"nodeAffinity": required}})
        };
        for (spec, expected) in [
            (json!({}), true),
            (json!({"nodeName": "other"}), false),
            (json!({"nodeSelector": {"cores": "4"}}), true),
            (json!({"nodeSelector": {"cores": "8"}}), false),
            (requiring("matchExpressions", "cores", "Gt", "3"), true),
            (requiring("matchExpressions", "cores", "Lt", "4"), false),
            (requiring("matchExpressions", "gpu", "NotIn", "a"), true),
            (requiring("matchExpressions", "gpu", "Exists", ""), false),
            (requiring("matchFields", "metadata.name", "In", "n"), true),
            (requiring("matchFields", "metadata.name", "NotIn", "n"), false),
        ] {
            assert_eq!(includes(&spec, &json!([])), expected, "{spec}");
        }
    }

    #[test]
    fn only_a_lasting_taint_that_is_not_tolerated_excludes_a_node() {
        for (key, spec, expected) in [
            ("dedicated", json!({}), false),
            ("dedicated", json!({"tolerations": [{"key": "dedicated", "operator": "Exists"}]}), true),
            ("node.kubernetes.io/unreachable", json!({}), true),
            ("node.kubernetes.io/network-unavailable", json!({}), false),
            ("node.kubernetes.io/network-unavailable", json!({"hostNetwork": true}), true),
        ] {
            assert_eq!(includes(&spec, &json!([{"key": key, "effect": "NoSchedule"}])), expected, "{key} {spec}");
        }
    }
}
