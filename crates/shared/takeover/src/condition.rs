//! A record that is kept as a condition of the adopted object.

use yurt_api::{
    ConditionType, Reason,
    condition::{self, Condition},
};

/// A condition that is True if the controller acts on the object, and False if it leaves the object alone.
pub struct ConditionRecord(ConditionType);

impl ConditionRecord {
    pub const fn new(name: ConditionType) -> Self {
        Self(name)
    }

    /// Whether the object is acted on. `None` at first sight.
    pub fn read(&self, conditions: &[Condition]) -> Option<bool> {
        condition::find(conditions, self.0).map(Condition::holds)
    }

    /// The condition to store with the rest of the object's status.
    pub fn condition(&self, is_acted_on: bool, reason: Reason, message: impl Into<String>) -> Condition {
        Condition::new(self.0, is_acted_on, reason, message)
    }
}
