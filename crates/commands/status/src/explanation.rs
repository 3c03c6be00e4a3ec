//! Why one object is where it is, in the planners' words.

use serde::Serialize;
use yurt_api::condition::Condition;
use yurt_runtime::{ObjectRef, Plan};

use crate::{report::Item, text::mentions};

#[derive(Debug, Default, PartialEq, Serialize)]
pub(crate) struct Explanation {
    pub(crate) waits: Vec<String>,
    pub(crate) warnings: Vec<String>,
    /// What this manager would write now. While it leads, these are gone in a moment.
    pub(crate) due: Vec<String>,
    /// Why some planner could not be asked.
    pub(crate) unasked: Vec<String>,
    pub(crate) conditions: Vec<Condition>,
}

impl Explanation {
    /// What the item says of itself.
    pub(crate) fn of(item: &Item) -> Self {
        let redacted = |it: &Condition| Condition { message: yurt_redact::message(&it.message), ..it.clone() };
        Self { conditions: item.conditions.iter().map(redacted).collect(), ..Self::default() }
    }

    /// Takes everything from a plan for the item itself, and from a shared one only what concerns it.
    pub(crate) fn add(&mut self, item: &Item, plan: &Plan, is_shared: bool) {
        let is_item = |subject: &ObjectRef| subject.kind.name == item.kind && subject.key == item.key();
        let waits = plan.waits.iter().map(|wait| &wait.message).filter(|wait| !is_shared || mentions(wait, &item.name));
        self.waits.extend(waits.map(|wait| yurt_redact::message(wait)));
        for notice in &plan.notices {
            let message = yurt_redact::message(&notice.message);
            if !is_item(&notice.subject) {
                self.warnings.extend((!is_shared).then(|| format!("{}: {message}", notice.subject)));
            } else if !self.waits.contains(&message) {
                self.warnings.push(message);
            }
        }
        let changes = plan.changes().filter(|change| change.subresource != Some("status"));
        let changes = changes.filter(|change| !is_shared || is_item(&change.subject));
        self.due.extend(changes.map(|change| format!("{change}, because {}", change.reason)));
    }
}
