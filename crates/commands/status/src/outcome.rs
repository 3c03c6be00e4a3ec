//! What `--fail-on` makes of a report.

use yurt_api::names::some_of;

use crate::{
    Query, Report,
    leader::Leader,
    printable,
    report::{GapReason, Health, Reach},
};

/// How many objects a finding names.
const NAMED: usize = 3;

/// Each text is one line for a pipeline's log.
#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    /// Some object is in an unwanted state.
    Found(String),
    /// None was seen to be, but the report cannot speak for all.
    Incomplete(String),
}

impl Report {
    /// Looks for objects that are failing or in one of `states`. Failing always counts: an object shows its worst state
    /// alone, so one that turned from waiting to failing would otherwise pass.
    ///
    /// `expects_leader` is false for a manager that takes no Lease.
    pub fn outcome(&self, query: &Query, states: &[Health], expects_leader: bool) -> Outcome {
        // The objects beside a named one are only context.
        let judged = if query.reach() == Reach::Object { self.items.get(..1).unwrap_or_default() } else { &self.items };
        let unwanted = Health::ALL.into_iter().filter(|state| *state == Health::Failing || states.contains(state));
        let findings = unwanted.filter_map(|state| {
            let found = judged.iter().filter(|item| item.health == state);
            let names: Vec<String> = found.map(|item| format!("{} {}", item.kind, item.key())).collect();
            (!names.is_empty()).then(|| format!("{}: {}", state.word(), some_of(names.iter().map(|it| &**it), NAMED)))
        });
        match (findings.collect::<Vec<_>>().join("; "), self.doubt(query, expects_leader)) {
            (found, _) if !found.is_empty() => Outcome::Found(printable(&found)),
            (_, Some(doubt)) => Outcome::Incomplete(printable(&doubt)),
            _ => Outcome::Passed,
        }
    }

    fn doubt(&self, query: &Query, expects_leader: bool) -> Option<String> {
        // A kind that is not installed has no objects, which is only suspect if it was asked for.
        let asked = query.topic.map(|topic| topic.kind.resource());
        let gap =
            self.gaps.iter().find(|gap| gap.reason != GapReason::NotServed || asked.as_ref() == Some(&gap.resource));
        let unasked = self.explanation.as_ref().and_then(|explanation| explanation.unasked.first());
        let is_empty = |namespace: &str| self.items.iter().all(|item| item.namespace != namespace);
        if let Some(cause) = gap.map(|gap| &gap.message).or(unasked) {
            Some(cause.clone())
        } else if query.reach() == Reach::Object && self.items.is_empty() {
            Some("the object is gone".into())
        } else if let Some(namespace) = query.namespace.as_ref().filter(|namespace| is_empty(namespace)) {
            // A mistyped namespace must not pass for a healthy one.
            Some(format!("there is nothing to judge in namespace {namespace}"))
        } else if expects_leader && !matches!(self.leader, Some(Leader::Leading { .. })) {
            Some("no manager leads, so statuses may be out of date".into())
        } else {
            None
        }
    }
}
