//! The one place where controllers' writes leave the process.

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use bytes::Bytes;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::Value;
use yurt_api::{Meta, Object};

use super::{ChangeSink, QueryReader, backoff::LastNotFound, decide, decide::STALL, execute};
use crate::{
    Change, ConversionGate, Plan, Reconciler, View, WriteAction,
    cache::{Cache, WriteReceipt},
    client::{ApiClient, ApiError},
    fetch::{ApiQuery, Output, PlannerTask},
    leader::Leadership,
    metrics,
};

/// A watch that has not reported our own write by then is far behind. Guards and fixed names keep a new plan safe.
const LONGEST_HOLD: Duration = Duration::from_mins(2);

/// The requests that one controller may make.
#[derive(Clone, Copy, Debug)]
pub struct RateLimit {
    pub per_second: NonZeroU32,
    pub burst: NonZeroU32,
}

/// Writes for one controller: within its rate, and only while this process leads.
pub struct Writer {
    pub(super) controller: &'static str,
    api: ApiClient,
    leadership: Leadership,
    gate: Arc<ConversionGate>,
    /// The lock serves those who wait in their order, which the limiter alone does not.
    limiter: tokio::sync::Mutex<DefaultDirectRateLimiter>,
    last_not_found: Mutex<LastNotFound>,
}

impl Writer {
    pub fn new(controller: &'static str, api: ApiClient, leadership: Leadership, limit: RateLimit) -> Self {
        let limiter = RateLimiter::direct(Quota::per_second(limit.per_second).allow_burst(limit.burst)).into();
        let gate = Arc::new(ConversionGate::new(&[]));
        Self { controller, api, leadership, gate, limiter, last_not_found: Mutex::default() }
    }

    /// For a writer of kinds that have several versions.
    pub fn behind(self, gate: Arc<ConversionGate>) -> Self {
        Self { gate, ..self }
    }

    /// Plans once, writes, and waits until `cache` has seen the writes: for work that keeps its own loop. Returns what
    /// the planner gave beside the plan, and whether anything was written.
    pub async fn reconcile<T>(
        &self,
        cache: &Cache,
        planner: impl Fn(&View<'_>) -> Result<(Plan, T)>,
    ) -> Result<(T, bool)> {
        let decision = decide(cache, self, Timestamp::now(), &[], planner).await?;
        let (mut plan, result) = decision.result;
        let report = execute(&mut plan, decision.gap.as_deref(), self).await;
        hold(cache, &report.receipts, None).await;
        let not_found = report.not_found.filter(|failure| self.last_not_found.lock().has_lasted(&failure.subject));
        match report.failures.first().or(not_found.as_ref()) {
            Some(failure) => bail!("{failure}"),
            None => Ok((result, report.stale || !report.receipts.is_empty())),
        }
    }

    /// Runs `work`, and if that takes long, checks meanwhile that the server answers at all. A key that is waiting for
    /// a write cannot make the fetch that would show a stall, and a slow write alone may be a slow webhook's.
    pub(super) async fn watching_for_stalls(&self, cache: &Cache, work: impl Future<Output = ()>) {
        let watch = async {
            loop {
                tokio::time::sleep(STALL).await;
                while tokio::time::timeout(STALL, self.api.server_minor_version()).await.is_err() {
                    cache.note_stall();
                }
            }
        };
        tokio::select! {
            () = work => {}
            () = watch => {}
        }
    }
}

/// Waits until the cache has seen these writes, so that the next plan does not repeat them.
pub(super) async fn hold(cache: &Cache, receipts: &[WriteReceipt], reader: Option<&Reconciler>) {
    let all_seen = async {
        for receipt in receipts {
            cache.catch_up(receipt, reader).await;
        }
    };
    if tokio::time::timeout(LONGEST_HOLD, all_seen).await.is_err() {
        tracing::warn!(object = ?receipts.first().map(|receipt| &receipt.key), "a watch has not reported our own write");
    }
}

impl QueryReader for Writer {
    const IS_LIVE: bool = true;

    async fn take_turn(&self) {
        self.limiter.lock().await.until_ready().await;
    }

    async fn read(&self, query: &ApiQuery) -> Result<Vec<Value>, ApiError> {
        self.api.read(query).await
    }

    async fn perform(&self, task: PlannerTask) -> Option<Output> {
        self.api.perform(task).await
    }
}

impl ChangeSink for Writer {
    async fn write(&self, change: &Change) -> Result<Option<Meta>, ApiError> {
        let in_turn = async {
            self.take_turn().await;
            true
        };
        self.write_if(change, in_turn).await.unwrap_or_else(|| Err(not_leading()))
    }
}

fn not_leading() -> ApiError {
    ApiError::new(ApiError::NO_ANSWER, "this replica does not lead")
}

impl Writer {
    pub(super) fn api(&self) -> &ApiClient {
        &self.api
    }

    /// `may_go` waits for the rate limit, and has the last word. `None` if it says no.
    pub(super) async fn write_if(
        &self,
        change: &Change,
        may_go: impl Future<Output = bool>,
    ) -> Option<Result<Option<Meta>, ApiError>> {
        let send = async { if may_go.await { Some(self.gate.write(&self.api, change).await) } else { None } };
        match self.leadership.guard(send).await {
            Some(answer) => answer.map(|result| self.account_for(change, result)),
            None => Some(Err(not_leading())),
        }
    }

    fn account_for(&self, change: &Change, result: Result<Bytes, ApiError>) -> Result<Option<Meta>, ApiError> {
        let outcome = match &result {
            Ok(_) => "success",
            Err(error) if error.code == 409 => "conflict",
            Err(_) => "error",
        };
        metrics::WRITES.with_label_values(&[self.controller, change.verb().as_str(), outcome]).inc();
        tracing::debug!(controller = self.controller, outcome, "{change}, because {}", change.reason);

        let meta = serde_json::from_slice::<Object<IgnoredAny>>(&result?).map_err(ApiError::garbled)?.meta;
        // A deletion answers with a Status or the last state; only a terminating object lives on.
        Ok((change.action != WriteAction::Delete || meta.terminating).then_some(meta))
    }
}
