//! What a plan found out about an app, from which its controller makes the status.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use yurt_api::{
    ConditionType, Key, Reason,
    condition::{self, Condition, Readiness},
    field::FieldError,
    kind,
    rolloutpolicy::{RolloutFields, RolloutState, WorkloadStatus},
    yurtappset::CommonStatus,
};
use yurt_pre_pull::is_pull_pod;
use yurt_rollout::{Evidence, NoEvidence};
use yurt_runtime::{Plan, Verb, View, WriteFailure, reasons::WRITE_REFUSED};

use crate::{
    App, immutable, reasons, revision_writes::is_refused_for_spelling, site_workload::SiteWorkload,
    workload::ChildWorkload,
};

#[derive(Default)]
pub struct AppState {
    /// The spec cannot be acted on. Nothing else is filled in then.
    pub invalid: Option<FieldError>,
    /// The chosen pools, sorted.
    pub pools: Vec<Key>,
    /// The workloads that stay, as they were before the plan.
    pub workloads: Vec<WorkloadState>,
    /// How many chosen pools have no workload yet.
    pub missing: usize,
    /// How many pools that are no longer chosen still have one.
    pub leaving: usize,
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
    /// The first of those faults that trying again will not mend.
    refusal: Option<String>,
    pub(crate) rollout: Option<(RolloutFields, Readiness)>,
}

pub struct WorkloadState {
    pub key: Key,
    pub replicas: i32,
    pub ready_replicas: i32,
    pub is_ready: bool,
    pub is_updated: bool,
    /// All its pods run the spec and are available, or it is one that the spec has no say in.
    pub runs_spec: bool,
}

impl WorkloadState {
    /// `None` if the pool has no workload.
    pub(crate) fn of_site(site: &SiteWorkload<'_>, moves: bool) -> Option<Self> {
        let running = site.running.as_ref()?;
        let mut summary = Self::of_stray(running.child);
        // A workload that is about to change is not ready: whoever waits for the new spec would be told too early.
        summary.is_ready &= !moves && (site.is_settled() || !site.is_current());
        summary.is_updated = site.is_settled() && !running.has_drifted && running.child.is_updated();
        summary.runs_spec = summary.is_ready
            && summary.is_updated
            && matches!(site.evidence(), Evidence::Available | Evidence::None(NoEvidence::NoReplicas));
        Some(summary)
    }

    pub(crate) fn of_stray(child: &ChildWorkload) -> Self {
        let is_ready = child.is_ready() && !child.meta().terminating;
        Self {
            key: child.meta().key.clone(),
            replicas: child.replicas(),
            ready_replicas: child.ready_replicas(),
            is_ready,
            is_updated: false,
            runs_spec: is_ready,
        }
    }
}

impl AppState {
    /// Starts from what the server refused in the last plan.
    pub(crate) fn new(app: &App<'_>, view: &View<'_>) -> Self {
        let mut state = Self::default();
        let is_reported = |failure: &&WriteFailure| {
            failure.subject.kind != app.kind && !is_refused_for_spelling(failure) && !is_pull_pod(&failure.subject)
        };
        for failure in view.failures().iter().filter(is_reported) {
            let message = if immutable::is_cause_of(failure) {
                format!("{}: a field that cannot change differs from the spec; {}", failure.subject, immutable::CURE)
            } else {
                format!("{}: {}", failure.subject, failure.message)
            };
            if failure.is_refusal() {
                state.refusal.get_or_insert_with(|| message.clone());
            }
            if [kind::DEPLOYMENT, kind::STATEFUL_SET].contains(&failure.subject.kind) {
                state.faults.entry(failure.verb).or_default().insert(message);
            } else {
                state.revision_fault = Some(message);
            }
        }
        state
    }

    /// Notes a write that cannot even be put together.
    pub(crate) fn refuse(&mut self, verb: Verb, message: String) {
        self.refusal.get_or_insert_with(|| message.clone());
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
        let by_verb = [
            (Verb::Create, reasons::CREATE_FAILED),
            (Verb::Patch, reasons::UPDATE_FAILED),
            (Verb::Delete, reasons::DELETE_FAILED),
        ];
        for (verb, reason) in by_verb.into_iter().filter(|(verb, _)| self.faults.contains_key(verb)) {
            plan.warn(app.subject(), reason, self.fault(verb).unwrap_or_default());
        }
        if let Some(fault) = &self.revision_fault {
            plan.warn(app.subject(), reasons::FAILED_REVISION_PROVISION, fault);
        }
    }

    /// The app's common status with the revision, generation and rollout brought up to date.
    pub fn status(&self, app: &App<'_>) -> CommonStatus {
        let before = app.status;
        let mut rollout = self.rollout.as_ref().map_or(&before.rollout, |(fields, _)| fields).clone();
        if let Some(fault) = &self.invalid {
            let (state, reason, message) =
                (RolloutState::Blocked, reasons::INVALID_SPEC.to_string(), fault.to_string());
            rollout.rollout = Some(WorkloadStatus { state, reason, message, ..rollout.rollout.unwrap_or_default() });
        }
        CommonStatus {
            observed_generation: Some(app.meta.generation),
            current_revision: self.revision.clone().or_else(|| before.current_revision.clone()),
            collision_count: Some(before.collision_count.unwrap_or_default().max(self.collisions)),
            conditions: before.conditions.clone(),
            rollout,
        }
    }

    pub fn readiness(&self) -> Readiness {
        match (&self.rollout, &self.refusal) {
            (None, _) => Readiness::stalled(
                reasons::INVALID_SPEC,
                self.invalid.as_ref().map(ToString::to_string).unwrap_or_default(),
            ),
            (Some((_, stalled @ Readiness::Stalled { .. })), _) => stalled.clone(),
            (_, Some(refusal)) => Readiness::stalled(WRITE_REFUSED, refusal),
            (Some((_, readiness)), None) => readiness.clone(),
        }
    }

    /// The condition `name`, which says how the last writes with these verbs went. It first appears with such a write,
    /// and is Unknown until they have been seen to succeed. `None` leaves it as it is.
    pub fn write_condition(
        &self,
        app: &App<'_>,
        name: ConditionType,
        verbs: &[Verb],
        reason: Reason,
    ) -> Option<Condition> {
        let before = condition::find(&app.status.conditions, name);
        if let Some(fault) = verbs.iter().find_map(|verb| self.fault(*verb)) {
            Some(Condition::new(name, false, reason, fault))
        } else if verbs.iter().any(|verb| self.under_way.contains(verb)) {
            let unknown =
                Condition { status: "Unknown".into(), ..Condition::new(name, false, reasons::IN_PROGRESS, "") };
            before.is_none_or(Condition::holds).then_some(unknown)
        } else {
            before.filter(|before| !before.holds()).map(|_| Condition::without_reason(name, true, ""))
        }
    }

    /// Ends the plan with the app's status, which has these `conditions` among others.
    ///
    /// If the plan's writes would add one of these conditions, the status is written first and alone. Otherwise a crash
    /// between the last write and the status would leave no sign that the condition is due.
    pub fn set_status<S: Serialize>(
        &self,
        app: &App<'_>,
        conditions: &[Condition],
        (current, wanted): (&S, &S),
        view: &View<'_>,
        plan: &mut Plan,
    ) {
        let is_new = |found: &Condition| condition::find(&app.status.conditions, &found.name).is_none();
        // A status that the server rejects must not hold up the workloads.
        let is_rejected = |failure: &WriteFailure| failure.subject.kind == app.kind && failure.is_refusal();
        let goes_first = !self.under_way.is_empty()
            && conditions.iter().any(|found| found.reason == reasons::IN_PROGRESS && is_new(found))
            && !view.failures().iter().any(is_rejected);
        if goes_first {
            *plan = Plan::new();
        }
        plan.set_status(app.subject(), current, wanted);
        // A failure is reported for one plan longer than it lasts.
        if !goes_first && view.failures().is_empty() {
            plan.quieten_statuses();
        }
    }
}
