//! Sends one plan's writes, except those that are known to be in vain.

use parking_lot::Mutex;
use tokio::{sync::OnceCell, time::Instant};
use yurt_api::Meta;

use super::{QueryReader, Writer, backoff::Backoff, execute::ChangeSender, turn::Turn};
use crate::{Change, Reconciler, WriteAction, cache::Cache, client::ApiError};

/// Sends a plan's writes until its turn is over or the cache that it was made from is in doubt.
pub(super) struct PlanSender<'a, F> {
    writer: &'a Writer,
    cache: &'a Cache,
    reconciler: &'a Reconciler,
    planned_at: Instant,
    backoff: Mutex<&'a mut Backoff>,
    turn: Turn<'a, F>,
    history: OnceCell<Result<(), ApiError>>,
}

impl<'a, F: Fn() -> bool> PlanSender<'a, F> {
    pub(super) fn new(
        writer: &'a Writer,
        cache: &'a Cache,
        reconciler: &'a Reconciler,
        planned_at: Instant,
        backoff: &'a mut Backoff,
        turn: Turn<'a, F>,
    ) -> Self {
        Self { writer, cache, reconciler, planned_at, backoff: Mutex::new(backoff), turn, history: OnceCell::new() }
    }

    fn is_current(&self) -> bool {
        self.cache.interrupted_since(self.reconciler, self.planned_at).is_none()
    }

    async fn admit(&self) -> bool {
        self.turn.admit(self.writer.take_turn()).await && self.is_current()
    }

    /// The object has changed since the plan was made, so the write's guard would refuse it.
    fn has_lost_race(&self, change: &Change) -> bool {
        !change.creates() && change.route.kubeconfig.is_none() && self.cache.has_later(&change.subject, self.reconciler)
    }
}

impl<F: Fn() -> bool> ChangeSender for PlanSender<'_, F> {
    async fn send(&self, change: &Change) -> Option<Result<Option<Meta>, ApiError>> {
        if let Some(error) = self.backoff.lock().recall(change) {
            return Some(Err(error));
        }
        // A long plan meets many of these, and each would use up a share of the rate limit.
        if self.has_lost_race(change) {
            return Some(Err(ApiError::new(409, "it has changed since the plan was made")));
        }
        // The UID that guards a deletion is the same in a restored object.
        if change.action == WriteAction::Delete
            && let Err(error) = self.history.get_or_init(|| self.cache.history().verify(self.writer.api())).await
        {
            let cause = format!("nothing is deleted while the Lease cannot be read: {error}");
            return self.is_current().then(|| Err(ApiError::new(ApiError::NO_ANSWER, cause)));
        }
        let result = Box::pin(self.writer.write_if(change, self.admit())).await?;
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
