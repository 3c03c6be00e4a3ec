//! A rate limit whose only memory is the `timeAdded` of the taints that it let through, so a restart cannot refill it.

use std::time::Duration;

use jiff::Timestamp;
use yurt_api::{condition::whole_seconds, time::after};

/// At most `taints` in each `period`.
pub(super) struct TaintRateLimit {
    taints: usize,
    /// Whole seconds, as `timeAdded` is.
    period: Duration,
}

impl TaintRateLimit {
    /// The fastest pace that does not exceed `per_second`. `None` for a standstill.
    pub(super) fn of(per_second: f64) -> Option<Self> {
        let period = Duration::try_from_secs_f64(per_second.recip().ceil()).ok()?;
        #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "rounding down is the intent")]
        let taints = per_second.max(1.0) as usize;
        Some(Self { taints, period })
    }

    /// How many more taints may be added now, given when the present ones were; if none, when to ask again.
    pub(super) fn room(&self, added: impl Iterator<Item = Timestamp>, now: Timestamp) -> Result<usize, Timestamp> {
        // A time in the future came from a wrong clock, and must not stop the zone until then.
        let ends = added.filter(|time| *time <= now).map(|time| after(whole_seconds(time), self.period));
        let ends: Vec<Timestamp> = ends.filter(|end| *end > now).collect();
        match ends.iter().min() {
            Some(first) if ends.len() >= self.taints => Err(*first),
            _ => Ok(self.taints - ends.len()),
        }
    }
}
