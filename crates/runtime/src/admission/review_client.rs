//! The requests that admission reviews cause. Anyone who reaches the port can send a review, so they are rationed.

use std::{
    num::NonZeroU32,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use serde_json::Value;
use tokio::{
    sync::Mutex,
    time::{Instant, timeout_at},
};

use crate::{
    client::{ApiClient, ApiError},
    fetch::{ApiQuery, Output, PlannerTask},
    reconcile::QueryReader,
};

/// How many seconds' worth of requests may be sent at once, as when a repository is synced.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// The limiter counts in whole nanoseconds.
const HIGHEST_RATE: NonZeroU32 = NonZeroU32::new(1_000_000).unwrap();
/// How long a review waits for its reads' turn, and then for its dry runs'.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// A review did not get its turn in time.
#[derive(Debug, thiserror::Error)]
#[error("the manager has too many requests to check (--webhook-api-qps)")]
pub struct Throttled;

/// One hook's way to the API server, with a rate limit that it shares with no controller and no other hook.
pub struct ReviewClient {
    api: ApiClient,
    burst: NonZeroU32,
    /// The lock serves those who wait in their order, which the limiter alone does not.
    limiter: Mutex<DefaultDirectRateLimiter>,
}

impl ReviewClient {
    pub fn new(api: ApiClient, per_second: NonZeroU32) -> Self {
        let per_second = per_second.min(HIGHEST_RATE);
        let burst = per_second.saturating_mul(BURST_SECONDS);
        Self { api, burst, limiter: RateLimiter::direct(Quota::per_second(per_second).allow_burst(burst)).into() }
    }

    /// Waits until this many requests may be sent. It takes all turns or none, so a refused review wastes none.
    pub async fn reserve(&self, requests: usize) -> Result<&ApiClient, Throttled> {
        self.reserve_by(Instant::now() + LONGEST_WAIT, requests).await.map(|()| &self.api)
    }

    async fn reserve_by(&self, deadline: Instant, requests: usize) -> Result<(), Throttled> {
        let Some(requests) = NonZeroU32::new(requests.try_into().unwrap_or(u32::MAX)) else { return Ok(()) };
        let turn = async { self.limiter.lock().await.until_n_ready(requests.min(self.burst)).await };
        timeout_at(deadline, turn).await.ok().and_then(Result::ok).ok_or(Throttled)
    }

    pub(crate) fn reader(&self) -> ReviewReader<'_> {
        ReviewReader { client: self, deadline: Instant::now() + LONGEST_WAIT, is_throttled: false.into() }
    }
}

/// Reads for one review.
pub(crate) struct ReviewReader<'c> {
    client: &'c ReviewClient,
    deadline: Instant,
    is_throttled: AtomicBool,
}

impl ReviewReader<'_> {
    /// Whether every read was sent. A hook may go on without an answer, and must not admit for lack of a turn.
    pub(crate) fn finish(&self) -> Result<(), Throttled> {
        if self.is_throttled.load(Relaxed) { Err(Throttled) } else { Ok(()) }
    }
}

impl QueryReader for ReviewReader<'_> {
    const ANSWERS_ANYONE: bool = true;

    async fn take_turn(&self) {
        if self.finish().is_ok() && self.client.reserve_by(self.deadline, 1).await.is_err() {
            self.is_throttled.store(true, Relaxed);
        }
    }

    async fn read(&self, query: &ApiQuery) -> Result<Vec<Value>, ApiError> {
        self.finish().map_err(|throttled| ApiError::new(429, throttled.to_string()))?;
        self.client.api.read(query).await
    }

    async fn perform(&self, task: PlannerTask) -> Option<Output> {
        self.client.api.perform(task).await
    }
}
