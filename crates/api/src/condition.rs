//! Status conditions.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ConditionType, Reason};

/// Messages may quote a server's error, so they are cut to this many bytes.
const MAX_MESSAGE: usize = 2048;

/// A condition states one fact about an object, in the form that `kubectl wait` reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    /// This names the fact, such as `Ready`. An object has at most one condition of each type.
    #[serde(rename = "type")]
    pub name: String,
    /// This says whether the fact holds. It is `True`, `False` or `Unknown`.
    pub status: String,
    /// This is the cause of the present status, as one word that programs can rely on.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// This explains the present status to a person. Its wording may change between releases.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// This is the time at which the status last changed. A new reason or message alone does not move it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::crd::date_time")]
    pub last_transition_time: Option<Timestamp>,
}

impl Condition {
    pub fn new(name: ConditionType, holds: bool, reason: Reason, message: impl Into<String>) -> Self {
        Self::relayed(name, holds, reason.name, message)
    }

    /// For a condition whose status says all that there is to say.
    pub fn without_reason(name: ConditionType, holds: bool, message: impl Into<String>) -> Self {
        Self::relayed(name, holds, "", message)
    }

    /// With a reason that was read from an object, such as a Job's own.
    pub fn relayed(name: ConditionType, holds: bool, reason: &str, message: impl Into<String>) -> Self {
        let name = name.name;
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE));
        let status = if holds { "True" } else { "False" }.to_owned();
        Self { name: name.to_owned(), status, reason: reason.to_owned(), message, last_transition_time: None }
    }

    pub fn holds(&self) -> bool {
        self.status == "True"
    }
}

pub fn find(conditions: &[Condition], name: impl AsRef<str>) -> Option<&Condition> {
    conditions.iter().find(|condition| condition.name == name.as_ref())
}

/// Adds or replaces one condition and leaves the others alone. Its time moves only when its status does.
pub fn set(conditions: &mut Vec<Condition>, mut condition: Condition, now: Timestamp) {
    let previous = find(conditions, &condition.name).filter(|previous| previous.status == condition.status);
    condition.last_transition_time = previous.map_or(Some(whole_seconds(now)), |same| same.last_transition_time);
    // A list that was stored with a repeated type would keep a stale copy, and server-side apply refuses it.
    let mut seen = BTreeSet::new();
    conditions.retain(|existing| seen.insert(existing.name.clone()));
    match conditions.iter_mut().find(|existing| existing.name == condition.name) {
        Some(existing) => *existing = condition,
        None => conditions.push(condition),
    }
}

crate::reports! {
    conditions {
        /// Whether the object is as its spec asks. If it is not, the reason and the message say why.
        pub READY = "Ready";
        /// Whether the object is on its way, or waits for something that will come by itself.
        pub RECONCILING = "Reconciling";
        /// Whether the object needs a person before it can go on.
        pub STALLED = "Stalled";
    }
    reasons {
        /// The object is as its spec asks.
        pub IS_READY = "Ready", Normal;
    }
}

/// Where an object stands, as kstatus and so Helm and Flux read it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    /// It is on its way, or waits for something that will come by itself.
    Reconciling {
        reason: String,
        message: String,
    },
    /// It needs a person.
    Stalled {
        reason: String,
        message: String,
    },
}

impl Readiness {
    pub fn reconciling(reason: Reason, message: impl Into<String>) -> Self {
        Self::Reconciling { reason: reason.name.into(), message: message.into() }
    }

    pub fn stalled(reason: Reason, message: impl Into<String>) -> Self {
        Self::Stalled { reason: reason.name.into(), message: message.into() }
    }

    /// What `conditions` say, if one of the three is True.
    pub fn of(conditions: &[Condition]) -> Option<Self> {
        let holding = |name| find(conditions, name).filter(|condition| condition.holds());
        (holding(STALLED).map(|it| Self::Stalled { reason: it.reason.clone(), message: it.message.clone() }))
            .or_else(|| {
                holding(RECONCILING)
                    .map(|it| Self::Reconciling { reason: it.reason.clone(), message: it.message.clone() })
            })
            .or_else(|| holding(READY).map(|_| Self::Ready))
    }

    /// `Ready`, `Reconciling` and `Stalled`, of which exactly one is True.
    pub fn conditions(&self) -> [Condition; 3] {
        let (holding, reason, message) = match self {
            Self::Ready => (READY, IS_READY.name, ""),
            Self::Reconciling { reason, message } => (RECONCILING, reason.as_str(), message.as_str()),
            Self::Stalled { reason, message } => (STALLED, reason.as_str(), message.as_str()),
        };
        [READY, RECONCILING, STALLED].map(|name| {
            let explains = name == READY || name == holding;
            Condition::relayed(name, name == holding, reason, if explains { message } else { "" })
        })
    }
}

/// Sets the three conditions that kstatus reads, and leaves the others alone.
pub fn set_readiness(conditions: &mut Vec<Condition>, readiness: &Readiness, now: Timestamp) {
    for condition in readiness.conditions() {
        set(conditions, condition, now);
    }
}

/// The API stores times to the second.
pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOAKING: Reason = Reason { name: "Soaking", ..IS_READY };
    const HALTED: Reason = Reason { name: "Halted", ..IS_READY };

    #[test]
    fn readiness_is_read_back_from_its_conditions() {
        for readiness in [Readiness::Ready, Readiness::reconciling(SOAKING, "a"), Readiness::stalled(HALTED, "b")] {
            assert_eq!(Readiness::of(&readiness.conditions()), Some(readiness));
        }
        assert_eq!(
            Readiness::of(&[Condition::new(ConditionType { name: "AppReady", ..READY }, true, IS_READY, "")]),
            None
        );
    }

    #[test]
    fn the_time_moves_only_with_the_status() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut conditions = Vec::new();
        set(&mut conditions, Condition::relayed(READY, false, "A", ""), at(1));
        set(&mut conditions, Condition::relayed(READY, false, "B", ""), at(2));
        assert_eq!((conditions[0].reason.as_str(), conditions[0].last_transition_time), ("B", Some(at(1))));
        set(&mut conditions, Condition::relayed(READY, true, "C", ""), at(3));
        assert_eq!((conditions.len(), conditions[0].last_transition_time), (1, Some(at(3))));
    }
}
