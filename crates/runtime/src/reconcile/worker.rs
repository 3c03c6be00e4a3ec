//! Runs one reconciler against the cluster.

use std::{
    any::TypeId,
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::FutureExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    task::{AbortHandle, JoinSet, coop::consume_budget},
    time::Instant,
};
use tokio_util::sync::CancellationToken;
use yurt_api::{Key, Kind};

use super::{
    Decision, Recorder, Writer,
    decide::Panicked,
    execute,
    execute::ExecutionReport,
    last_plan::{ChangesDuringPlan, LastPlan, may_cure},
    plan_for,
    plan_sender::PlanSender,
    queue::{Priority, Queue, Requeue},
    turn::{Turn, rest},
    writer::hold,
};
use crate::{
    Enqueue, Reconciler,
    cache::{Cache, CacheChange, SyncObstacle},
    diagnostics::QueueDiagnostics,
    leader::Leadership,
    metrics::{QueueMetrics, ReconcileMetrics},
    probe::SharedChangeProbe,
};

/// Keeps a reconciler that plans offline from spinning while its writes wait.
const PAUSE_WHILE_INTERRUPTED: Duration = Duration::from_secs(1);

#[derive(Default)]
struct KeyStates {
    /// Those that are being worked on.
    taken: HashMap<Key, ChangesDuringPlan>,
    /// Of the others, those whose last plan left something behind.
    last_plans: HashMap<Key, LastPlan>,
    /// And those whose last plan left a probe running.
    probes: HashMap<Key, AbortHandle>,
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
    has_replayed: AtomicBool,
    cache_progressed: Notify,
    keys: Mutex<KeyStates>,
    running: Mutex<HashMap<Key, Instant>>,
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
            has_replayed: AtomicBool::new(false),
            cache_progressed: Notify::new(),
            keys: Mutex::default(),
            running: Mutex::default(),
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

    pub(crate) fn on_change(&self, record: TypeId, transition: &CacheChange) {
        if self.started.load(Ordering::SeqCst) {
            let Enqueue { urgent, others } = self.reconciler.map(record, transition, &self.cache, Timestamp::now());
            for key in urgent {
                self.enqueue(key, Priority::Urgent, transition);
            }
            for key in others {
                self.enqueue(key, Priority::Change, transition);
            }
        }
    }

    fn enqueue(&self, key: Key, priority: Priority, cause: &CacheChange) {
        let (keys, is_urgent) = (&mut *self.keys.lock(), priority == Priority::Urgent);
        if let Some(enqueues) = keys.taken.get_mut(&key) {
            enqueues.note(&key, cause);
            if !is_urgent {
                return;
            }
            enqueues.interrupt.cancel();
        } else if let Some(last_plan) = keys.last_plans.get_mut(&key).filter(|_| is_urgent || may_cure(&key, cause)) {
            last_plan.backoff.hasten();
        }
        self.queue.add(key, priority);
    }

    pub(crate) fn on_progress(&self) {
        self.cache_progressed.notify_one();
    }

    /// What it waits for, if anything. A cause that needs a person goes first.
    pub(crate) fn obstacle(&self) -> Option<(&'static Kind, SyncObstacle)> {
        let obstacles =
            self.reconciler.sources().filter_map(|source| Some((source.kind, self.cache.obstacle_for(source)?)));
        let interrupted = || self.interruption().filter(|_| !self.reconciler.plans_offline);
        let obstacle = obstacles.min_by_key(|(_, obstacle)| *obstacle == SyncObstacle::Listing);
        obstacle.or_else(|| Some((interrupted()?, SyncObstacle::Listing)))
    }

    /// A kind whose watch has broken and not yet caught up.
    fn interruption(&self) -> Option<&'static Kind> {
        self.cache.interrupted_since(&self.reconciler, Instant::now())
    }

    pub(crate) fn diagnostics(&self) -> QueueDiagnostics {
        let state = match self.obstacle() {
            Some((_, obstacle)) => obstacle.reason(),
            None if self.has_replayed.load(Ordering::SeqCst) => "Running",
            None => "Starting",
        };
        QueueDiagnostics { controller: self.controller(), name: self.reconciler.name, state, keys: self.queue.counts() }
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
        self.has_replayed.store(true, Ordering::SeqCst);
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
            if obstacle != SyncObstacle::Listing && reported.replace((kind, obstacle)) != Some((kind, obstacle)) {
                tracing::warn!(controller = self.controller(), "waiting: {}", obstacle.explain(kind));
            }
            self.cache_progressed.notified().await;
        }
    }

    async fn work_on(self: &Arc<Self>, key: Key, slot: OwnedSemaphorePermit) {
        let began = Instant::now();
        self.running.lock().insert(key.clone(), began);
        let (mut last_plan, interrupt) = {
            let mut keys = self.keys.lock();
            let interrupt = keys.taken.entry(key.clone()).or_default().interrupt.clone();
            keys.probes.remove(&key).inspect(AbortHandle::abort);
            (keys.last_plans.remove(&key).unwrap_or_default(), interrupt)
        };
        self.metrics.active.inc();
        let (report, requeue_at, probe) = self.reconcile(&key, &mut last_plan, &interrupt).await;
        self.metrics.active.dec();
        self.metrics.duration.observe(began.elapsed().as_secs_f64());
        self.queue_metrics.worked.observe(began.elapsed().as_secs_f64());
        self.running.lock().remove(&key);
        drop(slot);

        if let Some(report) = report.as_ref().filter(|report| !report.receipts.is_empty()) {
            let pause = report.pause.max(self.reconciler.pause_after_writing);
            rest(hold(&self.cache, &report.receipts, Some(&self.reconciler)), pause, &interrupt).await;
        }
        if report.as_ref().is_some_and(|report| report.is_unfinished) && self.interruption().is_some() {
            tokio::time::sleep(PAUSE_WHILE_INTERRUPTED).await;
        }
        let asked = requeue_at.map(|time| time.duration_since(Timestamp::now()).try_into().unwrap_or(Duration::ZERO));
        let next_round = self.put_back(&key, last_plan, report.as_ref().unwrap_or(&ExecutionReport::default()));
        let retry = || {
            let round = next_round.map(|round| round.saturating_duration_since(Instant::now()));
            Requeue::Retry(asked.into_iter().chain(round).min())
        };
        let (next, result) = match (report, asked) {
            (None, _) => (Requeue::Retry(None), "error"),
            (Some(report), _) if !report.failures.is_empty() => (retry(), "error"),
            (Some(report), _) if report.stale => (retry(), "requeue"),
            (Some(report), _) if report.is_unfinished => (Requeue::Idle, "requeue"),
            (Some(_), Some(delay)) => match probe.zip(requeue_at) {
                Some((probe, due)) => (self.start_probe(&key, probe, due), "success"),
                None => (Requeue::After(delay), "requeue_after"),
            },
            (Some(_), None) => (Requeue::Idle, "success"),
        };
        self.metrics.count(result);
        self.queue.finish(key, &next);
    }

    /// Queues the key when `probe` finds a change. Its next plan ends the probe.
    fn start_probe(self: &Arc<Self>, key: &Key, probe: SharedChangeProbe, due: Timestamp) -> Requeue {
        let (worker, own_key) = (self.clone(), key.clone());
        let task = tokio::spawn(async move {
            // After a panic, too, the key must not be left unwatched.
            AssertUnwindSafe(probe.until_changed(due)).catch_unwind().await.ok();
            worker.queue.add(own_key, Priority::Change);
        });
        self.keys.lock().probes.insert(key.clone(), task.abort_handle());
        Requeue::Idle
    }

    /// Queues the key again if there is cause. Returns when its failed writes are next due.
    fn put_back(&self, key: &Key, mut last_plan: LastPlan, report: &ExecutionReport) -> Option<Instant> {
        let mut keys = self.keys.lock();
        if last_plan.conclude(report, &keys.taken.remove(key).unwrap_or_default()) {
            self.queue.add(key.clone(), Priority::Change);
        }
        let next_round = last_plan.backoff.next_round();
        if !last_plan.is_empty() {
            keys.last_plans.insert(key.clone(), last_plan);
        }
        next_round
    }

    /// No report means that no plan could be made.
    async fn reconcile(
        &self,
        key: &Key,
        last_plan: &mut LastPlan,
        interrupt: &CancellationToken,
    ) -> (Option<ExecutionReport>, Option<Timestamp>, Option<SharedChangeProbe>) {
        let Self { reconciler, cache, writer, .. } = self;
        let (controller, planned_at) = (self.controller(), Instant::now());
        let planning = plan_for(reconciler, key, cache, &**writer, Timestamp::now(), &last_plan.failures);
        let Decision { result: mut plan, gap } = match interrupt.run_until_cancelled(planning).await {
            Some(Ok(decision)) => decision,
            Some(Err(error)) => {
                if error.is::<Panicked>() {
                    self.metrics.panics.inc();
                }
                tracing::warn!(controller, %key, "cannot plan: {error:#}");
                return (None, None, None);
            }
            None => return (Some(ExecutionReport::unfinished()), None, None),
        };
        let is_awaited =
            || self.queue.has_waiting() || self.keys.lock().taken.get(key).is_some_and(|enqueues| enqueues.is_edited);
        last_plan.backoff.begin_plan();
        let turn = Turn::new(is_awaited, interrupt);
        let sender = PlanSender::new(writer, cache, reconciler, planned_at, &mut last_plan.backoff, turn);
        let mut report = execute(&mut plan, gap.as_deref(), &sender).await;
        last_plan.backoff.end_plan(!report.is_unfinished);
        report.failures.extend(last_plan.backoff.lasting_races());
        let (requeue_at, probe) = (plan.requeue_at, plan.probe.take());
        last_plan.publish(controller, key, plan, &mut report, &self.recorder);
        (Some(report), requeue_at, probe)
    }
}
