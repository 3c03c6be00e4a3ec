//! Carries out a plan in its order.

use std::{collections::HashMap, time::Duration};

use futures_util::future::join_all;
use tokio::time::Instant;
use yurt_api::{Key, Kind, Meta};

use crate::{Change, Event, Plan, WriteAction, WriteFailure, cache::WriteReceipt, client::ApiError};

const WRITES_AT_ONCE: usize = 8;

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
    /// The first such write that was answered 404.
    pub(crate) not_found: Option<WriteFailure>,
    /// It stopped between two writes, as a crash would, and no status was written.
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
    for stage in &mut plan.stages {
        for batch in stage.chunks_mut(WRITES_AT_ONCE) {
            report.write_all(batch, gap, sink).await;
            if report.is_unfinished {
                return report;
            }
        }
        if report.stale || !report.failures.is_empty() {
            break;
        }
    }
    let earlier = report.receipts.len();
    for status in plan.statuses.chunks_mut(1) {
        if !report.is_unfinished {
            report.write_all(status, gap, sink).await;
        }
    }
    let statuses = report.receipts.iter().skip(earlier).filter_map(|receipt| receipt.stored.as_ref());
    report.status_versions = statuses.map(|stored| stored.version).collect();
    report
}

impl ExecutionReport {
    async fn write_all(&mut self, changes: &mut [Change], gap: Option<&str>, sink: &impl ChangeSender) {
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
                self.stale = true;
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
