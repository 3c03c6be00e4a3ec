//! The HTTPS server.

mod admission;
mod calls;
mod connections;
mod conversion;

use std::sync::Arc;

use axum::Router;
use http::StatusCode;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use yurt_api::crd::CustomKind;
use yurt_runtime::{Hook, cache::Cache, client::ApiClient};

pub use self::connections::serve_plain;
use self::{calls::route, connections::Port};
use crate::{CONVERT_PATH, Keeper};

const MIB: usize = 1024 * 1024;
/// The API server takes objects of up to 3 MiB, and a review holds two.
const MAX_ADMISSION_BODY: usize = 8 * MIB;
/// One review holds every object of a list.
const MAX_CONVERSION_BODY: usize = 64 * MIB;

type Rejection = (StatusCode, String);

pub struct Server(Port);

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
        let converted = kinds.clone();
        let mut router = route(Router::new(), CONVERT_PATH, MAX_CONVERSION_BODY, move |body| {
            let kinds = converted.clone();
            async move { conversion::answer(&body, &kinds) }
        });
        for hook in hooks {
            let path = hook.path;
            let judge = Arc::new(admission::Judge::new(hook, &kinds, cache.clone(), api));
            router = route(router, path, MAX_ADMISSION_BODY, move |body| judge.clone().answer(body));
        }

        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
        let mut tls = rustls::ServerConfig::builder().with_no_client_auth().with_cert_resolver(keeper.served.clone());
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Self(Port::new(router, Some(Arc::new(tls).into())))
    }

    /// Sends callers elsewhere from `leaving` on, serves until `stop`, and then lets the requests in flight finish.
    pub async fn serve(self, listener: TcpListener, leaving: CancellationToken, stop: CancellationToken) {
        self.0.parting_from(leaving).serve(listener, stop).await;
    }
}

fn bad_request(error: impl std::fmt::Display) -> Rejection {
    (StatusCode::BAD_REQUEST, format!("cannot read the review: {error}"))
}
