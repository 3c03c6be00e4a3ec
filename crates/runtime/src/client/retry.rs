//! When a request that the server turned away is sent again.

use std::time::Duration;

use http::{Method, Request, Response, StatusCode, header};

/// As many as client-go makes.
const MAX_RETRIES: u32 = 10;
/// Longer than any one pause that an API server asks for, and well within a request's deadline.
pub(super) const PATIENCE: Duration = Duration::from_secs(40);
/// For a 429 that names none, such as a gateway's.
const DEFAULT_PAUSE: Duration = Duration::from_secs(1);

/// What is left for one request.
pub(super) struct Retries {
    count: u32,
    patience: Duration,
}

impl Retries {
    /// The pauses add up to `patience` at most.
    pub(super) fn within(patience: Duration) -> Self {
        Self { count: MAX_RETRIES, patience }
    }

    /// How long to wait before the next try. `None` if `response` stands.
    pub(super) fn pause<A, B>(&mut self, request: &Request<A>, response: &Response<B>) -> Option<Duration> {
        let pause = requested_pause(request, response).filter(|_| !self.patience.is_zero())?.min(self.patience);
        self.count = self.count.checked_sub(1)?;
        self.patience = self.patience.saturating_sub(pause);
        Some(pause)
    }
}

fn requested_pause<A, B>(request: &Request<A>, response: &Response<B>) -> Option<Duration> {
    let query = request.uri().query().unwrap_or_default();
    let is_throttled = response.status() == StatusCode::TOO_MANY_REQUESTS;
    // There a 429 is a disruption budget's verdict, and the pod may no longer be due when the budget gives way.
    let is_eviction = request.method() == Method::POST && request.uri().path().ends_with("/eviction");
    // The server has not reached that version, and after a restore it never may. The caller can ask without one.
    let is_ahead = response.status() == StatusCode::GATEWAY_TIMEOUT && query.contains("resourceVersion=");
    if is_eviction || is_ahead || !(is_throttled || response.status().is_server_error()) {
        return None;
    }
    let seconds = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    // A write's own queue backs off, and a webhook may refuse it with any code.
    let only_reads = request.method() == Method::GET || query.contains("dryRun=");
    seconds.map(Duration::from_secs).or((is_throttled && only_reads).then_some(DEFAULT_PAUSE))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds waited, if every answer is the same.
    fn pauses(patience: Duration, call: &str, code: u16, retry_after: &str) -> Vec<u64> {
        let (method, uri) = call.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(uri).body(()).unwrap();
        let mut response = Response::builder().status(code);
        if !retry_after.is_empty() {
            response = response.header(header::RETRY_AFTER, retry_after);
        }
        let (response, mut retries) = (response.body(()).unwrap(), Retries::within(patience));
        std::iter::from_fn(|| retries.pause(&request, &response)).map(|pause| pause.as_secs()).collect()
    }

    #[test]
    fn the_servers_pause_is_kept_within_bounds() {
        assert_eq!(pauses(PATIENCE, "GET /pods", 429, "2"), [2; 10]);
        assert_eq!(pauses(PATIENCE, "PATCH /pods/a", 503, "0"), [0; 10]);
        assert_eq!(pauses(PATIENCE, "DELETE /pods/a", 429, "32"), [32, 8]);
        assert_eq!(pauses(PATIENCE, "GET /pods", 429, &u64::MAX.to_string()), [40]);
        assert_eq!(pauses(Duration::ZERO, "PUT /leases/a", 429, "0"), [0; 0]);
    }

    #[test]
    fn a_throttled_read_waits_unasked_and_a_verdict_stands() {
        assert_eq!(pauses(PATIENCE, "GET /pods", 429, ""), [1; 10]);
        assert_eq!(pauses(PATIENCE, "POST /pods?dryRun=All", 429, "soon"), [1; 10]);
        for (call, code, retry_after) in [
            ("POST /pods", 429, ""),
            ("GET /pods", 503, ""),
            ("GET /pods", 403, "1"),
            ("GET /pods", 200, "1"),
            ("GET /pods?resourceVersion=7", 504, "1"),
            ("POST /pods/a/eviction", 429, "10"),
        ] {
            assert_eq!(pauses(PATIENCE, call, code, retry_after), [0; 0], "{call} {code}");
        }
    }
}
