//! The terms of a required node affinity.

use serde::Deserialize;
use yurt_api::Meta;

use super::Operator;

/// Selects the nodes that match any of its terms.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeSelector {
    node_selector_terms: Vec<NodeSelectorTerm>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeSelectorTerm {
    match_expressions: Vec<NodeSelectorRequirement>,
    match_fields: Vec<NodeSelectorRequirement>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct NodeSelectorRequirement {
    key: String,
    operator: String,
    values: Vec<String>,
}

impl NodeSelector {
    pub(crate) fn matches(&self, node: &Meta) -> bool {
        self.node_selector_terms.iter().any(|term| term.matches(node))
    }
}

impl NodeSelectorTerm {
    /// An empty term matches no node. The only field that one can name is `metadata.name`.
    fn matches(&self, node: &Meta) -> bool {
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_expressions.iter().all(|label| label.accepts(node.labels.get(&label.key)))
            && self.match_fields.iter().all(|field| field.accepts(Some(node.name())))
    }
}

impl NodeSelectorRequirement {
    fn accepts(&self, value: Option<&str>) -> bool {
        Operator::from_name(&self.operator).is_some_and(|operator| operator.accepts(&self.values, value))
    }
}
