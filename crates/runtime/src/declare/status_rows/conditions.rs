//! What an object's conditions say about its health.

use std::collections::HashSet;

use yurt_api::{
    Reason, Severity,
    condition::{Condition, READY, RECONCILING, STALLED},
};

use super::{Health, StatusRow};
use crate::Registration;

/// The declared reasons, by which a condition that was read from the cluster is judged.
#[derive(Debug, Default)]
pub struct KnownReasons {
    needing_repair: HashSet<&'static str>,
}

impl KnownReasons {
    /// The reasons that these controllers write, and those that they declare for other programs.
    pub fn of<'r>(controllers: impl IntoIterator<Item = &'r Registration>) -> Self {
        let declared = controllers.into_iter().flat_map(|controller| {
            let own = controller.reports.iter().flat_map(|reports| reports.reasons);
            own.chain(controller.status_kinds.iter().flat_map(|listed| listed.foreign_reasons))
        });
        declared.copied().collect()
    }

    /// What an unmet condition with this reason means. A reason that nobody declared counts as waiting.
    pub fn health(&self, reason: &str) -> Health {
        if self.needing_repair.contains(reason) { Health::Failing } else { Health::Waiting }
    }
}

impl FromIterator<Reason> for KnownReasons {
    fn from_iter<I: IntoIterator<Item = Reason>>(reasons: I) -> Self {
        let needs_repair = |reason: &Reason| matches!(reason.severity, Severity::Failing | Severity::Invalid);
        Self { needing_repair: reasons.into_iter().filter(needs_repair).map(|reason| reason.name).collect() }
    }
}

/// A type of condition that reports a problem while it is True.
pub struct NegativeCondition {
    pub name: &'static str,
    pub health: Health,
}

impl StatusRow {
    /// Adds the problem that each condition reports. Unless it is one of `negative`, it reports one while it is False.
    pub fn judge_conditions<'c>(
        &mut self,
        conditions: impl IntoIterator<Item = &'c Condition>,
        negative: &[NegativeCondition],
        reasons: &KnownReasons,
    ) {
        // `Stalled` and `Reconciling` sum up the others, so their message is preferred.
        let (summaries, details): (Vec<_>, Vec<_>) =
            conditions.into_iter().partition(|condition| condition.name == STALLED || condition.name == RECONCILING);
        for summary in summaries.iter().filter(|summary| summary.holds()) {
            self.add_problem(
                if summary.name == STALLED { Health::Failing } else { Health::Waiting },
                describe(summary),
            );
        }
        // Beside them, `Ready` only repeats what they say.
        for detail in details.into_iter().filter(|detail| summaries.is_empty() || detail.name != READY) {
            match negative.iter().find(|negative| negative.name == detail.name) {
                Some(negative) if detail.holds() => self.add_problem(negative.health, describe(detail)),
                None if detail.status == "False" => self.add_problem(reasons.health(&detail.reason), describe(detail)),
                _ => {}
            }
        }
    }
}

fn describe(Condition { name, status, reason, message, .. }: &Condition) -> String {
    let text = if message.is_empty() { format!("{name} is {status}: {reason}") } else { message.clone() };
    text.trim_end_matches(": ").into()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use yurt_api::{Meta, kind};

    use super::*;
    use crate::status_rows::StatusSection;

    const SECTION: StatusSection = StatusSection { title: "", columns: &[], max_rows: 1, mixes_kinds: false };

    fn health(name: &str, status: &str, reason: &str) -> Health {
        let declared =
            [("Broken", Severity::Failing), ("Typo", Severity::Invalid), ("RetryOnError", Severity::Waiting)];
        let reasons = declared.into_iter().map(|(name, severity)| Reason { name, severity, about: "" }).collect();
        let condition = serde_json::from_value(json!({"type": name, "status": status, "reason": reason})).unwrap();
        let mut row = StatusRow::new(kind::NODE, &Meta::default(), &SECTION, Vec::new(), Value::Null);
        row.judge_conditions(
            [&condition],
            &[NegativeCondition { name: "Degraded", health: Health::Failing }],
            &reasons,
        );
        row.health
    }

    #[test]
    fn an_unmet_condition_is_judged_by_the_declared_severity_and_not_by_its_words() {
        assert_eq!(health("Synced", "False", "Broken"), Health::Failing);
        assert_eq!(health("Synced", "False", "Typo"), Health::Failing);
        assert_eq!(health("Synced", "False", "RetryOnError"), Health::Waiting);
        assert_eq!(health("Synced", "False", "Undeclared"), Health::Waiting);
        assert_eq!(health("Synced", "Unknown", "Broken"), Health::Healthy);
    }

    #[test]
    fn a_negative_condition_is_a_problem_only_while_it_is_true() {
        assert_eq!(health("Degraded", "True", ""), Health::Failing);
        assert_eq!(health("Degraded", "False", "Broken"), Health::Healthy);
    }
}
