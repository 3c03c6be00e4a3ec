//! Runs one reconciler against the cluster.

use std::{
    any::TypeId,
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    task::{JoinSet, coop::consume_budget},
    time::Instant,
};
use yurt_api::{Key, Kind};

use super::{
    Decision, Recorder, Writer, decide,
    decide::Panicked,
    execute,
    execute::Report,
    queue::{Next, Priority, Queue},
    writer::hold,
};
use crate::{
    Event, Failure, Plan, Reconciler, Verb,
    cache::{Cache, Obstacle, Transition},
    leader::Leadership,
    metrics::{QueueMetrics, ReconcileMetrics},
};

/// What the last plan for a key left behind. Losing it in a restart only delays a report.
#[derive(Default)]
struct Memo {
    failures: Vec<Failure>,
    notices: Vec<Event>,
}

pub(crate) struct Worker {
    reconciler: Reconciler,
    cache: Arc<Cache>,
    writer: Arc<Writer>,
    recorder: Recorder,
    queue: Queue,
    slots: Arc<Semaphore>,
    /// A standby queues nothing; it replays the cache when it starts to lead.
    started: AtomicBool,
    cache_progressed: Notify,
    memos: Mutex<HashMap<Key, Memo>>,
    running: Mutex<HashMap<Key, Instant>>,
    /// For each key that is being worked on, the versions of the changes that have woken it meanwhile.
    woken_by: Mutex<HashMap<Key, Vec<Option<u64>>>>,
    metrics: ReconcileMetrics,
    queue_metrics: QueueMetrics,
}

impl Worker {
    pub(crate) fn new(
        reconciler: Reconciler,
        slots: u16,
        cache: Arc<Cache>,
        writer: Arc<Writer>,
        recorder: Recorder,
    ) -> Self {
        let queue_metrics = QueueMetrics::new(writer.controller, reconciler.name);
        Self {
            metrics: ReconcileMetrics::new(writer.controller, slots),
            queue: Queue::new(queue_metrics.clone()),
            slots: Arc::new(Semaphore::new(slots.into())),
            started: AtomicBool::new(false),
            cache_progressed: Notify::new(),
            memos: Mutex::default(),
            running: Mutex::default(),
            woken_by: Mutex::default(),
            reconciler,
            cache,
            writer,
            recorder,
            queue_metrics,
        }
    }

    pub(crate) fn controller(&self) -> &'static str {
        self.writer.controller
    }

    pub(crate) fn on_change(&self, record: TypeId, transition: &Transition) {
        if self.started.load(Ordering::SeqCst) {
            for key in self.reconciler.keys_for(record, transition, &self.cache, Timestamp::now()) {
                match self.woken_by.lock().get_mut(&key) {
                    Some(versions) => versions.push(transition.version),
                    None => self.queue.add(key, Priority::Change),
                }
            }
        }
    }

    pub(crate) fn on_progress(&self) {
        self.cache_progressed.notify_one();
    }

    /// What it waits for, if anything. A cause that needs a person goes first.
    pub(crate) fn obstacle(&self) -> Option<(&'static Kind, Obstacle)> {
        let obstacles =
            self.reconciler.sources().filter_map(|source| Some((source.kind, self.cache.obstacle_for(source)?)));
        obstacles.min_by_key(|(_, obstacle)| *obstacle == Obstacle::Listing)
    }

    /// Updates the metrics that depend on the time of the scrape.
    pub(crate) fn measure(&self) {
        let ages: Vec<Duration> = self.running.lock().values().map(Instant::elapsed).collect();
        self.queue_metrics.unfinished.set(ages.iter().sum::<Duration>().as_secs_f64());
        self.queue_metrics.longest.set(ages.into_iter().max().unwrap_or_default().as_secs_f64());
    }

    /// Works until the future is dropped.
    pub(crate) async fn run(self: Arc<Self>, leadership: Leadership) {
        self.until_able(&leadership).await;
        self.started.store(true, Ordering::SeqCst);
        for keys in self.reconciler.replay(&self.cache, Timestamp::now()) {
            for key in keys {
                self.queue.add(key, Priority::Replay);
            }
            // A pass over every pod must not hold up webhooks, the Lease and the reconcilers that are done with theirs.
            consume_budget().await;
        }
        tracing::info!(controller = self.controller(), reconciler = self.reconciler.name, "started");

        let mut tasks = JoinSet::new();
        while let Ok(slot) = self.slots.clone().acquire_owned().await {
            let key = self.queue.take().await;
            self.until_able(&leadership).await;
            let worker = self.clone();
            tasks.spawn(
                async move { worker.writer.watching_for_stalls(&worker.cache, worker.work_on(key, slot)).await },
            );
            while tasks.try_join_next().is_some() {}
        }
    }

    async fn until_able(&self, leadership: &Leadership) {
        let mut reported = None;
        loop {
            leadership.acquired().await;
            let Some((kind, obstacle)) = self.obstacle() else { return };
            if obstacle != Obstacle::Listing && reported.replace((kind, obstacle)) != Some((kind, obstacle)) {
                tracing::warn!(controller = self.controller(), "waiting: {}", obstacle.explain(kind));
            }
            self.cache_progressed.notified().await;
        }
    }

    async fn work_on(&self, key: Key, slot: OwnedSemaphorePermit) {
        let began = Instant::now();
        self.running.lock().insert(key.clone(), began);
        self.woken_by.lock().insert(key.clone(), Vec::new());
        self.metrics.active.inc();
        let (report, again_at) = self.reconcile(&key).await;
        self.metrics.active.dec();
        self.metrics.duration.observe(began.elapsed().as_secs_f64());
        self.queue_metrics.worked.observe(began.elapsed().as_secs_f64());
        self.running.lock().remove(&key);
        drop(slot);

        if let Some(report) = report.as_ref().filter(|report| !report.receipts.is_empty()) {
            let pause = report.pause.max(self.reconciler.pause_after_writing);
            tokio::join!(hold(&self.cache, &report.receipts), tokio::time::sleep(pause));
        }
        let quiet = report.as_ref().map_or(&[][..], |report| &report.quiet_versions);
        let woken_by = self.woken_by.lock().remove(&key).unwrap_or_default();
        if woken_by.iter().any(|version| version.is_none_or(|version| !quiet.contains(&version))) {
            self.queue.add(key.clone(), Priority::Change);
        }
        let delay = again_at.map(|time| time.duration_since(Timestamp::now()).try_into().unwrap_or(Duration::ZERO));
        let (next, result) = match (report.filter(|report| report.failures.is_empty()), delay) {
            (None, _) => (Next::Retry(delay), "error"),
            (Some(report), _) if report.stale => (Next::Retry(delay), "requeue"),
            (Some(_), Some(delay)) => (Next::After(delay), "requeue_after"),
            (Some(_), None) => (Next::Idle, "success"),
        };
        self.metrics.count(result);
        self.queue.finish(key, &next);
    }

    /// No report means that no plan could be made.
    async fn reconcile(&self, key: &Key) -> (Option<Report>, Option<Timestamp>) {
        let controller = self.controller();
        let mut memo = self.memos.lock().remove(key).unwrap_or_default();
        let planner = |view: &crate::View<'_>| (self.reconciler.planner)(key, view);
        let outcome = match decide(&self.cache, &*self.writer, Timestamp::now(), &memo.failures, planner).await {
            Ok(Decision { result: mut plan, gap }) => {
                let mut report = execute(&mut plan, gap.as_deref(), &*self.writer).await;
                let again_at = plan.again_at;
                memo = self.publish(key, plan, &mut report, &memo);
                (Some(report), again_at)
            }
            Err(error) => {
                if error.is::<Panicked>() {
                    self.metrics.panics.inc();
                }
                tracing::warn!(controller, %key, "cannot plan: {error:#}");
                (None, None)
            }
        };
        if !memo.failures.is_empty() || !memo.notices.is_empty() {
            self.memos.lock().insert(key.clone(), memo);
        }
        outcome
    }

    /// Logs and records what is news since the last plan.
    fn publish(&self, key: &Key, plan: Plan, report: &mut Report, last: &Memo) -> Memo {
        let controller = self.controller();
        for wait in &plan.waits {
            tracing::debug!(controller, %key, "waiting: {wait}");
        }
        for event in report.announcements.drain(..) {
            self.recorder.announce(controller, event);
        }
        let mut notices = plan.notices;
        for failure in &report.failures {
            let message = failure.to_string();
            if !last.failures.iter().any(|known| known.message == failure.message) {
                tracing::warn!(controller, %key, "{message}");
            }
            // A refusal lasts until someone acts. A refused creation has no object to carry the Event.
            if (400..500).contains(&failure.code)
                && failure.code != 429
                && failure.verb != Verb::Create
                && !failure.subject.uid.is_nil()
            {
                notices.push(Event::warning(failure.subject.clone(), "WriteRefused", message));
            }
        }
        for notice in notices.iter().filter(|notice| !last.notices.contains(notice)) {
            self.recorder.notice(controller, notice.clone());
        }
        Memo { failures: report.failures.clone(), notices }
    }
}
