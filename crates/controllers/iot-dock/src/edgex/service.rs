//! Plain HTTP to one EdgeX service. It follows no redirect and no URL from an answer or an object.

use std::{borrow::Cow, fmt, sync::LazyLock, time::Duration};

use bytes::Bytes;
use http::{Method, StatusCode, uri::Authority};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use prometheus::IntCounterVec;
use serde::Deserialize;
use serde_json::Value;
use yurt_runtime::metrics;

use super::{EdgexApi, Error, Result, connection::ConnectionPool};

/// EdgeX gives up on a request after 5 s by default.
const DEADLINE: Duration = Duration::from_secs(10);
const MAX_MESSAGE: usize = 300;

/// Exactly what Go escapes in a path. EdgeX's router decodes a name only if it was escaped that way.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

static REQUESTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    metrics::counter("yurt_iot_dock_edgex_requests_total", "Requests to EdgeX.", &["service", "method", "code"])
});

/// `host:port`.
#[derive(Clone, Debug)]
pub(crate) struct ServiceAddress(Authority);

impl ServiceAddress {
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.trim().to_ascii_lowercase();
        let authority = text.strip_prefix("http://").unwrap_or(&text).trim_end_matches('/').parse::<Authority>().ok();
        let is_usable = |it: &Authority| it.port_u16().is_some() && !it.host().is_empty() && !it.as_str().contains('@');
        authority.filter(is_usable).map(Self).ok_or("write it as host:port; only plain HTTP is spoken")
    }
}

impl fmt::Display for ServiceAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What every answer of EdgeX has, and every item of a 207.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ResponseStatus {
    status_code: u16,
    #[serde(default)]
    message: String,
}

pub(super) struct ServiceClient {
    name: &'static str,
    /// Up to and including the API's version.
    pub(super) base: String,
    /// The path within `base`.
    prefix: String,
    connections: ConnectionPool,
}

impl ServiceClient {
    pub(super) fn new(name: &'static str, address: &ServiceAddress, api: EdgexApi, max_answer: usize) -> Self {
        let (prefix, connections) =
            (format!("/api/{}", api.as_str()), ConnectionPool::new(address.0.clone(), max_answer));
        Self { name, base: format!("http://{address}{prefix}"), prefix, connections }
    }

    /// The body of a 200 or a 207. Each name in `path` has passed [`segment`].
    pub(super) async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Bytes> {
        let (path, body) = ([&self.prefix, path].concat(), body.map(Value::to_string).unwrap_or_default());
        let answer = tokio::time::timeout(DEADLINE, self.connections.exchange(&method, path, body.into()));
        let answer = answer.await.map(|answer| answer.map_err(|failure| self.error(failure)));
        let answer = answer.unwrap_or_else(|_| {
            Err(Error { is_timeout: true, ..self.error(format_args!("gave no answer in {DEADLINE:?}")) })
        });
        let code = answer.as_ref().map_or("<error>", |(status, _)| status.as_str());
        REQUESTS.with_label_values(&[self.name, method.as_str(), code]).inc();
        let (status, body) = answer?;
        if matches!(status, StatusCode::OK | StatusCode::MULTI_STATUS) {
            return Ok(body);
        }
        let reported =
            serde_json::from_slice::<ResponseStatus>(&body).ok().filter(|it| it.status_code == status.as_u16());
        let error = reported.map_or_else(|| self.error(format_args!("answered {status}")), |it| self.refusal(it));
        // That is how EdgeX reports its own timeout.
        Err(Error { is_timeout: status == StatusCode::SERVICE_UNAVAILABLE, ..error })
    }

    pub(super) fn parse<'b, T: Deserialize<'b>>(&self, body: &'b [u8]) -> Result<T> {
        // Checking the whole text at once is quicker than checking each string.
        str::from_utf8(body).ok().and_then(|text| serde_json::from_str(text).ok()).ok_or_else(|| self.garbled())
    }

    pub(super) fn check(&self, reported: ResponseStatus) -> Result<()> {
        if (200..300).contains(&reported.status_code) { Ok(()) } else { Err(self.refusal(reported)) }
    }

    pub(super) fn garbled(&self) -> Error {
        self.error("answered with something that is not EdgeX's JSON")
    }

    pub(super) fn error(&self, what: impl fmt::Display) -> Error {
        Error::unanswered(format!("{} {what}", self.name))
    }

    fn refusal(&self, ResponseStatus { status_code, message }: ResponseStatus) -> Error {
        let message = &message[..message.floor_char_boundary(MAX_MESSAGE)];
        Error { code: Some(status_code), ..self.error(format_args!("answered {status_code}: {message}")) }
    }
}

/// A name as one step of a path. Some names that EdgeX stores cannot be that.
pub(super) fn segment(name: &str) -> Result<Cow<'_, str>> {
    if matches!(name, "" | "." | "..") || name.contains('/') {
        return Err(Error::unanswered(format!("EdgeX has no URL for the name {name:?}")));
    }
    Ok(utf8_percent_encode(name, ESCAPED).into())
}
