//! `status.edgeruntime`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::{
    Reason,
    condition::{self, Condition, READY, RECONCILING, Readiness, STALLED, whole_seconds},
};
use yurt_runtime::reasons::WRITE_REFUSED;

use crate::{
    overlay::overlaid,
    reasons::{AVAILABLE, DISABLED, INVALID_SPEC},
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RuntimePhase {
    Enabled,
    Pending,
    Disabled,
}

/// What a runtime says about its install.
pub(crate) struct RuntimeStatus {
    pub(crate) phase: RuntimePhase,
    /// Why it is not ready.
    pub(crate) not_ready: Option<(Reason, String)>,
    /// Further fields of the status. One that is left out stays as it is, and a null one goes.
    pub(crate) details: Value,
    pub(crate) warnings: Vec<String>,
}

impl RuntimeStatus {
    pub(crate) fn blocked(phase: RuntimePhase, reason: Reason, message: String) -> Self {
        Self { phase, not_ready: Some((reason, message)), details: json!({}), warnings: Vec::new() }
    }

    fn conditions(&self) -> [Condition; 3] {
        let at_rest = |is_ready, reason, message| {
            [(READY, is_ready, message), (RECONCILING, false, ""), (STALLED, false, "")]
                .map(|(name, holds, message)| Condition::new(name, holds, reason, message))
        };
        match self.not_ready.as_ref().map(|(reason, message)| (*reason, message.as_str())) {
            None => at_rest(true, AVAILABLE, ""),
            Some((DISABLED, message)) => at_rest(false, DISABLED, message),
            Some((reason @ (INVALID_SPEC | WRITE_REFUSED), message)) => {
                Readiness::stalled(reason, message).conditions()
            }
            Some((reason, message)) => Readiness::reconciling(reason, message).conditions(),
        }
    }

    /// There is no `observedGeneration`: without a status subresource, writing it would raise the generation again.
    pub(crate) fn over(&self, current: &Value, now: Timestamp) -> Value {
        let mut conditions = Vec::<Condition>::deserialize(&current["conditions"]).unwrap_or_default();
        for condition in self.conditions() {
            condition::set(&mut conditions, condition, now);
        }
        let enabled_time = match (self.phase, &current["enabledTime"]) {
            (RuntimePhase::Disabled, _) => Value::Null,
            (RuntimePhase::Enabled, Value::Null) => json!(whole_seconds(now)),
            (_, known) => known.clone(),
        };
        let warnings = (!self.warnings.is_empty()).then_some(&self.warnings);
        let own =
            json!({"status": self.phase, "enabledTime": enabled_time, "conditions": conditions, "warnings": warnings});
        overlaid(&overlaid(current, &self.details), &own)
    }
}
