//! Carries out a plan in its order.

use std::{collections::HashMap, time::Duration};

use futures_util::future::join_all;
use tokio::time::Instant;
use yurt_api::{Key, Kind, Meta};

use crate::{Change, Event, Plan, WriteAction, WriteFailure, cache::WriteReceipt, client::ApiError};

const WRITES_AT_ONCE: usize = 8;
/// See [`Plan::reports_early`]. At the default rate, a longer stage can take over a second.
const LONGEST_SHORT_STAGE: usize = 50;

/// Where changes go.
#[expect(async_fn_in_trait, reason = "callers know the implementation, and so whether it is Send")]
pub trait ChangeSink {
    /// Returns the object's new metadata, unless it is gone.
    async fn write(&self, change: &Change) -> Result<Option<Meta>, ApiError>;
}

/// A [`ChangeSink`] that may leave a change for the next plan.
#[expect(async_fn_in_trait, reason = "callers know the implementation, and so whether it is Send")]
pub trait ChangeSender {
    /// `None` if it did, which ends this one.
    async fn send(&self, change: &Change) -> Option<Result<Option<Meta>, ApiError>>;
}

impl<S: ChangeSink> ChangeSender for S {
    async fn send(&self, change: &Change) -> Option<Result<Option<Meta>, ApiError>> {
        Some(self.write(change).await)
    }
}

/// What became of a plan.
#[derive(Default)]
pub struct ExecutionReport {
    pub(crate) receipts: Vec<WriteReceipt>,
    /// The versions that its quiet writes gave.
    pub(crate) quiet_versions: Vec<u64>,
    /// The versions that its statuses gave.
    pub(crate) status_versions: Vec<u64>,
    pub(crate) pause: Duration,
    pub announcements: Vec<Event>,
    pub failures: Vec<WriteFailure>,
    /// A write lost a race, so the plan was made from an old picture.
    pub stale: bool,
    lost_races: usize,
    /// The first such write that was answered 404.
    pub(crate) not_found: Option<WriteFailure>,
    /// It stopped between two writes, as a crash would.
    pub(crate) is_unfinished: bool,
    /// The versions that this plan's own writes gave, which its later writes to the same objects must expect.
    versions: HashMap<(&'static Kind, Key), u64>,
}

/// `gap` says why the plan's view was incomplete, if it was. Nothing is deleted then.
pub async fn execute(plan: &mut Plan, gap: Option<&str>, sink: &impl ChangeSender) -> ExecutionReport {
    let mut report = ExecutionReport {
        announcements: plan.announcements.clone(),
        pause: plan.pause_after_writing,
        ..ExecutionReport::default()
    };
    let (mut early, mut late): (Vec<_>, Vec<_>) =
        plan.statuses.iter_mut().partition(|status| plan.reports_early && status.subresource == Some("status"));
    let mut is_sent = true;
    for stage in &mut plan.stages {
        if stage.len() > LONGEST_SHORT_STAGE {
            report.write_statuses(std::mem::take(&mut early), gap, sink).await;
        }
        let before = (report.lost_races, report.failures.len());
        for batch in stage.chunks_mut(WRITES_AT_ONCE) {
            report.write_all(batch, gap, sink).await;
        }
        is_sent = report.lost_races == before.0;
        if !is_sent || report.failures.len() > before.1 {
            break;
        }
    }
    early.append(&mut late);
    early.extend(plan.confirmations.iter_mut().filter(|_| is_sent));
    report.write_statuses(early, gap, sink).await;
    report.stale = report.lost_races > 0;
    report
}

impl ExecutionReport {
    /// Of a plan that was given up before it was made.
    pub(super) fn unfinished() -> Self {
        Self { is_unfinished: true, ..Self::default() }
    }

    async fn write_statuses(&mut self, statuses: Vec<&mut Change>, gap: Option<&str>, sink: &impl ChangeSender) {
        let earlier = self.receipts.len();
        for status in statuses {
            self.write_all(std::slice::from_mut(status), gap, sink).await;
        }
        let stored = self.receipts.iter().skip(earlier).filter_map(|receipt| receipt.stored.as_ref());
        self.status_versions.extend(stored.map(|stored| stored.version));
    }

    async fn write_all(&mut self, changes: &mut [Change], gap: Option<&str>, sink: &impl ChangeSender) {
        if self.is_unfinished {
            return;
        }
        for Change { subject, .. } in changes.iter_mut() {
            let latest = self.versions.get(&(subject.kind, subject.key.clone())).copied();
            subject.version = subject.version.map(|seen| latest.unwrap_or(seen));
        }
        let results = join_all(changes.iter().map(|change| write(change, gap, sink))).await;
        for (change, result) in changes.iter().zip(results) {
            match result {
                Some(result) => self.record(change, result),
                None => self.is_unfinished = true,
            }
        }
    }

    fn record(&mut self, change: &Change, result: Result<Option<Meta>, ApiError>) {
        let subject = &change.subject;
        let deleted = (change.action == WriteAction::Delete).then_some(subject.uid);
        let stored = match result {
            Ok(stored) => {
                self.announcements.extend(change.events.iter().cloned());
                stored
            }
            Err(error) if change.is_done_despite(&error) => None,
            Err(error) if change.loses_race_with(&error) => {
                self.lost_races += 1;
                if error.code == 404 {
                    self.not_found.get_or_insert_with(|| WriteFailure::of(change, error));
                }
                return;
            }
            Err(error) => {
                self.failures.push(WriteFailure::of(change, error));
                return;
            }
        };
        if let Some(stored) = &stored {
            self.versions.insert((subject.kind, subject.key.clone()), stored.version);
            self.quiet_versions.extend(change.is_quiet.then_some(stored.version));
        }
        // No watch of ours reports a write to another server.
        if change.route.kubeconfig.is_some() {
            return;
        }
        let deleted = deleted.or(stored.is_none().then_some(subject.uid));
        self.receipts.push(WriteReceipt {
            kind: subject.kind,
            key: subject.key.clone(),
            stored,
            deleted,
            at: Instant::now(),
        });
    }
}

async fn write(change: &Change, gap: Option<&str>, sink: &impl ChangeSender) -> Option<Result<Option<Meta>, ApiError>> {
    match gap {
        Some(gap) if change.action == WriteAction::Delete => {
            Some(Err(ApiError::new(ApiError::NO_ANSWER, format!("nothing is deleted while {gap}"))))
        }
        _ => sink.send(change.with_late_body().as_ref().unwrap_or(change)).await,
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use serde_json::json;
    use yurt_api::kind::SECRET;

    use super::*;
    use crate::ObjectRef;

    /// Answers the write to one object with an error.
    struct Server {
        refuses: (&'static str, u16),
        received: RefCell<Vec<String>>,
    }

    impl ChangeSink for Server {
        async fn write(&self, change: &Change) -> Result<Option<Meta>, ApiError> {
            let (name, (refused, code)) = (change.subject.key.name(), self.refuses);
            self.received.borrow_mut().push(name.into());
            if name == refused { Err(ApiError::new(code, "no")) } else { Ok(Some(Meta::default())) }
        }
    }

    /// The names of what is written, in order and without repeats.
    async fn order(sites: usize, reports_early: bool, refuses: (&'static str, u16)) -> String {
        let object = |name: &str| ObjectRef::of_json(SECRET, &json!({"metadata": {"name": name}}));
        let patch = |name: &str| Change::merge(object(name), json!({"data": {}}), "");
        let mut plan = Plan { reports_early, ..Plan::of(patch("record")) };
        plan.then_all((0..sites).map(|_| patch("site")));
        plan.then(patch("prune"));
        plan.confirm(object("action"), &0, &1);
        plan.set_status(object("status"), &0, &1);
        let server = Server { refuses, received: RefCell::default() };
        let report = execute(&mut plan, None, &server).await;
        assert_eq!(report.stale, refuses.1 == 409);
        let mut received = server.received.into_inner();
        received.dedup();
        received.join(" ")
    }

    #[tokio::test]
    async fn a_status_goes_ahead_of_a_long_stage_if_the_plan_asks_and_never_holds_it_up() {
        assert_eq!(order(51, false, ("", 0)).await, "record site prune status action");
        assert_eq!(order(50, true, ("", 0)).await, "record site prune status action");
        for refuses in [("", 0), ("status", 409), ("status", 422)] {
            assert_eq!(order(51, true, refuses).await, "record status site prune action");
        }
    }

    #[tokio::test]
    async fn a_confirmation_waits_for_a_write_that_lost_a_race_but_not_for_one_that_was_refused() {
        assert_eq!(order(2, false, ("record", 409)).await, "record status");
        assert_eq!(order(2, false, ("site", 409)).await, "record site status");
        assert_eq!(order(2, false, ("site", 422)).await, "record site status action");
    }
}
