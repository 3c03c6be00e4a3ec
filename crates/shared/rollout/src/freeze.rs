//! The periods in which no update starts.

use std::str::FromStr;

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use yurt_api::{Meta, field::FieldError, keys::TIME_ZONE, rolloutpolicy::Freeze};

use crate::{user_text::short_line, window::time_zone};

/// One end of a period, as a user writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DayOrTime {
    Day(Date),
    Time(Timestamp),
}

impl FromStr for DayOrTime {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        // A date would also be read from a time without a zone, whose hour must not be dropped in silence.
        let day = || text.parse().ok().filter(|_| !text.contains(['T', 't', ' '])).map(Self::Day);
        (text.parse().ok().map(Self::Time).or_else(day))
            .ok_or("write a date like 2026-11-25, or a time with its zone like 2026-11-25T18:00:00Z")
    }
}

impl DayOrTime {
    fn start(self, zone: &TimeZone) -> Timestamp {
        match self {
            Self::Day(day) => day.to_zoned(zone.clone()).map_or(Timestamp::MAX, |start| start.timestamp()),
            Self::Time(time) => time,
        }
    }

    /// When a pin of this pool ends. A day is the pool's own, or else one of UTC.
    pub fn end_in(self, pool: Option<&Meta>) -> Timestamp {
        let zone = pool.and_then(|pool| time_zone(pool.annotations.get(TIME_ZONE)?).ok());
        self.end(&zone.unwrap_or(TimeZone::UTC))
    }

    /// A day is included, so it ends when the next begins.
    pub fn end(self, zone: &TimeZone) -> Timestamp {
        match self {
            Self::Day(day) => day.tomorrow().map_or(Timestamp::MAX, |next| Self::Day(next).start(zone)),
            Self::Time(time) => time,
        }
    }
}

#[derive(Debug)]
pub(crate) struct ParsedFreeze {
    from: DayOrTime,
    to: DayOrTime,
    zone: TimeZone,
    pub(crate) reason: String,
}

impl ParsedFreeze {
    pub(crate) fn parse(freeze: &Freeze, path: &str) -> Result<Self, FieldError> {
        let fault = |field: &str, problem: &str| FieldError::new(format!("{path}.{field}"), problem);
        let from: DayOrTime = freeze.from.parse().map_err(|problem| fault("from", problem))?;
        let to: DayOrTime = freeze.to.parse().map_err(|problem| fault("to", problem))?;
        let zone = match freeze.time_zone.trim() {
            "" => TimeZone::UTC,
            name => time_zone(name).map_err(|problem| fault("timeZone", &problem))?,
        };
        if to.end(&zone) <= from.start(&zone) {
            return Err(fault("to", "the freeze ends before it begins"));
        }
        let reason = short_line(&freeze.reason).map_err(|problem| fault("reason", &problem))?;
        Ok(Self { from, to, zone, reason })
    }

    /// When it ends, if it covers `time`.
    pub(crate) fn end_after(&self, time: Timestamp, zone: Option<&TimeZone>) -> Option<Timestamp> {
        let zone = zone.unwrap_or(&self.zone);
        Some(self.to.end(zone)).filter(|end| (self.from.start(zone)..*end).contains(&time))
    }
}
