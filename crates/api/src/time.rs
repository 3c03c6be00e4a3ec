//! Arithmetic on times that cannot fail.

use std::time::Duration;

use jiff::Timestamp;

/// A sum that is too large is a time that never comes.
pub fn after(start: Timestamp, length: Duration) -> Timestamp {
    start.checked_add(length).unwrap_or(Timestamp::MAX)
}
