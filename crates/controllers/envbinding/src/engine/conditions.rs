//! The conditions that OCM and Karmada report on their objects.

use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
pub(super) struct HubConditions(Vec<HubCondition>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct HubCondition {
    #[serde(rename = "type")]
    name: String,
    pub(super) status: String,
    pub(super) reason: String,
    pub(super) message: String,
    observed_generation: Option<i64>,
}

impl HubConditions {
    /// Those in an object's status. If they cannot be read, there are none, so nothing counts as applied or online.
    pub(super) fn of(object: &Value) -> Self {
        Self::deserialize(&object["status"]["conditions"]).unwrap_or_default()
    }

    pub(super) fn get(&self, name: &str) -> Option<&HubCondition> {
        self.0.iter().find(|condition| condition.name == name)
    }

    pub(super) fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|condition| condition.status == "True")
    }

    pub(super) fn observed_generation(&self, name: &str) -> Option<i64> {
        self.get(name)?.observed_generation
    }
}
