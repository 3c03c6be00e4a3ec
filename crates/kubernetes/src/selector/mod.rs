//! Selectors in their three forms: the `LabelSelector` of a manifest, the text that `kubectl --selector` takes, and
//! the terms of a node affinity. Each is a list of requirements, and one function tests a requirement for all three.

mod node;
mod text;

use std::cmp::Ordering;

use yurt_api::{
    Labels,
    selector::{LabelSelector, LabelSelectorRequirement},
};

pub(crate) use self::node::NodeSelector;
pub use self::text::TextSelector;

/// Chooses objects by their labels.
pub trait Selector {
    fn matches(&self, labels: &Labels) -> bool;
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

impl Operator {
    fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "In" => Self::In,
            "NotIn" => Self::NotIn,
            "Exists" => Self::Exists,
            "DoesNotExist" => Self::DoesNotExist,
            "Gt" => Self::Gt,
            "Lt" => Self::Lt,
            _ => return None,
        })
    }

    /// Whether a requirement with these `values` is met by `label`, which is `None` if the object lacks it.
    fn accepts(self, values: &[impl AsRef<str>], label: Option<&str>) -> bool {
        let is_listed = || label.is_some_and(|label| values.iter().any(|value| value.as_ref() == label));
        let order = || Some(label?.parse::<i64>().ok()?.cmp(&values.first()?.as_ref().parse().ok()?));
        match self {
            Self::In => is_listed(),
            Self::NotIn => !is_listed(),
            Self::Exists => label.is_some(),
            Self::DoesNotExist => label.is_none(),
            Self::Gt => order() == Some(Ordering::Greater),
            Self::Lt => order() == Some(Ordering::Less),
        }
    }
}

impl Selector for LabelSelector {
    /// A malformed selector matches nothing. Call [`LabelSelector::check`] before reading that as "none is wanted".
    fn matches(&self, labels: &Labels) -> bool {
        let is_met = |LabelSelectorRequirement { key, operator, values }: &LabelSelectorRequirement| {
            let well_formed = Operator::from_name(operator).filter(|operator| match operator {
                Operator::In | Operator::NotIn => !values.is_empty(),
                Operator::Exists | Operator::DoesNotExist => values.is_empty(),
                Operator::Gt | Operator::Lt => false,
            });
            well_formed.is_some_and(|operator| operator.accepts(values, labels.get(key)))
        };
        has_all(labels, &self.match_labels) && self.match_expressions.iter().all(is_met)
    }
}

/// Whether `labels` has each of the `wanted` keys with that value, as `matchLabels` and `nodeSelector` ask.
pub fn has_all<'w>(labels: &Labels, wanted: impl IntoIterator<Item = (&'w String, &'w String)>) -> bool {
    wanted.into_iter().all(|(key, value)| labels.get(key) == Some(value))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn expression(operator: &str, values: &[&str]) -> LabelSelector {
        let requirement: Value = json!({"key": "tier", "operator": operator, "values": values});
        serde_json::from_value(json!({"matchExpressions": [requirement]})).unwrap()
    }

    #[test]
    fn operators_treat_a_missing_label_as_kubernetes_does() {
        let (store, bare) = (Labels::from_iter([("tier", "store")]), Labels::default());
        for (selector, on_store, on_bare) in [
            (expression("In", &["store"]), true, false),
            (expression("NotIn", &["store"]), false, true),
            (expression("Exists", &[]), true, false),
            (expression("DoesNotExist", &[]), false, true),
            (LabelSelector::default(), true, true),
        ] {
            assert_eq!((selector.matches(&store), selector.matches(&bare)), (on_store, on_bare), "{selector:?}");
            assert_eq!(selector.check("s"), Ok(()));
        }
    }

    #[test]
    fn a_malformed_selector_names_its_field_and_matches_nothing() {
        for (selector, field) in [(expression("in", &["a"]), "operator"), (expression("NotIn", &[]), "values")] {
            assert_eq!(selector.check("s").unwrap_err().path, format!("s.matchExpressions[0].{field}"));
            assert!(!selector.matches(&Labels::default()));
        }
    }
}
