//! Sends one plan's writes, and stops early so that a long plan does not keep other keys waiting.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::{sync::OnceCell, time::Instant};
use yurt_api::Meta;

use super::{QueryReader, Writer, backoff::Backoff, execute::ChangeSender};
use crate::{Change, Reconciler, WriteAction, cache::Cache, client::ApiError};

/// A plan gives way to a waiting key once it has sent this many writes, and has been at it for this long.
const SHORTEST_TURN: (usize, Duration) = (8, Duration::from_millis(500));

/// Sends a plan's writes until its turn is over or the cache that it was made from is in doubt.
pub(super) struct PlanSender<'a, F> {
    writer: &'a Writer,
    cache: &'a Cache,
    reconciler: &'a Reconciler,
    planned_at: Instant,
    backoff: Mutex<&'a mut Backoff>,
    is_awaited: F,
    /// How many writes have gone, and when the first did. A write holds the lock while it waits for the rate limit, so
    /// a key has one place in that line however many writes it has.
    sent: tokio::sync::Mutex<(usize, Option<Instant>)>,
    history: OnceCell<Result<(), ApiError>>,
}

impl<'a, F: Fn() -> bool> PlanSender<'a, F> {
    /// `is_awaited` says whether other work needs the worker.
    pub(super) fn new(
        writer: &'a Writer,
        cache: &'a Cache,
        reconciler: &'a Reconciler,
        planned_at: Instant,
        backoff: &'a mut Backoff,
        is_awaited: F,
    ) -> Self {
        let (backoff, sent, history) = (Mutex::new(backoff), tokio::sync::Mutex::default(), OnceCell::new());
        Self { writer, cache, reconciler, planned_at, backoff, is_awaited, sent, history }
    }

    fn is_current(&self) -> bool {
        self.cache.interrupted_since(self.reconciler, self.planned_at).is_none()
    }

    /// Waits for the rate limit, and says whether one more write may go.
    async fn admit(&self) -> bool {
        let (count, began) = &mut *self.sent.lock().await;
        let has_had_enough = *count >= SHORTEST_TURN.0 && began.is_some_and(|began| began.elapsed() >= SHORTEST_TURN.1);
        if has_had_enough && (self.is_awaited)() {
            return false;
        }
        self.writer.take_turn().await;
        *count += 1;
        began.get_or_insert_with(Instant::now);
        self.is_current()
    }
}

impl<F: Fn() -> bool> ChangeSender for PlanSender<'_, F> {
    async fn send(&self, change: &Change) -> Option<Result<Option<Meta>, ApiError>> {
        if let Some(error) = self.backoff.lock().recall(change) {
            return Some(Err(error));
        }
        // The UID that guards a deletion is the same in a restored object.
        if change.action == WriteAction::Delete
            && let Err(error) = self.history.get_or_init(|| self.cache.history().verify(self.writer.api())).await
        {
            let cause = format!("nothing is deleted while the Lease cannot be read: {error}");
            return self.is_current().then(|| Err(ApiError::new(ApiError::NO_ANSWER, cause)));
        }
        let result = self.writer.write_if(change, self.admit()).await?;
        let mut backoff = self.backoff.lock();
        Some(match result {
            Err(error) if !change.is_done_despite(&error) => Err(backoff.note_failure(change, error)),
            done => {
                backoff.note_success(change);
                done
            }
        })
    }
}
