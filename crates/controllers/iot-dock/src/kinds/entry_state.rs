//! What a round found out about one object, and the conditions that say so.

use serde_json::Value;
use yurt_api::{ConditionType, Key, Reason, condition::Condition};

use crate::{edgex::Error, reasons};

const LOST: &str = "EdgeX no longer has it, so this may be the last copy. Set spec.managed on a device to put that back \
    with its service and profile, or delete what is not needed";

#[derive(Debug)]
pub(crate) enum EntryState {
    /// `refusal` is why the entry could not be made to follow the spec.
    Present { entry: Value, refusal: Option<Error> },
    /// EdgeX lacks it, and would not take it.
    Absent(Error),
    /// EdgeX had it, and nothing shows that someone deleted it there.
    Lost,
    /// EdgeX could not be asked.
    Unknown(Error),
    /// This other object stands for the entry.
    Duplicate(Key),
}

/// A condition's reason and message.
pub(super) type SyncProblem = (Reason, String);

impl EntryState {
    pub(crate) fn entry(&self) -> Option<&Value> {
        if let Self::Present { entry, .. } = self { Some(entry) } else { None }
    }

    /// What an outage leaves unknown stays as it was, which spares the link a write for every object.
    pub(super) fn is_synced(&self, was_synced: bool) -> bool {
        match self {
            Self::Present { .. } => true,
            Self::Unknown(_) => was_synced,
            Self::Absent(_) | Self::Lost | Self::Duplicate(_) => false,
        }
    }

    pub(super) fn problem(&self) -> Option<SyncProblem> {
        match self {
            Self::Present { refusal, .. } => refusal.as_ref().map(|error| (reasons::UPDATE_FAILED, error.to_string())),
            Self::Absent(error) => Some((reasons::CREATE_FAILED, error.to_string())),
            Self::Lost => Some((reasons::LOST, LOST.into())),
            Self::Unknown(error) => Some((reasons::EDGEX_UNAVAILABLE, error.to_string())),
            Self::Duplicate(holder) => Some((
                reasons::DUPLICATE,
                format!("{} has the same name in EdgeX; delete one of the two", holder.name()),
            )),
        }
    }

    /// `<kind>Synced` and `<kind>Managing`. `further` counts if nothing else keeps the object from being managed.
    pub(super) fn conditions(
        &self,
        [synced_type, managing_type]: [ConditionType; 2],
        synced: bool,
        managed: bool,
        further: Option<SyncProblem>,
    ) -> [Condition; 2] {
        let managing = if managed { self.problem().or(further) } else { Some((reasons::NOT_MANAGED, String::new())) };
        [(synced_type, self.problem().filter(|_| !synced)), (managing_type, managing)].map(|(name, problem)| {
            match problem {
                Some((reason, message)) => Condition::new(name, false, reason, message),
                None => Condition::without_reason(name, true, ""),
            }
        })
    }
}
