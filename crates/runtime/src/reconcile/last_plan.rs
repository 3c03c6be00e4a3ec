//! What a worker keeps of a key between plans, and of the changes that enqueue it during one.

use std::collections::HashSet;

use tokio_util::sync::CancellationToken;
use yurt_api::Key;

use super::{Recorder, backoff::Backoff, execute::ExecutionReport};
use crate::{Event, Plan, Verb, WriteFailure, cache::CacheChange, reasons::WRITE_REFUSED};

/// What the last plan for a key left behind. Losing it in a restart only delays a report, and repeats a refused write.
#[derive(Default)]
pub(super) struct LastPlan {
    pub(super) failures: Vec<WriteFailure>,
    pub(super) backoff: Backoff,
    notices: Vec<Event>,
    /// The last plan met failures that it was not told of, so its status does not show them.
    has_news: bool,
    /// The key is queued only because its last plan wrote a status or met new failures.
    is_echo: bool,
}

/// The changes that have enqueued a key while it was worked on, by the versions that they gave.
#[derive(Default)]
pub(super) struct ChangesDuringPlan {
    all: Vec<Option<u64>>,
    cures: Vec<Option<u64>>,
    /// The key's own object was edited, so the plan under way is out of date.
    pub(super) is_edited: bool,
    /// Cancelled by an urgent change.
    pub(super) interrupt: CancellationToken,
}

impl ChangesDuringPlan {
    pub(super) fn note(&mut self, key: &Key, transition: &CacheChange) {
        self.all.push(transition.version);
        self.cures.extend(may_cure(key, transition).then_some(transition.version));
        self.is_edited |= transition.edited.as_ref() == Some(key);
    }
}

/// An edit of the key's own object asks for another try, and a deletion may free a name, a port or a quota.
pub(super) fn may_cure(key: &Key, transition: &CacheChange) -> bool {
    transition.new.is_none() || transition.edited.as_ref() == Some(key)
}

impl LastPlan {
    pub(super) fn is_empty(&self) -> bool {
        self.failures.is_empty() && self.notices.is_empty() && self.backoff.is_empty()
    }

    /// Logs and records what is news since the last plan that was gone through.
    pub(super) fn publish(
        &mut self,
        controller: &'static str,
        key: &Key,
        plan: Plan,
        report: &mut ExecutionReport,
        recorder: &Recorder,
    ) {
        for event in report.announcements.drain(..) {
            recorder.announce(controller, event);
        }
        if report.is_unfinished {
            return;
        }
        for wait in plan.waits.iter().map(|wait| &wait.message) {
            tracing::debug!(controller, %key, "waiting: {wait}");
        }
        let known: HashSet<&str> = self.failures.iter().map(|failure| failure.message.as_str()).collect();
        let mut notices = plan.notices;
        for failure in &report.failures {
            if !known.contains(failure.message.as_str()) {
                tracing::warn!(controller, %key, "{failure}");
            }
            // A refusal lasts until someone acts. A refused creation has no object to carry the Event.
            if (400..500).contains(&failure.code)
                && failure.code != 429
                && failure.verb != Verb::Create
                && !failure.subject.uid.is_nil()
            {
                notices.push(Event::warning(failure.subject.clone(), WRITE_REFUSED, failure.to_string()));
            }
        }
        for notice in notices.iter().filter(|notice| !self.notices.contains(notice)) {
            recorder.notice(controller, notice.clone());
        }
        self.has_news = !report.failures.is_empty() && report.failures != self.failures;
        (self.failures, self.notices) = (report.failures.clone(), notices);
    }

    /// Takes in what happened during a plan, and says whether the key is to be planned again at once.
    pub(super) fn conclude(&mut self, report: &ExecutionReport, enqueues: &ChangesDuringPlan) -> bool {
        let is_own = |version: u64| {
            report.receipts.iter().any(|receipt| receipt.stored.as_ref().is_some_and(|meta| meta.version == version))
        };
        let has_cure = || enqueues.cures.iter().any(|version| !version.is_some_and(is_own));
        if !self.backoff.is_empty() && (enqueues.interrupt.is_cancelled() || has_cure()) {
            self.backoff.hasten();
        }
        let is_among = |versions: &[u64], version: Option<u64>| version.is_some_and(|it| versions.contains(&it));
        let loud = || enqueues.all.iter().copied().filter(|version| !is_among(&report.quiet_versions, *version));
        let has_cause = report.is_unfinished || loud().any(|version| !is_among(&report.status_versions, version));
        // Writing a failure into the status enqueues the key, which would fail and write the status again without end.
        let is_circling = self.is_echo && self.backoff.has_failed();
        let has_news = std::mem::take(&mut self.has_news);
        self.is_echo = !has_cause && !is_circling && (has_news || loud().next().is_some());
        has_cause || self.is_echo
    }
}
