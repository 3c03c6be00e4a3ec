//! What a plan found, for the app's status.

use std::collections::{BTreeMap, BTreeSet};

use yurt_api::{
    condition::{self, Condition},
    field::FieldError,
    kind,
    yurtappset::CommonStatus,
};
use yurt_runtime::{Failure, Plan, Verb, View};

use crate::{App, workload::Child};

const IN_PROGRESS: &str = "InProgress";

#[derive(Default)]
pub struct Report {
    /// The spec cannot be acted on. Nothing else is filled in then.
    pub invalid: Option<FieldError>,
    /// The chosen pools, sorted.
    pub pools: Vec<String>,
    /// The workloads that stay, as they were before the plan.
    pub workloads: Vec<Summary>,
    /// How many chosen pools have no workload yet.
    pub missing: usize,
    /// No workload has to be created, changed or deleted.
    pub is_in_step: bool,
    pub overrider: Option<String>,
    pub(crate) revision: Option<String>,
    pub(crate) collisions: i32,
    /// What the plan does to workloads.
    pub(crate) under_way: BTreeSet<Verb>,
    /// What could not be done to workloads, and why.
    pub(crate) faults: BTreeMap<Verb, BTreeSet<String>>,
    pub(crate) revision_fault: Option<String>,
}

pub struct Summary {
    pub name: String,
    pub replicas: i32,
    pub ready_replicas: i32,
    pub is_ready: bool,
    pub is_updated: bool,
}

impl Summary {
    /// A workload that is about to change is not ready: whoever waits for the new spec would be told too early.
    pub(crate) fn of(child: &Child, stays_as_it_is: bool, follows_spec: bool) -> Self {
        Self {
            name: child.meta().name().into(),
            replicas: child.replicas(),
            ready_replicas: child.ready_replicas(),
            is_ready: stays_as_it_is && child.is_ready() && !child.meta().terminating,
            is_updated: follows_spec && child.is_updated(),
        }
    }
}

impl Report {
    /// Starts from what the server refused in the last plan.
    pub(crate) fn new(app: &App<'_>, view: &View<'_>) -> Self {
        let mut report = Self::default();
        for failure in view.failures().iter().filter(|failure| failure.subject.kind != app.kind) {
            let message = format!("{}: {}", failure.subject, failure.message);
            if [kind::DEPLOYMENT, kind::STATEFUL_SET].contains(&failure.subject.kind) {
                report.fail(failure.verb, message);
            } else {
                report.revision_fault = Some(message);
            }
        }
        report
    }

    pub(crate) fn fail(&mut self, verb: Verb, message: String) {
        self.faults.entry(verb).or_default().insert(message);
    }

    /// Why workloads cannot be created, patched or deleted, if that is so.
    pub fn fault(&self, verb: Verb) -> Option<String> {
        let blocked = self.revision_fault.clone().filter(|_| self.under_way.contains(&verb));
        let own = self.faults.get(&verb).and_then(|faults| match faults.len() {
            1 => faults.first().cloned(),
            count => Some(format!("{} (and {} more)", faults.first()?, count - 1)),
        });
        own.or(blocked)
    }

    pub(crate) fn warn(&self, app: &App<'_>, plan: &mut Plan) {
        let reasons = [
            (Verb::Create, "Failed CreateWorkload"),
            (Verb::Patch, "Failed UpdateWorkload"),
            (Verb::Delete, "Failed DeleteWorkload"),
        ];
        for (verb, reason) in reasons.into_iter().filter(|(verb, _)| self.faults.contains_key(verb)) {
            plan.warn(app.subject(), reason, self.fault(verb).unwrap_or_default());
        }
        if let Some(fault) = &self.revision_fault {
            plan.warn(app.subject(), "FailedRevisionProvision", fault);
        }
    }

    /// The app's common status with the revision and generation brought up to date.
    pub fn status(&self, app: &App<'_>) -> CommonStatus {
        let before = app.status;
        CommonStatus {
            observed_generation: Some(app.meta.generation),
            current_revision: self.revision.clone().or_else(|| before.current_revision.clone()),
            collision_count: Some(before.collision_count.unwrap_or_default().max(self.collisions)),
            ..before.clone()
        }
    }

    /// The condition `name`, which says how the last writes with these verbs went. It first appears with such a write,
    /// and is Unknown until they have been seen to succeed. `None` leaves it as it is.
    pub fn outcome(&self, app: &App<'_>, name: &str, verbs: &[Verb], reason: &str) -> Option<Condition> {
        let before = condition::find(&app.status.conditions, name);
        if let Some(fault) = verbs.iter().find_map(|verb| self.fault(*verb)) {
            Some(Condition::new(name, false, reason, fault))
        } else if verbs.iter().any(|verb| self.under_way.contains(verb)) {
            let unknown = Condition { status: "Unknown".into(), ..Condition::new(name, false, IN_PROGRESS, "") };
            before.is_none_or(Condition::holds).then_some(unknown)
        } else {
            before.filter(|before| !before.holds()).map(|_| Condition::new(name, true, "", ""))
        }
    }

    /// Empties a plan whose writes would bring a condition into being, so that the status goes first. After a crash
    /// between the last write and the status, nothing would show that the condition is due.
    pub fn announce_first(&self, app: &App<'_>, conditions: &[Condition], view: &View<'_>, plan: &mut Plan) {
        let is_new = |found: &Condition| condition::find(&app.status.conditions, &found.name).is_none();
        // A status that the server rejects must not hold up the workloads.
        let is_rejected =
            |failure: &Failure| failure.subject.kind == app.kind && matches!(failure.code, 400 | 403 | 422);
        if !self.under_way.is_empty()
            && conditions.iter().any(|found| found.reason == IN_PROGRESS && is_new(found))
            && !view.failures().iter().any(is_rejected)
        {
            *plan = Plan::new();
        }
    }
}
