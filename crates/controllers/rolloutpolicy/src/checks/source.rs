//! Sends an instant query to one Prometheus server, within bounds.

use std::{
    error::Error,
    path::{Path, PathBuf},
    time::Duration,
};

use http::{HeaderValue, Request, StatusCode, Uri, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::{sync::Semaphore, time::timeout};
use yurt_pki::Certificate;
use yurt_runtime::client::HttpClient;

use super::{
    problem::{Problem, QueryError},
    reply::{self, Series},
};

pub(super) const QUERY_PATH: &str = "/api/v1/query";
/// Prometheus runs 20 at once by default, and its other users need some.
pub(super) const QUERIES_AT_ONCE: usize = 8;
/// Enough for 10,000 series with 800 bytes of labels each.
pub(super) const MAX_REPLY: usize = 8 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct MetricSource {
    url: Uri,
    ca_file: Option<PathBuf>,
    token_file: Option<PathBuf>,
    permits: Semaphore,
    /// From connecting to the last byte. A query may wait twice as long for its turn.
    pub(super) timeout: Duration,
}

impl MetricSource {
    pub(super) fn new(url: Uri, ca_file: Option<PathBuf>, token_file: Option<PathBuf>) -> Self {
        Self { url, ca_file, token_file, permits: Semaphore::new(QUERIES_AT_ONCE), timeout: TIMEOUT }
    }

    /// Of each series, only the value of `label` is kept.
    pub(super) async fn query(&self, query: &str, label: Option<&str>) -> Result<Vec<Series>, QueryError> {
        let _permit = timeout(self.timeout * 2, self.permits.acquire()).await.map_err(|_| Problem::Busy)?;
        let answer = async {
            // Both files are read for each query, so a rotation takes effect at once.
            let (token, client) = (self.token().await?, self.client().await?);
            let series = self.exchange(&client, query, token.as_deref()).await;
            series.and_then(|(status, body)| reply::parse(status, &body, label)).map_err(|error| match &token {
                Some(token) => error.problem.with(error.detail.replace(token, yurt_redact::HIDDEN)),
                None => error,
            })
        };
        timeout(self.timeout, answer).await.map_err(|_| Problem::Timeout)?
    }

    async fn token(&self) -> Result<Option<String>, QueryError> {
        let Some(file) = &self.token_file else { return Ok(None) };
        let token = read(file, Problem::Token).await?.trim().to_owned();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Problem::Token.with(format!("{} must hold the token and nothing else", file.display())));
        }
        Ok(Some(token))
    }

    async fn client(&self) -> Result<HttpClient, QueryError> {
        let mut authorities = None;
        if let Some(file) = &self.ca_file {
            let found = Certificate::all_in(&read(file, Problem::Authorities).await?);
            if found.is_empty() {
                return Err(Problem::Authorities.with(format!("{} holds no certificate in PEM", file.display())));
            }
            authorities = Some(found.iter().map(|certificate| certificate.der.to_vec()).collect());
        }
        let problem = if authorities.is_some() { Problem::Authorities } else { Problem::Untrusted };
        HttpClient::new(&self.url, authorities).map_err(|error| problem.with(format!("{error:#}")))
    }

    async fn exchange(
        &self,
        client: &HttpClient,
        query: &str,
        token: Option<&str>,
    ) -> Result<(StatusCode, Vec<u8>), QueryError> {
        // With `timeout`, the server stops working on a query that nobody waits for.
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("query", query), ("timeout", &self.timeout.as_secs_f64().to_string())])
            .finish();
        let mut request = Request::post(QUERY_PATH).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        if let Some(token) = token {
            let mut bearer = HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| Problem::Token)?;
            bearer.set_sensitive(true);
            request = request.header(header::AUTHORIZATION, bearer);
        }
        let request = request.body(form.into_bytes()).map_err(|error| broken(&error))?;
        let (head, body) = client.send(request).await.map_err(|error| broken(&*error))?.into_parts();
        match Limited::new(body, MAX_REPLY).collect().await {
            Ok(body) => Ok((head.status, body.to_bytes().into())),
            Err(error) if error.is::<LengthLimitError>() => Err(Problem::TooLarge.into()),
            Err(error) => Err(broken(&*error)),
        }
    }
}

async fn read(file: &Path, problem: Problem) -> Result<String, QueryError> {
    match tokio::fs::read_to_string(file).await {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
        Err(error) => Err(problem.with(format!("{}: {error}", file.display()))),
    }
}

fn broken(error: &(dyn Error + 'static)) -> QueryError {
    let problem = if HttpClient::is_untrusted(error) { Problem::Untrusted } else { Problem::Unreachable };
    let root = std::iter::successors(Some(error), |&error| error.source()).last();
    problem.with(root.unwrap_or(error).to_string())
}
