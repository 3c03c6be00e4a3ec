//! Label selectors as custom resources hold them. `yurt_kubernetes::selector` matches them against labels.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{field::FieldError, names};

/// A label selector chooses the objects whose labels meet all of its requirements. An empty selector chooses every
/// object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct LabelSelector {
    /// An object must have each of these labels, with exactly the value given here.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: BTreeMap<String, String>,
    /// An object must also meet each of these requirements, which can allow several values or rule values out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<LabelSelectorRequirement>,
}

/// A requirement tests one label of an object.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct LabelSelectorRequirement {
    /// This is the key of the label to test.
    pub key: String,
    /// This says how the label is tested. With `In` it must have one of the values, and with `NotIn` it must be absent
    /// or have none of them. With `Exists` it must be present, and with `DoesNotExist` it must be absent.
    pub operator: String,
    /// These are the values for `In` and `NotIn`, which need at least one. Leave them out for the other operators.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

impl LabelSelector {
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

impl LabelSelectorRequirement {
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
