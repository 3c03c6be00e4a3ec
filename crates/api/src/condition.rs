//! Status conditions.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Messages may quote a server's error, so they are cut to this many bytes.
const MAX_MESSAGE: usize = 2048;

/// One fact about an object, in the form that `kubectl wait` reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub name: String,
    /// True, False or Unknown.
    pub status: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// When the status last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::crd::date_time")]
    pub last_transition_time: Option<Timestamp>,
}

impl Condition {
    pub fn new(name: &str, holds: bool, reason: &str, message: impl Into<String>) -> Self {
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE));
        let status = if holds { "True" } else { "False" }.to_owned();
        Self { name: name.to_owned(), status, reason: reason.to_owned(), message, last_transition_time: None }
    }

    pub fn holds(&self) -> bool {
        self.status == "True"
    }
}

pub fn find<'c>(conditions: &'c [Condition], name: &str) -> Option<&'c Condition> {
    conditions.iter().find(|condition| condition.name == name)
}

/// Adds or replaces one condition and leaves the others alone. Its time moves only when its status does.
pub fn set(conditions: &mut Vec<Condition>, mut condition: Condition, now: Timestamp) {
    let previous = find(conditions, &condition.name).filter(|previous| previous.status == condition.status);
    condition.last_transition_time = previous.map_or(Some(whole_seconds(now)), |same| same.last_transition_time);
    match conditions.iter_mut().find(|existing| existing.name == condition.name) {
        Some(existing) => *existing = condition,
        None => conditions.push(condition),
    }
}

/// The API stores times to the second.
pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_moves_only_with_the_status() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut conditions = Vec::new();
        set(&mut conditions, Condition::new("Ready", false, "A", ""), at(1));
        set(&mut conditions, Condition::new("Ready", false, "B", ""), at(2));
        assert_eq!((conditions[0].reason.as_str(), conditions[0].last_transition_time), ("B", Some(at(1))));
        set(&mut conditions, Condition::new("Ready", true, "C", ""), at(3));
        assert_eq!((conditions.len(), conditions[0].last_transition_time), (1, Some(at(3))));
    }
}
