//! One call to a webhook, from its body to its answer, and the memory that all calls may hold together.

use std::sync::{Arc, LazyLock};

use axum::{
    Extension, Router,
    body::{Body, Bytes, HttpBody},
    response::{IntoResponse, Response},
    routing::post,
};
use futures_util::{StreamExt, future::BoxFuture};
use http::{StatusCode, header::CONTENT_TYPE};
use prometheus::{HistogramVec, IntCounterVec, IntGauge, IntGaugeVec};
use tokio::{
    runtime::Handle,
    sync::{Semaphore, SemaphorePermit},
    task::spawn_blocking,
    time::timeout,
};
use yurt_runtime::metrics;

use super::{
    MIB, Rejection, bad_request,
    callers::{PeerChain, TrustedCallers},
    connections::PATIENCE,
};

/// A body of this size, such as a pod's or a node's review, is never refused for what larger ones hold.
const SMALL: usize = 64 * 1024;

static CALLS: Semaphore = Semaphore::const_new(1024);
/// Bytes of bodies and answers beyond [`SMALL`] each.
static BYTES: Semaphore = Semaphore::const_new(128 * MIB);
/// A large body becomes a far larger tree, so few are worked on at once.
static LARGE_WORK: Semaphore = Semaphore::const_new(2);

static REQUESTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    metrics::counter("controller_runtime_webhook_requests_total", "Webhook calls.", &["webhook", "code"])
});
static LATENCY: LazyLock<HistogramVec> = LazyLock::new(|| {
    metrics::timer("controller_runtime_webhook_latency_seconds", "How long webhook calls took.", &["webhook"])
});
static IN_FLIGHT: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    metrics::gauge("controller_runtime_webhook_requests_in_flight", "Webhook calls in progress.", &["webhook"])
});

/// Answers bodies of up to `limit` bytes at `path`, from `callers` or else from anyone.
pub(super) fn route<Answer: Future<Output = Result<String, Rejection>> + Send + 'static>(
    router: Router,
    path: &'static str,
    limit: usize,
    callers: Option<Arc<TrustedCallers>>,
    answer: impl Fn(Vec<u8>) -> Answer + Clone + Send + Sync + 'static,
) -> Router {
    for code in ["200", "500"] {
        REQUESTS.with_label_values(&[path, code]);
    }
    let (latency, in_flight) = (LATENCY.with_label_values(&[path]), IN_FLIGHT.with_label_values(&[path]));
    let handle = move |Extension(peer): Extension<PeerChain>, body: Body| async move {
        let _call = (latency.start_timer(), InFlight::enter(in_flight));
        let response: Response = match callers.map_or(Ok(()), |callers| authenticate(&callers, &peer)) {
            Ok(()) => call(body, limit, move |body| Box::pin(answer(body))).await.into_response(),
            Err(rejection) => rejection.into_response(),
        };
        REQUESTS.with_label_values(&[path, response.status().as_str()]).inc();
        response
    };
    router.route(path, post(handle))
}

fn authenticate(callers: &TrustedCallers, peer: &PeerChain) -> Result<(), Rejection> {
    callers.check(peer).map_err(|error| {
        if callers.refusal_log.is_due() {
            tracing::warn!("refused a caller of the webhooks: {error:#}");
        }
        (StatusCode::FORBIDDEN, format!("{error:#}"))
    })
}

async fn call(
    body: Body,
    limit: usize,
    answer: impl FnOnce(Vec<u8>) -> BoxFuture<'static, Result<String, Rejection>>,
) -> Result<Response, Rejection> {
    let mut share = MemoryShare::take()?;
    let too_slow = |_| (StatusCode::REQUEST_TIMEOUT, format!("the body took over {PATIENCE:?}"));
    let body = timeout(PATIENCE, read(body, limit, &mut share)).await.map_err(too_slow)??;
    let (is_small, work) = (body.len() <= SMALL, answer(body));
    let json = if is_small { work.await } else { on_blocking_thread(work).await }?;
    share.grow_to(json.len())?;
    Ok(([(CONTENT_TYPE, "application/json")], Bytes::from_owner(UnsentResponse { json, _share: share }))
        .into_response())
}

/// Keeps long work off the threads that renew the Lease and answer other calls.
async fn on_blocking_thread(work: BoxFuture<'static, Result<String, Rejection>>) -> Result<String, Rejection> {
    let (turn, runtime) = (LARGE_WORK.acquire().await, Handle::current());
    let done = spawn_blocking(move || {
        let _turn = turn;
        runtime.block_on(work)
    });
    done.await.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
}

async fn read(body: Body, limit: usize, share: &mut MemoryShare) -> Result<Vec<u8>, Rejection> {
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over the limit of {} MiB", limit / MIB));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut bytes, mut chunks) = (Vec::new(), body.into_data_stream());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(bad_request)?;
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        share.grow_to(bytes.len() + chunk.len())?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// One call's part of [`CALLS`] and [`BYTES`].
struct MemoryShare {
    _call: SemaphorePermit<'static>,
    bytes: SemaphorePermit<'static>,
}

impl MemoryShare {
    fn take() -> Result<Self, Rejection> {
        let both = CALLS.try_acquire().ok().zip(BYTES.try_acquire_many(0).ok());
        let (call, bytes) = both.ok_or_else(|| busy("too many requests at once"))?;
        Ok(Self { _call: call, bytes })
    }

    fn grow_to(&mut self, size: usize) -> Result<(), Rejection> {
        let lacking = u32::try_from(size.saturating_sub(SMALL + self.bytes.num_permits())).ok();
        let more = lacking.and_then(|lacking| BYTES.try_acquire_many(lacking).ok());
        self.bytes.merge(more.ok_or_else(|| busy("too many large requests at once"))?);
        Ok(())
    }
}

fn busy(why: &str) -> Rejection {
    (StatusCode::SERVICE_UNAVAILABLE, why.to_owned())
}

/// An answer counts until its caller has read it.
struct UnsentResponse {
    json: String,
    _share: MemoryShare,
}

impl AsRef<[u8]> for UnsentResponse {
    fn as_ref(&self) -> &[u8] {
        self.json.as_bytes()
    }
}

/// Counts a call until it ends, even if the caller hangs up.
struct InFlight(IntGauge);

impl InFlight {
    fn enter(gauge: IntGauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.dec();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn large_bodies_and_unread_answers_share_a_budget_that_small_calls_do_not_need() {
        let answer = async |asked: usize, answered: usize| {
            let reply = move |_| -> BoxFuture<'static, _> { Box::pin(async move { Ok(" ".repeat(answered)) }) };
            call(vec![0; asked].into(), 8 * MIB, reply).await.map_err(|(code, _)| code.as_u16())
        };
        let unread = answer(0, 128 * MIB + SMALL).await.unwrap();
        assert_eq!(answer(SMALL + 1, 0).await.err(), Some(503));
        assert!(answer(SMALL, SMALL).await.is_ok());
        drop(unread);
        assert!(answer(8 * MIB, 0).await.is_ok());

        let mut calls: Vec<_> = std::iter::from_fn(|| MemoryShare::take().ok()).collect();
        assert_eq!((calls.len(), answer(0, 0).await.err()), (1024, Some(503)));
        calls.pop();
        assert!(answer(0, 0).await.is_ok());
    }
}
