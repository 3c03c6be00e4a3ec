//! Accepts connections, and keeps slow or idle callers from holding the room that others need.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{BoxError, Router, middleware::map_response, response::Response};
use http::{HeaderValue, Version, header::CONNECTION};
use hyper::{Request, body::Incoming};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::{
        conn::auto,
        graceful::{GracefulShutdown, Watcher},
    },
    service::TowerToHyperService,
};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    task::{AbortHandle, JoinSet},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tower::util::MapRequest;

use super::callers::PeerChain;

/// For a handshake, and for a body.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// For requests in flight at shutdown.
const DRAIN: Duration = Duration::from_secs(5);
const MAX_HEADERS: u16 = 32 * 1024;

/// Serves plain HTTP, such as probes and metrics, under the same limits as webhooks. It never ends.
pub async fn serve_plain(listener: TcpListener, router: Router) {
    HttpServer::new(router, None).serve(listener, CancellationToken::new()).await;
}

pub(super) struct HttpServer {
    router: Router,
    tls: Option<TlsAcceptor>,
    /// One more closes the connection that has gone longest without a request.
    max_connections: usize,
    /// From one request to the next, whether the caller is silent, trickles its headers or does not read.
    max_idle: Duration,
}

/// When a connection opened, or last began a request.
type LastUse = Arc<Mutex<Instant>>;

impl HttpServer {
    pub(super) fn new(router: Router, tls: Option<TlsAcceptor>) -> Self {
        // The API server drops an idle connection after 90 s. If we closed first, a call could be under way on it.
        Self { router, tls, max_connections: 1024, max_idle: Duration::from_mins(2) }
    }

    /// From `leaving` on, each answer ends its connection. The API server then dials a replica that stays, and has no
    /// connection left to write a call on just as we close it. HTTP/2 has its own safe way to say so.
    pub(super) fn closing_connections_from(self, leaving: CancellationToken) -> Self {
        let part = move |version: Version, mut response: Response| {
            if leaving.is_cancelled() && version < Version::HTTP_2 {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            std::future::ready(response)
        };
        Self { router: self.router.layer(map_response(part)), ..self }
    }

    /// Serves until `stop`, then lets the requests in flight finish.
    pub(super) async fn serve(self, listener: TcpListener, stop: CancellationToken) {
        let (port, graceful) = (Arc::new(self), GracefulShutdown::new());
        let (mut tasks, mut open) = (JoinSet::new(), HashMap::<_, (AbortHandle, LastUse)>::new());
        while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
            while let Some(ended) = tasks.try_join_next_with_id() {
                open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
            }
            // Accepting fails when the process may open no more files, so that makes room too.
            if accepted.is_err() || open.len() >= port.max_connections {
                let idlest = open.iter().min_by_key(|(_, (_, used))| *used.lock()).map(|(id, _)| *id);
                if let Some((task, _)) = idlest.and_then(|id| open.remove(&id)) {
                    task.abort();
                }
            }
            match accepted {
                Ok((stream, _)) => {
                    let used = LastUse::new(Instant::now().into());
                    let task = tasks.spawn(port.clone().serve_until_idle(stream, graceful.watcher(), used.clone()));
                    open.insert(task.id(), (task, used));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
        drop(listener);
        let _ = timeout(DRAIN, graceful.shutdown()).await;
    }

    async fn serve_until_idle(self: Arc<Self>, stream: TcpStream, watcher: Watcher, used: LastUse) {
        let deadline = || *used.lock() + self.max_idle;
        let idle = async {
            while Instant::now() < deadline() {
                sleep_until(deadline()).await;
            }
        };
        let outcome = tokio::select! {
            outcome = self.serve_connection(stream, watcher, used.clone()) => outcome,
            () = idle => Err("it was idle".into()),
        };
        if let Err(error) = outcome {
            tracing::debug!("a connection ended: {error}");
        }
    }

    async fn serve_connection(&self, stream: TcpStream, watcher: Watcher, used: LastUse) -> Result<(), BoxError> {
        stream.set_nodelay(true)?;
        let service = |peer: PeerChain| {
            let note = move |mut request: Request<Incoming>| {
                *used.lock() = Instant::now();
                request.extensions_mut().insert(peer.clone());
                request
            };
            TowerToHyperService::new(MapRequest::new(self.router.clone(), note))
        };
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http1().max_buf_size(MAX_HEADERS.into());
        http.http2().max_header_list_size(MAX_HEADERS.into());
        http.http2().timer(TokioTimer::new()).keep_alive_interval(Duration::from_mins(1));
        match &self.tls {
            Some(tls) => {
                let stream = timeout(PATIENCE, tls.accept(stream)).await??;
                let peer = PeerChain(stream.get_ref().1.peer_certificates().unwrap_or_default().into());
                watcher.watch(http.serve_connection(TokioIo::new(stream), service(peer))).await
            }
            None => watcher.watch(http.serve_connection(TokioIo::new(stream), service(PeerChain::default()))).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use axum::routing::get;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    async fn start(max_connections: usize, max_idle: Duration) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let port =
            HttpServer { max_connections, max_idle, ..HttpServer::new(Router::new().route("/", get("ok")), None) };
        tokio::spawn(port.serve(listener, CancellationToken::new()));
        address
    }

    async fn ask(stream: &mut TcpStream) {
        stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").await.unwrap();
        let mut answer = Vec::new();
        while !answer.ends_with(b"\r\n\r\nok") {
            answer.push(stream.read_u8().await.unwrap());
        }
    }

    async fn wait_closed(mut stream: TcpStream) {
        let ended = timeout(Duration::from_secs(90), stream.read_to_end(&mut Vec::new())).await;
        assert!(ended.is_ok(), "the connection stays open");
    }

    #[tokio::test]
    async fn a_caller_that_never_finishes_a_request_is_dropped() {
        let address = start(8, Duration::from_millis(200)).await;
        for start in ["", "GET / HTTP/1.1\r\nHost: loc", "PRI * HTTP/2.0\r\n", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"] {
            let mut stream = TcpStream::connect(address).await.unwrap();
            stream.write_all(start.as_bytes()).await.unwrap();
            wait_closed(stream).await;
        }
    }

    #[tokio::test]
    async fn a_server_that_is_leaving_still_answers_and_keeps_no_connection() {
        let (listener, leaving) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), CancellationToken::new());
        let mut stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let port = HttpServer::new(Router::new().route("/", get("ok")), None).closing_connections_from(leaving.clone());
        tokio::spawn(port.serve(listener, CancellationToken::new()));
        ask(&mut stream).await;
        leaving.cancel();
        ask(&mut stream).await;
        wait_closed(stream).await;
    }

    #[tokio::test]
    async fn a_new_caller_displaces_the_one_that_was_idle_longest() {
        let address = start(2, Duration::from_hours(1)).await;
        let connect = async || TcpStream::connect(address).await.unwrap();
        let (mut first, mut second) = (connect().await, connect().await);
        ask(&mut second).await;
        ask(&mut first).await;
        ask(&mut connect().await).await;
        wait_closed(second).await;
        ask(&mut first).await;
    }
}
