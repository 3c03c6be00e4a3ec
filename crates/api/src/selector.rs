//! Label selectors.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Labels, field::FieldError, names};

/// Selects the objects whose labels meet every requirement. An empty selector selects all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct LabelSelector {
    /// Labels that must be present with these values.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: BTreeMap<String, String>,
    /// Further requirements.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<Requirement>,
}

/// A test of one label.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct Requirement {
    pub key: String,
    /// In, NotIn, Exists or DoesNotExist.
    pub operator: String,
    /// Needed by In and NotIn; not allowed otherwise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

impl LabelSelector {
    /// A malformed selector matches nothing. [`Self::check`] it before reading that as "none is wanted".
    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|requirement| requirement.matches(labels))
    }

    /// The first fault of the selector that stands at `path`.
    pub fn check(&self, path: &str) -> Result<(), FieldError> {
        for (key, value) in &self.match_labels {
            names::check_key(key)
                .and(names::check_label_value(value))
                .map_err(|problem| FieldError::new(format!("{path}.matchLabels[{key}]"), problem))?;
        }
        for (index, requirement) in self.match_expressions.iter().enumerate() {
            requirement.check().map_err(|(field, problem)| {
                FieldError::new(format!("{path}.matchExpressions[{index}].{field}"), problem)
            })?;
        }
        Ok(())
    }
}

impl Requirement {
    fn matches(&self, labels: &Labels) -> bool {
        let value = labels.get(&self.key);
        let listed = value.is_some_and(|value| self.values.iter().any(|candidate| candidate == value));
        match (self.operator.as_str(), self.values.is_empty()) {
            ("In", false) => listed,
            ("NotIn", false) => !listed,
            ("Exists", true) => value.is_some(),
            ("DoesNotExist", true) => value.is_none(),
            _ => false,
        }
    }

    fn check(&self) -> Result<(), (&'static str, &'static str)> {
        names::check_key(&self.key).map_err(|problem| ("key", problem))?;
        match (self.operator.as_str(), self.values.is_empty()) {
            ("In" | "NotIn", true) => Err(("values", "In and NotIn need at least one value")),
            ("Exists" | "DoesNotExist", false) => Err(("values", "Exists and DoesNotExist take no values")),
            ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {
                self.values.iter().try_for_each(|value| names::check_label_value(value).map_err(|why| ("values", why)))
            }
            _ => Err(("operator", "use In, NotIn, Exists or DoesNotExist, in this letter case")),
        }
    }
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
