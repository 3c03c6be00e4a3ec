//! Waiting for a state, and in the few cases where none can be seen, for a time.

use std::{
    fmt::Debug,
    thread::sleep,
    time::{Duration, Instant},
};

/// Long enough for a heavily loaded machine. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

const SLOWEST_POLL: Duration = Duration::from_millis(250);

/// Looks until `accept` likes what it sees, and returns that.
#[track_caller]
pub fn eventually<T: Debug>(what: &str, look: impl FnMut() -> T, accept: impl FnMut(&T) -> bool) -> T {
    eventually_within(PATIENCE, what, look, accept)
}

#[track_caller]
#[allow(clippy::needless_pass_by_value, reason = "callers pass literals")]
pub fn eventually_eq<T: Debug + PartialEq<E>, E: Debug>(what: &str, look: impl FnMut() -> T, expected: E) {
    eventually(&format!("{what} to be {expected:?}"), look, |seen| *seen == expected);
}

#[track_caller]
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    eventually(what, holds, |held| *held);
}

#[track_caller]
pub fn eventually_within<T: Debug>(
    patience: Duration,
    what: &str,
    mut look: impl FnMut() -> T,
    mut accept: impl FnMut(&T) -> bool,
) -> T {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(20));
    loop {
        let seen = look();
        if accept(&seen) {
            return seen;
        }
        assert!(start.elapsed() < patience, "waited {patience:?} for {what}; last saw {seen:?}");
        sleep(pause);
        pause = SLOWEST_POLL.min(pause * 2);
    }
}

/// Lets a timer run out that the test has set or read. Wait for the manager to be idle afterwards.
pub fn outlast(timer: Duration) {
    sleep(timer);
}

/// Fails as soon as `accept` dislikes what it sees within `period`. On a slow machine it passes too easily, so it is
/// only for a program that gives no sign of having looked.
#[track_caller]
pub fn consistently<T: Debug>(
    period: Duration,
    what: &str,
    mut look: impl FnMut() -> T,
    mut accept: impl FnMut(&T) -> bool,
) {
    let start = Instant::now();
    loop {
        let (elapsed, seen) = (start.elapsed(), look());
        assert!(accept(&seen), "expected {what} for {period:?}; after {elapsed:?} saw {seen:?}");
        if elapsed >= period {
            return;
        }
        sleep(SLOWEST_POLL);
    }
}
