//! The HTTPS server.

mod admission;
mod callers;
mod calls;
mod connections;
mod conversion;
mod dry_runs;
mod redaction;

use std::{
    num::NonZeroU32,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::Router;
use http::StatusCode;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use yurt_api::crd::CustomKind;
use yurt_runtime::{Hook, cache::Cache, client::ApiClient};

use self::{callers::ProofOfKey, calls::route, connections::HttpServer};
pub use self::{callers::TrustedCallers, connections::serve_plain};
use crate::{CONVERT_PATH, CertificateManager};

const MIB: usize = 1024 * 1024;
/// The API server takes objects of up to 3 MiB, and a review holds two.
const MAX_ADMISSION_BODY: usize = 8 * MIB;
/// One review holds every object of a list.
const MAX_CONVERSION_BODY: usize = 64 * MIB;

type Rejection = (StatusCode, String);

/// Who may send admission reviews, and how much of the API server's time they may take.
pub struct WebhookAccess {
    /// With `None`, anyone.
    pub callers: Option<TrustedCallers>,
    /// Requests a second for each hook.
    pub api_qps: NonZeroU32,
}

pub struct WebhookServer(HttpServer);

impl WebhookServer {
    /// Serves `hooks`, and the conversions of `kinds`, with the certificate that `certificates` provides.
    pub fn new(
        hooks: Vec<Hook>,
        kinds: Vec<&'static CustomKind>,
        cache: &Arc<Cache>,
        api: &ApiClient,
        certificates: &CertificateManager,
        WebhookAccess { callers, api_qps }: WebhookAccess,
    ) -> Self {
        let callers = callers.map(Arc::new);
        let kinds: Arc<[_]> = kinds.into();
        let converted = kinds.clone();
        // An API server cannot be made to send a certificate with a conversion, which reads nothing but its request.
        let mut router = route(Router::new(), CONVERT_PATH, MAX_CONVERSION_BODY, None, move |body| {
            let kinds = converted.clone();
            async move { conversion::answer(&body, &kinds) }
        });
        for hook in hooks {
            let path = hook.path;
            let handler = Arc::new(admission::AdmissionHandler::new(hook, &kinds, cache.clone(), api, api_qps));
            router = route(router, path, MAX_ADMISSION_BODY, callers.clone(), move |body| handler.clone().answer(body));
        }

        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
        let tls = rustls::ServerConfig::builder();
        let tls = match callers {
            Some(_) => tls.with_client_cert_verifier(Arc::new(ProofOfKey::new())),
            None => tls.with_no_client_auth(),
        };
        let mut tls = tls.with_cert_resolver(certificates.served.clone());
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Self(HttpServer::new(router, Some(Arc::new(tls).into())))
    }

    /// Sends callers elsewhere from `leaving` on, serves until `stop`, and then lets the requests in flight finish.
    pub async fn serve(self, listener: TcpListener, leaving: CancellationToken, stop: CancellationToken) {
        self.0.closing_connections_from(leaving).serve(listener, stop).await;
    }
}

/// Keeps callers from filling the log.
#[derive(Default)]
struct SparseLog(Mutex<Option<Instant>>);

impl SparseLog {
    const PAUSE: Duration = Duration::from_secs(1);

    /// Whether a line may be written now.
    fn is_due(&self) -> bool {
        let mut last = self.0.lock();
        last.take_if(|last| last.elapsed() >= Self::PAUSE);
        let is_due = last.is_none();
        last.get_or_insert_with(Instant::now);
        is_due
    }
}

fn bad_request(error: impl std::fmt::Display) -> Rejection {
    (StatusCode::BAD_REQUEST, format!("cannot read the review: {error}"))
}
