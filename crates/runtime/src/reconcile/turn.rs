//! How long one plan may go on writing, and the rest that follows it. An urgent change cuts both short.

use std::time::Duration;

use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

/// A plan gives way to a waiting key once it has sent this many writes, and has been at it for this long.
const SHORTEST_TURN: (usize, Duration) = (8, Duration::from_millis(500));

pub(super) struct Turn<'a, F> {
    is_awaited: F,
    interrupt: &'a CancellationToken,
    /// How many writes have gone, and when the first did. A write holds the lock while it waits for the rate limit, so
    /// a key has one place in that line however many writes it has.
    sent: Mutex<(usize, Option<Instant>)>,
}

impl<'a, F: Fn() -> bool> Turn<'a, F> {
    /// `is_awaited` says whether other work needs the worker.
    pub(super) fn new(is_awaited: F, interrupt: &'a CancellationToken) -> Self {
        Self { is_awaited, interrupt, sent: Mutex::default() }
    }

    /// Waits for the rate limit, and says whether one more write may go.
    pub(super) async fn admit(&self, rate_limit: impl Future<Output = ()>) -> bool {
        let (count, began) = &mut *self.sent.lock().await;
        let has_had_enough = *count >= SHORTEST_TURN.0 && began.is_some_and(|began| began.elapsed() >= SHORTEST_TURN.1);
        if has_had_enough && (self.is_awaited)() {
            return false;
        }
        self.interrupt.run_until_cancelled(rate_limit).await;
        *count += 1;
        began.get_or_insert_with(Instant::now);
        !self.interrupt.is_cancelled()
    }
}

/// Even an urgent plan waits until the last one's writes are `seen`, because it may have to take them back.
pub(super) async fn rest(seen: impl Future<Output = ()>, pause: Duration, interrupt: &CancellationToken) {
    tokio::join!(seen, interrupt.run_until_cancelled(sleep(pause)));
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use serde_json::json;
    use yurt_api::{Meta, kind::SECRET};

    use super::*;
    use crate::{
        Change, Plan,
        client::ApiError,
        reconcile::{ChangeSender, execute},
    };

    const fn millis(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    /// Allows a write every 20 ms, and answers it after 50.
    struct SlowServer<'a, F> {
        turn: Turn<'a, F>,
        received: Cell<usize>,
    }

    impl<F: Fn() -> bool> ChangeSender for SlowServer<'_, F> {
        async fn send(&self, _: &Change) -> Option<Result<Option<Meta>, ApiError>> {
            self.turn.admit(async { sleep(millis(20)).await }).await.then_some(())?;
            self.received.set(self.received.get() + 1);
            sleep(millis(50)).await;
            Some(Ok(Some(Meta::default())))
        }
    }

    /// Sends a plan of 100 writes. Returns how many went, how many the next plan waits to see, and how long it took.
    async fn send_wave(is_awaited: bool, interrupt: &CancellationToken) -> (usize, usize, Duration) {
        let mut plan = Plan::new();
        plan.then_all(
            (0..100).map(|index| Change::create(SECRET, json!({"metadata": {"name": format!("s{index}")}}), "")),
        );
        let server = SlowServer { turn: Turn::new(|| is_awaited, interrupt), received: Cell::new(0) };
        let began = Instant::now();
        let report = execute(&mut plan, None, &server).await;
        assert_eq!(report.is_unfinished, server.received.get() < 100);
        (server.received.get(), report.receipts.len(), began.elapsed())
    }

    async fn cancel_after(delay: Duration, interrupt: &CancellationToken) {
        sleep(delay).await;
        interrupt.cancel();
    }

    #[tokio::test(start_paused = true)]
    async fn an_interrupted_plan_sends_nothing_more_and_awaits_what_is_in_flight() {
        let interrupt = CancellationToken::new();
        let (outcome, ()) = tokio::join!(send_wave(false, &interrupt), cancel_after(millis(70), &interrupt));
        assert_eq!(outcome, (3, 3, millis(110)));
        assert_eq!(send_wave(false, &interrupt).await, (0, 0, Duration::ZERO));
    }

    #[tokio::test(start_paused = true)]
    async fn a_long_plan_gives_way_only_to_a_key_that_waits() {
        let interrupt = CancellationToken::new();
        assert_eq!([send_wave(false, &interrupt).await.0, send_wave(true, &interrupt).await.0], [100, 21]);
    }

    #[tokio::test(start_paused = true)]
    async fn an_interrupt_ends_the_pause_but_not_the_wait_for_the_cache() {
        for (interrupted_at, lasts) in [(10, 30), (200, 200), (5000, 1000)] {
            let (interrupt, began) = (CancellationToken::new(), Instant::now());
            let resting = async {
                rest(sleep(millis(30)), millis(1000), &interrupt).await;
                began.elapsed()
            };
            assert_eq!(tokio::join!(resting, cancel_after(millis(interrupted_at), &interrupt)).0, millis(lasts));
        }
    }
}
