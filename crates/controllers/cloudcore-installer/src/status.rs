//! `status.edgeruntime`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::condition::{self, Condition, whole_seconds};

use crate::converge::overlaid;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    Enabled,
    Pending,
    Disabled,
}

/// What a framework says about its install.
pub(crate) struct Report {
    pub(crate) phase: Phase,
    /// Why it is not ready, as a fixed word and a sentence.
    pub(crate) obstacle: Option<(&'static str, String)>,
    /// Further fields of the status. One that is left out stays as it is, and a null one goes.
    pub(crate) facts: Value,
    pub(crate) warnings: Vec<String>,
}

impl Report {
    pub(crate) fn blocked(phase: Phase, reason: &'static str, message: String) -> Self {
        Self { phase, obstacle: Some((reason, message)), facts: json!({}), warnings: Vec::new() }
    }

    /// There is no `observedGeneration`: without a status subresource, writing it would raise the generation again.
    pub(crate) fn over(&self, current: &Value, now: Timestamp) -> Value {
        let mut conditions = Vec::<Condition>::deserialize(&current["conditions"]).unwrap_or_default();
        let ready = match &self.obstacle {
            Some((reason, message)) => Condition::new("Ready", false, reason, message),
            None => Condition::new("Ready", true, "Available", ""),
        };
        condition::set(&mut conditions, ready, now);
        let enabled_time = match (self.phase, &current["enabledTime"]) {
            (Phase::Disabled, _) => Value::Null,
            (Phase::Enabled, Value::Null) => json!(whole_seconds(now)),
            (_, known) => known.clone(),
        };
        let warnings = (!self.warnings.is_empty()).then_some(&self.warnings);
        let own =
            json!({"status": self.phase, "enabledTime": enabled_time, "conditions": conditions, "warnings": warnings});
        overlaid(&overlaid(current, &self.facts), &own)
    }
}
