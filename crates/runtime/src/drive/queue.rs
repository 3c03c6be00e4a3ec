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

use crate::metrics::QueueMetrics;

const FIRST_RETRY: Duration = Duration::from_millis(10);
/// Short enough that work resumes soon after a missing permission or quota is restored.
const SLOWEST_RETRY: Duration = Duration::from_mins(1);

/// Real changes go before the flood of keys at start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Priority {
    Change,
    Replay,
}

/// When a finished key is planned again, if nothing enqueues it sooner.
pub(super) enum Next {
    Idle,
    After(Duration),
    /// After a delay that doubles with each failure in a row, or after the given time if that is sooner.
    Retry(Option<Duration>),
}

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Resting,
    Queued(Priority, Instant),
    Taken {
        enqueued: bool,
    },
}

#[derive(Default)]
struct Entry {
    phase: Phase,
    failures: u32,
    timer: Option<Instant>,
}

#[derive(Default)]
struct State {
    entries: HashMap<Key, Entry>,
    changes: VecDeque<Key>,
    /// May hold keys that a change has since moved ahead; those are skipped.
    replays: VecDeque<Key>,
    timers: BTreeSet<(Instant, Key)>,
}

pub(super) struct Queue {
    state: Mutex<State>,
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
        is_due || !state.changes.is_empty() || !state.replays.is_empty()
    }

    pub(super) fn finish(&self, key: Key, next: &Next) {
        let state = &mut *self.state.lock();
        let mut entry = state.entries.remove(&key).unwrap_or_default();
        let enqueued = matches!(std::mem::take(&mut entry.phase), Phase::Taken { enqueued: true });
        let delay;
        (entry.failures, delay) = match *next {
            Next::Idle => (0, None),
            Next::After(delay) => (0, Some(delay)),
            Next::Retry(latest) => {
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
        if enqueued {
            self.enqueue(state, key, Priority::Change);
        }
        self.stirred.notify_one();
    }

    fn enqueue(&self, state: &mut State, key: Key, priority: Priority) {
        let entry = state.entries.entry(key.clone()).or_default();
        if let Some(timer) = entry.timer.take() {
            state.timers.remove(&(timer, key.clone()));
        }
        entry.phase = match (entry.phase, priority) {
            (Phase::Taken { .. }, _) => return entry.phase = Phase::Taken { enqueued: true },
            (Phase::Queued(Priority::Replay, since), Priority::Change) => Phase::Queued(priority, since),
            (Phase::Queued(..), _) => return,
            (Phase::Resting, _) => {
                self.metrics.adds.inc();
                self.metrics.depth.inc();
                Phase::Queued(priority, Instant::now())
            }
        };
        match priority {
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
        while let Some(key) = state.changes.pop_front().or_else(|| state.replays.pop_front()) {
            if let Some(entry) = state.entries.get_mut(&key)
                && let Phase::Queued(_, since) = entry.phase
            {
                entry.phase = Phase::Taken { enqueued: false };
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

    #[tokio::test]
    async fn a_key_woken_while_taken_runs_once_more_afterwards() {
        let queue = queue();
        queue.add(Key::cluster("a"), Priority::Change);
        let key = queue.take().await;
        queue.add(key.clone(), Priority::Change);
        queue.add(key.clone(), Priority::Change);
        assert!(ready(&queue).is_empty());
        queue.finish(key.clone(), &Next::Idle);
        assert_eq!(ready(&queue), ["a"]);
        queue.finish(key, &Next::Idle);
        assert!(queue.state.lock().entries.is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn retries_double_up_to_a_limit_and_success_resets_them() {
        let queue = queue();
        queue.add(Key::cluster("a"), Priority::Change);
        let key = queue.take().await;
        let wait_after = async |next: Next| {
            let began = Instant::now();
            queue.finish(key.clone(), &next);
            queue.take().await;
            began.elapsed().as_millis()
        };
        let mut waits = Vec::new();
        for _ in 0..40 {
            waits.push(wait_after(Next::Retry(None)).await);
        }
        assert_eq!((&waits[..3], waits[39]), ([10, 20, 40].as_slice(), 60_000));
        assert_eq!(wait_after(Next::Retry(Some(Duration::from_secs(2)))).await, 2000);
        assert_eq!(wait_after(Next::After(Duration::from_secs(5))).await, 5000);
        assert_eq!(wait_after(Next::Retry(None)).await, 10);
    }
}
