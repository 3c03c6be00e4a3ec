//! What a planner wants done.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use yurt_api::{
    Reason,
    json::merge_diff,
    rolloutpolicy::{SiteStatus, WaveSchedule},
};

use crate::{Change, ChangeProbe, Event, ObjectRef, Verb, client::ApiError, probe::SharedChangeProbe};

/// Ordered changes, then status, Events and when to look again.
///
/// Changes come in stages. A stage runs only if every earlier change succeeded; within it they are independent and may
/// run at once. Status is written whatever happened.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub stages: Vec<Vec<Change>>,
    pub statuses: Vec<Change>,
    /// Statuses go ahead of a long stage, for people who must know how things stand while that is being written.
    pub reports_early: bool,
    /// See [`Self::confirm`].
    pub confirmations: Vec<Change>,
    /// Facts that hold for now. Each is recorded once, however often it is planned.
    pub notices: Vec<Event>,
    /// Recorded each time that they are planned.
    pub announcements: Vec<Event>,
    /// Why more is not being done yet.
    pub waits: Vec<Wait>,
    /// Where each site of a workload stands. Planners fill it in only if [`crate::View::is_explaining`].
    pub sites: Vec<SiteStatus>,
    /// What lies ahead of each wave of its rollout, likewise.
    pub waves: Vec<WaveSchedule>,
    pub requeue_at: Option<Timestamp>,
    pub probe: Option<SharedChangeProbe>,
    /// Lengthens [`crate::Reconciler::coalesce`], for a key whose plans cost more than most.
    pub pause_after_writing: Duration,
}

/// Something that a key is waiting for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    pub reason: Reason,
    pub message: String,
    /// The one object that waits, where a key stands for several.
    pub subject: Option<ObjectRef>,
}

impl Plan {
    /// Nothing to do.
    pub fn new() -> Self {
        Self::default()
    }

    pub fn of(change: Change) -> Self {
        let mut plan = Self::new();
        plan.then(change);
        plan
    }

    /// Adds a stage of one change.
    pub fn then(&mut self, change: Change) {
        self.then_all([change]);
    }

    /// Adds a stage of changes to different objects, each of which may fail alone.
    pub fn then_all(&mut self, changes: impl IntoIterator<Item = Change>) {
        let stage: Vec<Change> = changes.into_iter().filter(|change| !change.is_empty()).collect();
        if !stage.is_empty() {
            self.stages.push(stage);
        }
    }

    /// Patches the fields in which `wanted` differs from `current`, and so leaves those of other controllers alone.
    pub fn set_status<S: Serialize>(&mut self, object: impl Into<ObjectRef>, current: &S, wanted: &S) {
        self.statuses.extend(status_patch(object.into(), &json!(current), &json!(wanted)));
    }

    /// The same for a status which says that the plan's changes have been sent. It comes last, and is left to the next
    /// plan if any of them is.
    pub fn confirm<S: Serialize>(&mut self, object: impl Into<ObjectRef>, current: &S, wanted: &S) {
        self.confirmations.extend(status_patch(object.into(), &json!(current), &json!(wanted)));
    }

    /// Makes the status writes so far [`Change::quietly`].
    pub fn quieten_statuses(&mut self) {
        self.statuses = self.statuses.drain(..).map(Change::quietly).collect();
    }

    /// Adds a write that, like a status, comes last and is made whatever happened before.
    pub fn finally(&mut self, change: Change) {
        self.statuses.push(change);
    }

    /// Reports a lasting problem with an object. Name the field and the cure, and keep the text the same while it lasts.
    pub fn warn(&mut self, object: impl Into<ObjectRef>, reason: Reason, message: impl Into<String>) {
        self.notices.push(Event::warning(object, reason, message));
    }

    /// Reports something that just happened and needs no write. Take care not to plan it again, as a restart would.
    pub fn announce(&mut self, event: Event) {
        self.announcements.push(event);
    }

    /// Says what the key is waiting for.
    pub fn wait(&mut self, reason: Reason, message: impl Into<String>) {
        self.waits.push(Wait { reason, message: message.into(), subject: None });
    }

    /// Says what one object is waiting for, where the key stands for several, such as the nodes of a pool.
    pub fn object_waits(&mut self, object: impl Into<ObjectRef>, reason: Reason, message: impl Into<String>) {
        let subject = Some(ObjectRef { version: None, ..object.into() });
        self.waits.push(Wait { reason, message: message.into(), subject });
    }

    /// Plans again at `time`, or sooner if something changes. The earliest time given counts.
    pub fn requeue_at(&mut self, time: Timestamp) {
        self.requeue_at = Some(self.requeue_at.map_or(time, |earlier| earlier.min(time)));
    }

    /// At the time of [`Self::requeue_at`], and again and again after it, `probe` runs in place of the planner for
    /// as long as it finds nothing changed. It takes no worker. A watch enqueues the key as usual.
    pub fn unless(&mut self, probe: impl ChangeProbe) {
        self.probe = Some(SharedChangeProbe(Arc::new(probe)));
    }

    /// Every write, in order.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.stages.iter().flatten().chain(&self.statuses).chain(&self.confirmations)
    }
}

fn status_patch(object: ObjectRef, current: &Value, wanted: &Value) -> Option<Change> {
    let patch = merge_diff(&json!({"status": current}), &json!({"status": wanted}));
    Some(Change::merge(object, patch, "its status changed").on("status")).filter(|change| !change.is_empty())
}

/// A write that did not happen, for a reason other than a stale cache.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot {} {subject}: {message}", verb.as_str())]
pub struct WriteFailure {
    pub subject: ObjectRef,
    pub verb: Verb,
    /// The HTTP status, or 0 if the server did not answer or was not asked.
    pub code: u16,
    pub message: String,
}

impl WriteFailure {
    pub(crate) fn of(change: &Change, ApiError { code, message, .. }: ApiError) -> Self {
        Self { subject: change.subject.clone(), verb: change.verb(), code, message }
    }

    /// The server will say the same again, until someone acts.
    pub fn is_refusal(&self) -> bool {
        matches!(self.code, 400 | 403 | 422)
    }
}
