//! The keys that wait to be planned. A key is queued at most once, and never while it is being worked on.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};
use yurt_api::Key;

use crate::{diagnostics::KeyCounts, metrics::QueueMetrics};

const FIRST_RETRY: Duration = Duration::from_millis(10);
/// Short enough that work resumes soon after a missing permission or quota is restored.
const SLOWEST_RETRY: Duration = Duration::from_mins(1);

/// Real changes go before the flood of keys at start, and urgent ones before both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Priority {
    Replay,
    Change,
    Urgent,
}

/// When a finished key is planned again, if nothing enqueues it sooner.
pub(super) enum Requeue {
    Idle,
    After(Duration),
    /// After a delay that doubles with each failure in a row, or after the given time if that is sooner.
    Retry(Option<Duration>),
}

#[derive(Clone, Copy, Default)]
enum KeyPhase {
    #[default]
    Resting,
    Queued(Priority, Instant),
    Taken {
        enqueued: Option<Priority>,
    },
}

#[derive(Default)]
struct QueuedKey {
    phase: KeyPhase,
    failures: u32,
    timer: Option<Instant>,
}

#[derive(Default)]
struct QueueState {
    entries: HashMap<Key, QueuedKey>,
    urgent: VecDeque<Key>,
    /// These two may hold keys that have since moved ahead; those are skipped.
    changes: VecDeque<Key>,
    replays: VecDeque<Key>,
    timers: BTreeSet<(Instant, Key)>,
}

pub(super) struct Queue {
    state: Mutex<QueueState>,
    stirred: Notify,
    metrics: QueueMetrics,
}

impl Queue {
    pub(super) fn new(metrics: QueueMetrics) -> Self {
        Self { state: Mutex::default(), stirred: Notify::new(), metrics }
    }

    pub(super) fn add(&self, key: Key, priority: Priority) {
        self.enqueue(&mut self.state.lock(), key, priority);
        self.stirred.notify_one();
    }

    /// Waits for a key. The one task that calls this must pass each key to [`Self::finish`].
    pub(super) async fn take(&self) -> Key {
        loop {
            match self.try_take() {
                Ok(key) => return key,
                Err(Some(next_timer)) => drop(timeout_at(next_timer, self.stirred.notified()).await),
                Err(None) => self.stirred.notified().await,
            }
        }
    }

    /// Whether a key waits for a worker.
    pub(super) fn has_waiting(&self) -> bool {
        let state = self.state.lock();
        let is_due = state.timers.first().is_some_and(|(due, _)| *due <= Instant::now());
        is_due || !state.urgent.is_empty() || !state.changes.is_empty() || !state.replays.is_empty()
    }

    pub(super) fn counts(&self) -> KeyCounts {
        let (state, now, mut counts) = (self.state.lock(), Instant::now(), KeyCounts::default());
        for key in state.entries.values() {
            match (key.phase, key.timer.filter(|due| *due > now)) {
                (KeyPhase::Taken { .. }, _) => counts.active += 1,
                (KeyPhase::Queued(..), _) | (KeyPhase::Resting, None) => counts.queued += 1,
                (KeyPhase::Resting, Some(_)) if key.failures == 0 => counts.scheduled += 1,
                (KeyPhase::Resting, Some(due)) => {
                    let seconds = (due - now).as_secs_f64();
                    counts.retrying += 1;
                    counts.next_retry_seconds = Some(counts.next_retry_seconds.map_or(seconds, |it| it.min(seconds)));
                }
            }
        }
        counts
    }

    pub(super) fn finish(&self, key: Key, next: &Requeue) {
        let state = &mut *self.state.lock();
        let mut entry = state.entries.remove(&key).unwrap_or_default();
        let phase = std::mem::take(&mut entry.phase);
        let delay;
        (entry.failures, delay) = match *next {
            Requeue::Idle => (0, None),
            Requeue::After(delay) => (0, Some(delay)),
            Requeue::Retry(latest) => {
                self.metrics.retries.inc();
                let backoff = FIRST_RETRY.saturating_mul(2u32.saturating_pow(entry.failures)).min(SLOWEST_RETRY);
                (entry.failures.saturating_add(1), Some(latest.map_or(backoff, |latest| latest.min(backoff))))
            }
        };
        entry.timer = delay.and_then(|delay| Instant::now().checked_add(delay));
        if let Some(timer) = entry.timer {
            state.timers.insert((timer, key.clone()));
            state.entries.insert(key.clone(), entry);
        }
        if let KeyPhase::Taken { enqueued: Some(priority) } = phase {
            self.enqueue(state, key, priority.max(Priority::Change));
        }
        self.stirred.notify_one();
    }

    fn enqueue(&self, state: &mut QueueState, key: Key, priority: Priority) {
        let entry = state.entries.entry(key.clone()).or_default();
        if let Some(timer) = entry.timer.take() {
            state.timers.remove(&(timer, key.clone()));
        }
        entry.phase = match entry.phase {
            KeyPhase::Taken { enqueued } => {
                return entry.phase = KeyPhase::Taken { enqueued: enqueued.max(Some(priority)) };
            }
            KeyPhase::Queued(before, since) if before < priority => KeyPhase::Queued(priority, since),
            KeyPhase::Queued(..) => return,
            KeyPhase::Resting => {
                self.metrics.adds.inc();
                self.metrics.depth.inc();
                KeyPhase::Queued(priority, Instant::now())
            }
        };
        match priority {
            Priority::Urgent => state.urgent.push_back(key),
            Priority::Change => state.changes.push_back(key),
            Priority::Replay => state.replays.push_back(key),
        }
    }

    /// The error is when the next timer is due.
    fn try_take(&self) -> Result<Key, Option<Instant>> {
        let state = &mut *self.state.lock();
        let now = Instant::now();
        while let Some((_, key)) = state.timers.first().filter(|(due, _)| *due <= now).cloned() {
            self.enqueue(state, key, Priority::Change);
        }
        while let Some(key) =
            state.urgent.pop_front().or_else(|| state.changes.pop_front()).or_else(|| state.replays.pop_front())
        {
            if let Some(entry) = state.entries.get_mut(&key)
                && let KeyPhase::Queued(_, since) = entry.phase
            {
                entry.phase = KeyPhase::Taken { enqueued: None };
                self.metrics.depth.dec();
                self.metrics.waited.observe((now - since).as_secs_f64());
                return Ok(key);
            }
        }
        // Give back what the flood at start took.
        state.replays.shrink_to_fit();
        state.entries.shrink_to(state.entries.len() * 4 + 64);
        Err(state.timers.first().map(|(due, _)| *due))
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn queue() -> Queue {
        Queue::new(QueueMetrics::new("test", "test"))
    }

    fn ready(queue: &Queue) -> Vec<String> {
        std::iter::from_fn(|| queue.take().now_or_never()).map(|key| key.to_string()).collect()
    }

    #[tokio::test]
    async fn changes_go_before_the_replay_and_no_key_goes_twice() {
        let queue = queue();
        for name in ["a", "b", "c", "a"] {
            queue.add(Key::cluster(name), Priority::Replay);
        }
        for name in ["c", "d", "c"] {
            queue.add(Key::cluster(name), Priority::Change);
        }
        assert_eq!(ready(&queue), ["c", "d", "a", "b"]);
    }

    #[tokio::test(start_paused = true)]
    async fn an_urgent_key_goes_first_whatever_it_was_waiting_for() {
        let queue = queue();
        for name in ["failed", "taken", "other", "queued"] {
            queue.add(Key::cluster(name), Priority::Change);
        }
        queue.finish(queue.take().await, &Requeue::Retry(None));
        let taken = queue.take().await;
        for name in ["queued", "failed", "taken"] {
            queue.add(Key::cluster(name), Priority::Urgent);
            queue.add(Key::cluster(name), Priority::Change);
        }
        queue.finish(taken, &Requeue::After(Duration::from_secs(5)));
        assert_eq!(ready(&queue), ["queued", "failed", "taken", "other"]);
    }

    #[tokio::test]
    async fn a_key_woken_while_taken_runs_once_more_afterwards() {
        let queue = queue();
        queue.add(Key::cluster("a"), Priority::Change);
        let key = queue.take().await;
        queue.add(key.clone(), Priority::Change);
        queue.add(key.clone(), Priority::Change);
        assert!(ready(&queue).is_empty());
        queue.finish(key.clone(), &Requeue::Idle);
        assert_eq!(ready(&queue), ["a"]);
        queue.finish(key, &Requeue::Idle);
        assert!(queue.state.lock().entries.is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn keys_are_counted_by_what_they_wait_for() {
        let queue = queue();
        for name in ["later", "failed", "active", "queued"] {
            queue.add(Key::cluster(name), Priority::Change);
        }
        queue.finish(queue.take().await, &Requeue::After(Duration::from_secs(5)));
        queue.finish(queue.take().await, &Requeue::Retry(None));
        queue.take().await;
        let next_retry_seconds = Some(FIRST_RETRY.as_secs_f64());
        assert_eq!(queue.counts(), KeyCounts { queued: 1, active: 1, scheduled: 1, retrying: 1, next_retry_seconds });
        tokio::time::advance(Duration::from_secs(5)).await;
        assert_eq!(queue.counts(), KeyCounts { queued: 3, active: 1, ..KeyCounts::default() });
    }

    #[tokio::test(start_paused = true)]
    async fn retries_double_up_to_a_limit_and_success_resets_them() {
        let queue = queue();
        queue.add(Key::cluster("a"), Priority::Change);
        let key = queue.take().await;
        let wait_after = async |next: Requeue| {
            let began = Instant::now();
            queue.finish(key.clone(), &next);
            queue.take().await;
            began.elapsed().as_millis()
        };
        let mut waits = Vec::new();
        for _ in 0..40 {
            waits.push(wait_after(Requeue::Retry(None)).await);
        }
        assert_eq!((&waits[..3], waits[39]), ([10, 20, 40].as_slice(), 60_000));
        assert_eq!(wait_after(Requeue::Retry(Some(Duration::from_secs(2)))).await, 2000);
        assert_eq!(wait_after(Requeue::After(Duration::from_secs(5))).await, 5000);
        assert_eq!(wait_after(Requeue::Retry(None)).await, 10);
    }
}
