//! Whether a server accepts our credentials, for the probes, the metrics and the log.

use std::{sync::LazyLock, time::Duration};

use parking_lot::Mutex;
use prometheus::{IntGauge, IntGaugeVec};
use tokio::time::Instant;

use crate::metrics;

/// A server that is starting, or a file that is being rotated, may cause refusals for a moment.
const GRACE: Duration = Duration::from_secs(10);

static FAILING: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    let help = "1 while the credentials for an API server are refused or cannot be renewed.";
    metrics::gauge("yurt_manager_authentication_failing", help, &["host"])
});

pub(super) struct Authentication {
    host: String,
    gauge: IntGauge,
    failure: Mutex<Option<AuthenticationFailure>>,
}

/// Failures with no success between them.
struct AuthenticationFailure {
    first: Instant,
    last: Instant,
    cause: String,
}

impl Authentication {
    pub(super) fn new(host: &str) -> Self {
        Self { host: host.into(), gauge: FAILING.with_label_values(&[host]), failure: Mutex::default() }
    }

    pub(super) fn succeeded(&self) {
        let mut failure = self.failure.lock();
        if failure.take().is_some() {
            self.gauge.set(0);
            tracing::info!(host = self.host, "the API server accepts our credentials again");
        }
    }

    pub(super) fn failed(&self, cause: &str) {
        let (mut failure, now) = (self.failure.lock(), Instant::now());
        if failure.as_ref().is_none_or(|known| known.cause != cause) {
            tracing::error!(host = self.host, "cannot authenticate: {cause}");
        }
        let first = failure.as_ref().map_or(now, |known| known.first);
        *failure = Some(AuthenticationFailure { first, last: now, cause: cause.into() });
        self.gauge.set(1);
    }

    /// Time alone does not make a failure last, or one refusal before an outage would.
    pub(super) fn is_lost(&self) -> bool {
        self.failure.lock().as_ref().is_some_and(|failure| failure.last - failure.first >= GRACE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_failures_that_go_on_lose_it() {
        let authentication = Authentication::new("api.test");
        let state = || (authentication.gauge.get(), authentication.is_lost());
        authentication.failed("refused");
        tokio::time::advance(GRACE).await;
        assert_eq!(state(), (1, false));
        authentication.failed("refused");
        assert_eq!(state(), (1, true));
        authentication.succeeded();
        assert_eq!(state(), (0, false));
        authentication.failed("refused");
        assert_eq!(state(), (1, false));
    }
}
