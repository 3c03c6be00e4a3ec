//! Which nodes should run a DaemonSet's pod.
//!
//! The DaemonSet's own count will not do: it lags, and leaves out an offline node only once that is tainted.

use std::collections::BTreeMap;

use serde::Deserialize;
use yurt_api::{
    Meta, Object,
    taint::{PREFER_NO_SCHEDULE, Taint},
};
use yurt_kubernetes::cached::{node::Node, pod::Toleration};

/// The first two come and go with an outage. Kubernetes lets every daemon pod tolerate the others.
const IGNORED_TAINTS: [&str; 6] =
    ["not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"];

/// The part of a pod's spec that chooses nodes.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Placement {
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
    required: Option<Terms>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Terms {
    node_selector_terms: Vec<Term>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    match_expressions: Vec<Requirement>,
    match_fields: Vec<Requirement>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Requirement {
    key: String,
    operator: String,
    values: Vec<String>,
}

impl Placement {
    /// Whether Kubernetes would make a pod for `node` while it is Ready.
    pub(super) fn includes(&self, node: &Object<Node>) -> bool {
        let required = self.affinity.node_affinity.required.as_ref();
        self.may_include(&node.meta)
            && required.is_none_or(|terms| terms.node_selector_terms.iter().any(|term| term.matches(node)))
            && node.spec.taints.iter().all(|taint| self.passes(taint))
    }

    /// As far as the node's name and the plain selector tell.
    pub(super) fn may_include(&self, node: &Meta) -> bool {
        (self.node_name.is_empty() || self.node_name == node.name())
            && self.node_selector.iter().all(|(key, value)| node.labels.get(key) == Some(value))
    }

    fn passes(&self, taint: &Taint) -> bool {
        let condition = taint.key.strip_prefix("node.kubernetes.io/").unwrap_or_default();
        taint.effect == PREFER_NO_SCHEDULE
            || IGNORED_TAINTS.contains(&condition)
            || (self.host_network && condition == "network-unavailable")
            || self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
    }
}

impl Term {
    /// An empty term matches no node. The only field that one can name is `metadata.name`.
    fn matches(&self, node: &Object<Node>) -> bool {
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_expressions.iter().all(|label| label.accepts(node.meta.labels.get(&label.key)))
            && self.match_fields.iter().all(|field| field.accepts(Some(node.meta.name())))
    }
}

impl Requirement {
    fn accepts(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|candidate| candidate == value));
        let order = || Some(value?.parse::<i64>().ok()?.cmp(&self.values.first()?.parse().ok()?));
        match self.operator.as_str() {
            "In" => listed(),
            "NotIn" => !listed(),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => order().is_some_and(std::cmp::Ordering::is_gt),
            "Lt" => order().is_some_and(std::cmp::Ordering::is_lt),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn includes(spec: &Value, taints: &Value) -> bool {
        let node = json!({"metadata": {"name": "n", "labels": {"cores": "4"}}, "spec": {"taints": taints}});
        Placement::deserialize(spec).unwrap().includes(&Object::from_value(&node).unwrap())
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
