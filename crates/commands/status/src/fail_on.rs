//! What `--fail-on` makes of a report.

use yurt_api::names::some_of;
use yurt_runtime::status_rows::{Health, StatusScope};

use crate::{StatusQuery, StatusReport, leader::LeaderState, printable, report::GapReason};

/// How many objects a finding names.
const MAX_NAMED: usize = 3;

/// Each text is one line for a pipeline's log.
#[derive(Debug, PartialEq, Eq)]
pub enum FailOnResult {
    Passed,
    /// Some object is in an unwanted state.
    Found(String),
    /// No object was seen in such a state, but the report does not cover them all.
    Incomplete(String),
}

impl StatusReport {
    /// Looks for objects that are failing or in one of `states`. Failing always counts: an object shows its worst state
    /// alone, so one that turned from waiting to failing would otherwise pass.
    ///
    /// `expects_leader` is false for a manager that takes no Lease.
    pub fn judge(&self, query: &StatusQuery, states: &[Health], expects_leader: bool) -> FailOnResult {
        // The objects beside a named one are only context.
        let judged =
            if query.scope() == StatusScope::Object { self.items.get(..1).unwrap_or_default() } else { &self.items };
        let unwanted = Health::ALL.into_iter().filter(|state| *state == Health::Failing || states.contains(state));
        let findings = unwanted.filter_map(|state| {
            let found = judged.iter().filter(|row| row.health == state);
            let names: Vec<String> = found.map(|row| format!("{} {}", row.kind, row.key)).collect();
            (!names.is_empty())
                .then(|| format!("{}: {}", state.word(), some_of(names.iter().map(|it| &**it), MAX_NAMED)))
        });
        match (findings.collect::<Vec<_>>().join("; "), self.why_incomplete(query, expects_leader)) {
            (found, _) if !found.is_empty() => FailOnResult::Found(printable(&found)),
            (_, Some(cause)) => FailOnResult::Incomplete(printable(&cause)),
            _ => FailOnResult::Passed,
        }
    }

    fn why_incomplete(&self, query: &StatusQuery, expects_leader: bool) -> Option<String> {
        // A kind that is not installed has no objects, which is only suspect if it was asked for.
        let asked = query.kind.map(|listed| listed.kind.resource());
        let gap =
            self.gaps.iter().find(|gap| gap.reason != GapReason::NotServed || asked.as_ref() == Some(&gap.resource));
        let unasked = self.explanation.as_ref().and_then(|explanation| explanation.unasked.first());
        let is_empty = |namespace: &str| self.items.iter().all(|row| row.key.namespace() != namespace);
        if let Some(cause) = gap.map(|gap| &gap.message).or(unasked) {
            Some(cause.clone())
        } else if query.scope() == StatusScope::Object && self.items.is_empty() {
            Some("the object is gone".into())
        } else if let Some(namespace) = query.namespace.as_ref().filter(|namespace| is_empty(namespace)) {
            // A mistyped namespace must not pass for a healthy one.
            Some(format!("there is nothing to judge in namespace {namespace}"))
        } else if expects_leader && !matches!(self.leader, Some(LeaderState::Leading { .. })) {
            Some("no manager leads, so statuses may be out of date".into())
        } else {
            None
        }
    }
}
