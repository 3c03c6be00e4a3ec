//! HTTP on loopback, reduced to what the rest needs.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::LazyLock,
};

use axum::{Router, extract::Request};
use bytes::Bytes;
use http::{StatusCode, header};
use http_body_util::{BodyExt, Full};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    runtime::{Builder, Runtime},
    task::JoinHandle,
};

pub(crate) static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("cannot start threads"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Metadata,
    Command,
}

/// One request.
#[derive(Clone, Debug)]
pub struct Call {
    pub part: Part,
    pub method: String,
    /// As sent, with its query.
    pub path: String,
    pub host: String,
    /// Null without one.
    pub body: Value,
}

impl Call {
    pub fn is_listing(&self) -> bool {
        matches!(self.steps().as_slice(), [_, _, _, last] if last == "all")
    }

    /// The steps of the path, decoded. The first two are `api` and the version.
    pub(crate) fn steps(&self) -> Vec<String> {
        let path = self.path.split('?').next().unwrap_or_default();
        path.split('/').skip(1).map(|step| percent_decode_str(step).decode_utf8_lossy().into_owned()).collect()
    }

    pub(crate) fn query(&self) -> impl Iterator<Item = (String, String)> {
        form_urlencoded::parse(self.path.split_once('?').map_or("", |(_, query)| query).as_bytes()).into_owned()
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<i64> {
        self.query().find(|(key, _)| key == name)?.1.parse().ok()
    }
}

pub(crate) struct HttpReply {
    pub(crate) code: u16,
    pub(crate) body: String,
}

impl HttpReply {
    pub(crate) fn json(code: u16, body: &Value) -> Self {
        Self { code, body: body.to_string() }
    }

    /// `fields` in the envelope that every answer of EdgeX has.
    pub(crate) fn of_edgex(version: &str, code: u16, fields: Value) -> Self {
        Self::json(code, &envelope(version, code, fields))
    }
}

pub(crate) fn envelope(version: &str, code: u16, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["statusCode"]) = (json!(version), json!(code));
    fields
}

/// Escapes what tests put in names.
pub(crate) fn escape(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20").replace("%3A", ":")
}

/// Serves until dropped.
pub(crate) struct LoopbackServer {
    address: SocketAddr,
    task: JoinHandle<()>,
}

impl LoopbackServer {
    pub(crate) fn start<F: Future<Output = HttpReply> + Send + 'static>(
        part: Part,
        answer: impl Fn(Call) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        let listener = RUNTIME.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).expect("cannot listen");
        let address = listener.local_addr().expect("no address");
        let router = Router::new().fallback(move |request: Request| async move {
            let (head, body) = request.into_parts();
            let body = body.collect().await.ok().and_then(|body| serde_json::from_slice(&body.to_bytes()).ok());
            let (method, path, host) = (head.method.to_string(), head.uri.to_string(), address.to_string());
            let HttpReply { code, body } =
                answer(Call { part, method, path, host, body: body.unwrap_or_default() }).await;
            let content_type = if body.starts_with('<') { "text/html" } else { "application/json" };
            (StatusCode::from_u16(code).expect("not a status code"), [(header::CONTENT_TYPE, content_type)], body)
        });
        Self { address, task: RUNTIME.spawn(async { axum::serve(listener, router).await.expect("cannot serve") }) }
    }

    pub(crate) fn address(&self) -> String {
        self.address.to_string()
    }
}

impl Drop for LoopbackServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Sends `call` on to a port of loopback.
pub(crate) async fn forward(call: &Call, port: u16) -> Option<HttpReply> {
    static CLIENT: LazyLock<Client<HttpConnector, Full<Bytes>>> =
        LazyLock::new(|| Client::builder(TokioExecutor::new()).build_http());
    let body = if call.body.is_null() { String::new() } else { call.body.to_string() };
    let request = Request::builder().method(call.method.as_str()).uri(format!("http://127.0.0.1:{port}{}", call.path));
    let request = request.header(header::CONTENT_TYPE, "application/json").body(body.into()).ok()?;
    let (head, body) = CLIENT.request(request).await.ok()?.into_parts();
    let body = body.collect().await.ok()?.to_bytes();
    Some(HttpReply { code: head.status.as_u16(), body: String::from_utf8_lossy(&body).into_owned() })
}
