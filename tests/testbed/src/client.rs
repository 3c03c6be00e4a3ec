//! A blocking connection to an API server.

use std::{
    fmt,
    sync::{Arc, mpsc},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Response, header};
use http_body_util::BodyExt;
use kube::{Config, client::Body, config::KubeConfigOptions};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::{PATIENCE, credentials::kubeconfig, net::RUNTIME, text};

/// One user's view of one API server.
#[derive(Clone)]
pub struct Client {
    http: kube::Client,
    url: Arc<str>,
    ca: Arc<str>,
    headers: Vec<(&'static str, String)>,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub code: u16,
    /// A string if the answer was not JSON.
    pub body: Value,
    /// The `Warning` headers.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub message: String,
    pub warnings: Vec<String>,
}

impl ApiError {
    fn unanswered(cause: impl fmt::Debug) -> Self {
        Self { code: 0, message: format!("{cause:?}"), warnings: Vec::new() }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.code, self.message)
    }
}

impl std::error::Error for ApiError {}

impl Client {
    /// `ca` is PEM.
    pub fn connect(url: &str, ca: &str, token: &str) -> Self {
        Self::open(url.into(), ca.into(), &json!({})).with_token(token)
    }

    pub(crate) fn open(url: Arc<str>, ca: Arc<str>, user: &Value) -> Self {
        let file = serde_json::from_value(kubeconfig(&url, &ca, user)).expect("bad kubeconfig");
        let http = block_on(async move {
            let mut config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
            (config.default_retry, config.disable_compression, config.proxy_url) = (false, true, None);
            anyhow::Ok(kube::Client::try_from(config)?)
        });
        Self { http: http.expect("cannot make a client"), url, ca, headers: Vec::new() }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The cluster's CA certificate, as PEM.
    pub fn ca(&self) -> &str {
        &self.ca
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { headers: vec![("authorization", format!("Bearer {token}"))], ..self.clone() }
    }

    /// Both arguments are PEM.
    pub fn with_certificate(&self, certificate: &str, key: &str) -> Self {
        let [certificate, key] = [certificate, key].map(|pem| BASE64_STANDARD.encode(pem));
        let user = json!({"client-certificate-data": certificate, "client-key-data": key});
        Self::open(self.url.clone(), self.ca.clone(), &user)
    }

    /// Impersonates.
    pub fn as_user(&self, user: &str, groups: &[&str]) -> Self {
        let mut client = self.clone();
        client.headers.push(("impersonate-user", user.into()));
        client.headers.extend(groups.iter().map(|group| ("impersonate-group", (*group).into())));
        client
    }

    /// Its lists have only the objects' metadata.
    pub(crate) fn metadata_only(&self) -> Self {
        let mut client = self.clone();
        client.headers.push(("accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1".into()));
        client
    }

    pub fn get_path(&self, path: &str) -> Result<Reply, ApiError> {
        self.send("GET", path, "application/json", Vec::new())
    }

    /// Any request. Like kubectl, it repeats one that the server turns away with `Retry-After`, as it does while a
    /// new CRD is being changed.
    pub fn send(&self, method: &str, path: &str, content_type: &str, body: Vec<u8>) -> Result<Reply, ApiError> {
        let (http, request) = (self.http.clone(), self.request(method, path, content_type, body));
        let exchange = async move {
            loop {
                let response = http.send(request.clone().map(Body::from)).await.map_err(ApiError::unanswered)?;
                if !matches!(response.status().as_u16(), 429 | 503)
                    || !response.headers().contains_key(header::RETRY_AFTER)
                {
                    return decode(response).await;
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        };
        block_on(async { tokio::time::timeout(PATIENCE, exchange).await.map_err(ApiError::unanswered)? })
    }

    pub(crate) fn watch(&self, path: &str) -> Watch {
        let (http, request) = (self.http.clone(), self.request("GET", path, "application/json", Vec::new()));
        let (sender, events) = mpsc::channel();
        let reader = RUNTIME.spawn(async move {
            let mut body = http.send(request.map(Body::from)).await.ok()?.into_body();
            let mut pending = Vec::new();
            loop {
                pending.extend(body.frame().await?.ok()?.into_data().ok()?);
                while let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
                    sender.send(serde_json::from_slice(&pending[..end]).ok()?).ok()?;
                    pending.drain(..=end);
                }
            }
        });
        Watch { events, reader }
    }

    fn request(&self, method: &str, path: &str, content_type: &str, body: Vec<u8>) -> http::Request<Vec<u8>> {
        let mut request = http::Request::builder().method(method).uri(path);
        request = request.header(header::CONTENT_TYPE, content_type).header(header::USER_AGENT, "testbed");
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        request.body(body).unwrap_or_else(|error| panic!("cannot ask for {path}: {error}"))
    }
}

/// Watch events, each `{"type": …, "object": …}`. As an iterator it ends when the server closes the watch.
pub struct Watch {
    events: mpsc::Receiver<Value>,
    reader: JoinHandle<Option<()>>,
}

impl Watch {
    /// `None` if nothing came in time. Fails if the watch has ended, since events may then have been missed.
    #[track_caller]
    pub fn next_within(&self, patience: Duration) -> Option<Value> {
        let event = self.events.recv_timeout(patience);
        assert!(event != Err(mpsc::RecvTimeoutError::Disconnected), "the watch has ended");
        event.ok()
    }

    /// The events that have arrived and were not yet taken.
    #[track_caller]
    pub fn drain(&self) -> Vec<Value> {
        std::iter::from_fn(|| self.next_within(Duration::ZERO)).collect()
    }
}

impl Iterator for Watch {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        self.events.recv().ok()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.reader.abort();
    }
}

async fn decode(response: Response<Body>) -> Result<Reply, ApiError> {
    let (head, body) = response.into_parts();
    let bytes = body.collect().await.map_err(ApiError::unanswered)?.to_bytes();
    let body: Value = serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
    let warnings = head.headers.get_all(header::WARNING).iter();
    let warnings = warnings.map(|line| String::from_utf8_lossy(line.as_bytes()).replace("\\\"", "\"")).collect();
    let code = head.status.as_u16();
    if head.status.is_success() {
        return Ok(Reply { code, body, warnings });
    }
    Err(ApiError { code, message: text(body.get("message").unwrap_or(&body)).into(), warnings })
}

/// Unlike tokio's own, this may be called from an async test too.
fn block_on<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, result) = mpsc::channel();
    RUNTIME.spawn(async move { sender.send(work.await).ok() });
    result.recv().expect("a request panicked")
}
