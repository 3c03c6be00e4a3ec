//! The HTTPS server, and the limits that it holds callers to.

mod admission;
mod conversion;

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use anyhow::Result;
use axum::{
    Router,
    body::{Body, HttpBody},
    response::{IntoResponse, Response},
    routing::post,
};
use futures_util::StreamExt;
use http::{StatusCode, header::CONTENT_TYPE};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::{
        conn::auto,
        graceful::{GracefulShutdown, Watcher},
    },
    service::TowerToHyperService,
};
use prometheus::{HistogramVec, IntCounterVec, IntGauge, IntGaugeVec};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Semaphore, SemaphorePermit},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use yurt_api::crd::CustomKind;
use yurt_runtime::{Hook, cache::Cache, client::ApiClient, metrics};

use crate::{CONVERT_PATH, Keeper};

const MIB: usize = 1024 * 1024;
/// The API server takes objects of up to 3 MiB, and a review holds two.
const MAX_ADMISSION_BODY: usize = 8 * MIB;
/// One review holds every object of a list.
const MAX_CONVERSION_BODY: usize = 64 * MIB;
const MAX_CONNECTIONS: usize = 1024;
/// For the handshake, and for the body.
const PATIENCE: Duration = Duration::from_secs(10);
/// For requests in flight at shutdown.
const DRAIN: Duration = Duration::from_secs(5);

/// Bytes of request bodies that may be held at once.
static BUDGET: Semaphore = Semaphore::const_new(128 * MIB);

static REQUESTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    metrics::counter("controller_runtime_webhook_requests_total", "Webhook calls.", &["webhook", "code"])
});
static LATENCY: LazyLock<HistogramVec> = LazyLock::new(|| {
    metrics::timer("controller_runtime_webhook_latency_seconds", "How long webhook calls took.", &["webhook"])
});
static IN_FLIGHT: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    metrics::gauge("controller_runtime_webhook_requests_in_flight", "Webhook calls in progress.", &["webhook"])
});

type Rejection = (StatusCode, String);

pub struct Server {
    router: Router,
    tls: TlsAcceptor,
}

impl Server {
    /// Serves `hooks`, and the conversions of `kinds`, with the certificate that `keeper` provides.
    pub fn new(
        hooks: Vec<Hook>,
        kinds: Vec<&'static CustomKind>,
        cache: &Arc<Cache>,
        api: &ApiClient,
        keeper: &Keeper,
    ) -> Self {
        let kinds: Arc<[_]> = kinds.into();
        let convert = async move |body: Vec<u8>| {
            // A long list takes long enough to hold up other calls.
            let converted = tokio::task::spawn_blocking(move || conversion::answer(&body, &kinds)).await;
            converted.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
        };
        let mut router = route(Router::new(), CONVERT_PATH, MAX_CONVERSION_BODY, move |body| convert.clone()(body));
        for hook in hooks {
            let path = hook.path;
            let judge = Arc::new(admission::Judge::new(hook, cache.clone(), api.clone()));
            router = route(router, path, MAX_ADMISSION_BODY, move |body| judge.clone().answer(body));
        }

        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
        let mut tls = rustls::ServerConfig::builder().with_no_client_auth().with_cert_resolver(keeper.served.clone());
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Self { router, tls: Arc::new(tls).into() }
    }

    /// Serves until `stop`, then lets the requests in flight finish.
    pub async fn serve(self, listener: TcpListener, stop: CancellationToken) {
        let (server, graceful) = (Arc::new(self), GracefulShutdown::new());
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
            match (accepted, slots.clone().try_acquire_owned()) {
                (Ok((stream, _)), Ok(slot)) => {
                    let (server, watcher) = (server.clone(), graceful.watcher());
                    tokio::spawn(async move {
                        if let Err(error) = server.converse(stream, watcher).await {
                            tracing::debug!("a webhook connection ended: {error}");
                        }
                        drop(slot);
                    });
                }
                (Ok(_), Err(_)) => tracing::debug!("refused a webhook connection: {MAX_CONNECTIONS} are open"),
                (Err(error), _) => {
                    tracing::warn!(%error, "cannot accept a webhook connection");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
        drop(listener);
        let _ = timeout(DRAIN, graceful.shutdown()).await;
    }

    async fn converse(&self, stream: TcpStream, watcher: Watcher) -> Result<(), axum::BoxError> {
        stream.set_nodelay(true)?;
        let stream = timeout(PATIENCE, self.tls.accept(stream)).await??;
        let http = auto::Builder::new(TokioExecutor::new());
        let mut http =
            if stream.get_ref().1.alpn_protocol() == Some(b"h2") { http.http2_only() } else { http.http1_only() };
        // This also times an idle connection. It is longer than the API server's 90 s, so that side closes first.
        http.http1().timer(TokioTimer::new()).header_read_timeout(Duration::from_mins(2));
        http.http2().timer(TokioTimer::new()).keep_alive_interval(Duration::from_mins(1));
        watcher.watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(self.router.clone()))).await
    }
}

fn route<Answer: Future<Output = Result<String, Rejection>> + Send>(
    router: Router,
    path: &'static str,
    limit: usize,
    answer: impl Fn(Vec<u8>) -> Answer + Clone + Send + Sync + 'static,
) -> Router {
    for code in ["200", "500"] {
        REQUESTS.with_label_values(&[path, code]);
    }
    let (latency, in_flight) = (LATENCY.with_label_values(&[path]), IN_FLIGHT.with_label_values(&[path]));
    let handle = move |body: Body| async move {
        let _call = (latency.start_timer(), InFlight::enter(in_flight));
        let response: Response = match timeout(PATIENCE, read(body, limit)).await {
            Ok(Ok((body, _held))) => {
                answer(body).await.map(|json| ([(CONTENT_TYPE, "application/json")], json)).into_response()
            }
            Ok(Err(rejection)) => rejection.into_response(),
            Err(_) => StatusCode::REQUEST_TIMEOUT.into_response(),
        };
        REQUESTS.with_label_values(&[path, response.status().as_str()]).inc();
        response
    };
    router.route(path, post(handle))
}

/// The body, and its share of the budget.
async fn read(body: Body, limit: usize) -> Result<(Vec<u8>, Vec<SemaphorePermit<'static>>), Rejection> {
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over the limit of {} MiB", limit / MIB));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut bytes, mut held, mut chunks) = (Vec::new(), Vec::<SemaphorePermit<'_>>::new(), body.into_data_stream());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(bad_request)?;
        let length =
            u32::try_from(chunk.len()).ok().filter(|_| bytes.len() + chunk.len() <= limit).ok_or_else(too_large)?;
        let busy = |_| (StatusCode::SERVICE_UNAVAILABLE, "too many large requests at once".to_owned());
        let share = BUDGET.try_acquire_many(length).map_err(busy)?;
        match held.first_mut() {
            Some(all) => all.merge(share),
            None => held.push(share),
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, held))
}

fn bad_request(error: impl std::fmt::Display) -> Rejection {
    (StatusCode::BAD_REQUEST, format!("cannot read the review: {error}"))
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
