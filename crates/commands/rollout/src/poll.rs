//! Asking the API server again and again, until a deadline.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use yurt_runtime::client::ApiError;

/// A request on a connection that has silently died is given up after this long.
const LONGEST_REQUEST: Duration = Duration::from_secs(15);
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Even past the deadline a request gets this long, so that a short timeout still sees one answer.
const SHORTEST_REQUEST: Duration = Duration::from_secs(3);

/// When a wait ends.
#[derive(Clone, Copy)]
pub struct Deadline {
    start: Instant,
    length: Duration,
}

impl Deadline {
    /// With a length of zero it never passes, as in kubectl.
    pub fn after(length: Duration) -> Self {
        Self { start: Instant::now(), length: if length.is_zero() { Duration::MAX } else { length } }
    }

    pub fn never() -> Self {
        Self::after(Duration::ZERO)
    }

    pub(crate) fn has_passed(self) -> bool {
        self.remaining().is_zero()
    }

    fn remaining(self) -> Duration {
        self.length.saturating_sub(self.start.elapsed())
    }

    /// The pauses grow, so that a quick answer is seen at once and a long wait costs the server little.
    pub(crate) async fn pause(self) {
        sleep((self.start.elapsed() / 5).clamp(SHORTEST_PAUSE, LONGEST_PAUSE).min(self.remaining())).await;
    }

    pub(crate) async fn limit<T>(self, request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
        let answer = timeout(self.remaining().clamp(SHORTEST_REQUEST, LONGEST_REQUEST), Box::pin(request)).await;
        answer.unwrap_or_else(|_| Err(ApiError::new(ApiError::NO_ANSWER, "no answer from the API server")))
    }
}

/// The same request may well succeed later.
pub(crate) fn is_passing(error: &ApiError) -> bool {
    matches!(error.code, ApiError::NO_ANSWER | 429 | 500..)
}
