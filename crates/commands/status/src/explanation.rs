//! Why one object is where it is, in the planners' words.

use serde::Serialize;
use yurt_api::condition::Condition;
use yurt_runtime::{ObjectRef, Plan, status_rows::StatusRow};

use crate::catalog::is_same_kind;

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
    /// It begins with the object's own conditions.
    pub(crate) fn of(row: &StatusRow) -> Self {
        let redacted = |it: &Condition| Condition { message: yurt_redact::message(&it.message), ..it.clone() };
        Self { conditions: row.conditions.iter().map(redacted).collect(), ..Self::default() }
    }

    /// Takes everything from a plan for the object itself. From a plan for its group, it takes only what has the
    /// object as its subject.
    pub(crate) fn add(&mut self, row: &StatusRow, plan: &Plan, is_for_group: bool) {
        let is_the_object = |subject: &ObjectRef| is_same_kind(subject.kind, row.kind) && subject.key == row.key;
        let waits = plan.waits.iter().filter(|wait| !is_for_group || wait.subject.as_ref().is_some_and(is_the_object));
        self.waits.extend(waits.map(|wait| yurt_redact::message(&wait.message)));
        for notice in &plan.notices {
            let message = yurt_redact::message(&notice.message);
            if !is_the_object(&notice.subject) {
                self.warnings.extend((!is_for_group).then(|| format!("{}: {message}", notice.subject)));
            } else if !self.waits.contains(&message) {
                self.warnings.push(message);
            }
        }
        let changes = plan.changes().filter(|change| change.subresource != Some("status"));
        let changes = changes.filter(|change| !is_for_group || is_the_object(&change.subject));
        self.due.extend(changes.map(|change| format!("{change}, because {}", change.reason)));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_api::{condition::IS_READY, nodepool};
    use yurt_runtime::status_rows::Health;

    use super::*;

    #[test]
    fn a_groups_wait_belongs_to_its_subject_whatever_its_message_names() {
        let mut plan = Plan::new();
        for (name, message) in [("site", "it is silent"), ("b", "b is held until its site is heard from")] {
            plan.object_waits(
                ObjectRef::of_json(nodepool::KIND, &json!({"metadata": {"name": name}})),
                IS_READY,
                message,
            );
        }
        let mut explanation = Explanation::default();
        explanation.add(&crate::tests::pool("site", Health::Healthy), &plan, true);
        assert_eq!(explanation.waits, ["it is silent"]);
    }
}
