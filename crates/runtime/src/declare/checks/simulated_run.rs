//! What the controllers would do to a cluster, found by running their planners on a copy in memory.

use serde_json::Value;
use yurt_api::{Kind, Reason, json};

use super::{CannotCheck, CheckResult};
use crate::{Event, simulation::ObjectChange};

/// Its methods give the lines of a finding. They name objects and fields, and never quote a field's value.
#[derive(Default)]
pub struct SimulatedRun {
    pub changes: Vec<ObjectChange>,
    pub warnings: Vec<Event>,
    /// The first thing that could not be simulated.
    pub gap: Option<CannotCheck>,
}

impl SimulatedRun {
    /// The objects of `kind` that would be deleted.
    pub fn deleted(&self, kind: &Kind) -> Vec<String> {
        let of_kind = self.changes.iter().filter(|change| change.kind == kind);
        let deleted = of_kind.filter(|change| matches!(change.live_versions(), (Some(_), None)));
        deleted.map(|change| change.describe("deleted")).collect()
    }

    /// The objects that would stay, and for whose kind, old form and new form `is_wanted` holds. `how` ends each line.
    pub fn edited(&self, how: &str, is_wanted: impl Fn(&Kind, &Value, &Value) -> bool) -> Vec<String> {
        let wanted = self.changes.iter().filter(|change| match change.live_versions() {
            (Some(before), Some(after)) => is_wanted(change.kind, before, after),
            _ => false,
        });
        wanted.map(|change| change.describe(how)).collect()
    }

    /// The objects that would get a warning with this reason.
    pub fn warned(&self, reason: Reason) -> Vec<String> {
        self.warnings.iter().filter(|event| event.reason == reason).map(|event| event.subject.to_string()).collect()
    }

    /// The objects that would get a warning with a wanted reason, each with the warning's message.
    pub fn warned_with_message(&self, is_wanted: impl Fn(Reason) -> bool) -> Vec<String> {
        let wanted = self.warnings.iter().filter(|event| is_wanted(event.reason));
        wanted.map(|event| format!("{}: {}", event.subject, event.message)).collect()
    }

    /// A check that reads the run ends with this, so that it does not pass on a part of the cluster.
    pub fn require_complete(&self) -> CheckResult {
        self.gap.clone().map_or(Ok(()), Err)
    }
}

impl ObjectChange {
    /// A line of a finding, such as `Pod shop/web-0: deleted`.
    pub fn describe(&self, how: &str) -> String {
        format!("{} {}: {how}", self.kind, self.key)
    }

    /// The old and the new form. An object that is being deleted counts as gone.
    fn live_versions(&self) -> (Option<&Value>, Option<&Value>) {
        let is_live = |object: &&Value| !json::is_terminating(object);
        (self.before.as_ref().filter(is_live), self.after.as_ref().filter(is_live))
    }
}
