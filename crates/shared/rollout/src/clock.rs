//! The time for which the manager has been watching a rollout. Soaks and deadlines are measured on it, so an outage of
//! the API server or of the manager neither passes a wave nor fails one.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// Milliseconds: a length of time, or a reading of a [`RolloutClock`].
pub(crate) type Millis = i64;

pub(crate) const SECOND: Millis = 1000;
/// A watch that hangs looks the same as one with no news. So for this long before a soak or deadline ends, the plan
/// also asks the API server directly.
const CONFIRMATION: Millis = 5 * SECOND;
/// The clock is stored about ten times during a soak or deadline, but at most this often. A restart loses the time
/// since it was last stored.
const SHORTEST_STORE_INTERVAL: Millis = 30 * SECOND;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct RolloutClock {
    pub(crate) reading: Millis,
    /// When it was read.
    pub(crate) at: Timestamp,
    /// False while no policy can be followed, because nothing is judged then.
    pub(crate) running: bool,
}

impl RolloutClock {
    /// This clock as it reads `now`.
    pub(crate) fn advanced(self, now: Timestamp, watched_since: Option<Timestamp>, running: bool) -> Self {
        let seen = watched_since.filter(|_| self.running).map(|since| millis(now.duration_since(since.max(self.at))));
        Self { reading: self.reading.saturating_add(seen.unwrap_or(0).max(0)), at: now, running }
    }

    /// When it has or had this reading, if all time in between is seen.
    pub(crate) fn time_of(self, reading: Millis) -> Option<Timestamp> {
        self.at.checked_add(SignedDuration::from_millis(reading.saturating_sub(self.reading))).ok()
    }
}

fn millis(duration: SignedDuration) -> Millis {
    duration.as_millis().try_into().unwrap_or(0)
}

/// The soaks and deadlines that are running.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RolloutTimers {
    first_end: Option<Millis>,
    shortest: Option<Millis>,
    /// One has ended in this decision.
    has_expired: bool,
}

impl RolloutTimers {
    /// Whether a timer of this `length`, which ends at `end`, has ended. Otherwise it is waited for.
    pub(crate) fn has_ended(&mut self, end: Millis, length: Millis, now: RolloutClock) -> bool {
        if end <= now.reading {
            self.has_expired |= length > 0;
            return true;
        }
        self.first_end = Some(self.first_end.map_or(end, |first| first.min(end)));
        self.shortest = Some(self.shortest.map_or(length, |shortest| shortest.min(length)));
        false
    }

    /// Whether a soak or deadline has just ended, or is about to.
    pub(crate) fn need_confirmation(&self, now: RolloutClock) -> bool {
        self.has_expired || self.first_end.is_some_and(|end| end.saturating_sub(now.reading) <= CONFIRMATION)
    }

    /// The reading at which a newer one must replace the `stored` one.
    pub(crate) fn store_at(&self, stored: RolloutClock) -> Option<Millis> {
        Some(stored.reading.saturating_add((self.shortest? / 10).max(SHORTEST_STORE_INTERVAL)))
    }

    /// When to decide again. While the watches are down the clock stands still, and nothing signals their return, so it
    /// polls.
    pub(crate) fn next(&self, now: RolloutClock, stored: RolloutClock, is_watched: bool) -> Option<Timestamp> {
        let end = self.first_end?;
        if !is_watched {
            return now.time_of(now.reading.saturating_add(CONFIRMATION));
        }
        let readings = [Some(end), Some(end.saturating_sub(CONFIRMATION)), self.store_at(stored)];
        now.time_of(readings.into_iter().flatten().filter(|reading| *reading > now.reading).min()?)
    }
}
