//! Reads the reply to an instant query, and judges each pool by it.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use smol_str::SmolStr;
use yurt_rollout::{ParsedCheck, record::CheckReading};

use super::problem::{Problem, QueryError};

/// Before Prometheus had `infos`, it sent these hints as warnings. They say nothing of missing data.
const HINT: &str = "PromQL info: ";

#[derive(Debug, PartialEq)]
pub(super) struct Series {
    /// The value of the check's `poolLabel`.
    pub(super) pool: Option<SmolStr>,
    pub(super) value: f64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Envelope<'a> {
    status: String,
    error: Option<String>,
    warnings: Option<Vec<String>>,
    /// VictoriaMetrics says so here, and not in a warning.
    is_partial: bool,
    #[serde(borrow)]
    data: Option<QueryResult<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct QueryResult<'a> {
    result_type: String,
    #[serde(borrow)]
    result: &'a RawValue,
}

/// A time and a number.
type Sample = (IgnoredAny, SmolStr);

#[derive(Default, Deserialize)]
#[serde(default)]
struct VectorEntry<'a> {
    metric: BTreeMap<Cow<'a, str>, SmolStr>,
    /// A native histogram has none.
    value: Option<Sample>,
}

pub(super) fn parse(status: StatusCode, body: &[u8], label: Option<&str>) -> Result<Vec<Series>, QueryError> {
    let reply: Envelope<'_> = serde_json::from_slice(body).unwrap_or_default();
    let problem = match (status.as_u16(), reply.status.as_str()) {
        (200, "success") => None,
        (300..400, _) => Some(Problem::Redirect),
        (401 | 403, _) => Some(Problem::Unauthorized),
        (400 | 422, "error") => Some(Problem::BadQuery),
        (429 | 500.., _) | (_, "error") => Some(Problem::SourceError),
        _ => Some(Problem::Garbled),
    };
    if let Some(problem) = problem {
        return Err(problem.with(format!("HTTP {status} {}", reply.error.unwrap_or_default()).trim_end()));
    }
    // Part of the data proves nothing either way: a sum that lacks a shard may be under `max`, and under `min` too.
    let warning = reply.warnings.into_iter().flatten().find(|warning| !warning.starts_with(HINT));
    if warning.is_some() || reply.is_partial {
        return Err(Problem::Partial.with(warning.unwrap_or_default()));
    }
    let QueryResult { result_type, result } = reply.data.ok_or(Problem::Garbled)?;
    let number = |sample: Option<Sample>| sample.and_then(|(_, text)| text.parse().ok()).unwrap_or(f64::NAN);
    let series = match result_type.as_str() {
        "scalar" => serde_json::from_str(result.get()).map(|sample| vec![Series { pool: None, value: number(sample) }]),
        // One entry at a time, so that the labels of all are never held at once.
        "vector" => serde_json::from_str::<Option<Vec<&RawValue>>>(result.get()).and_then(|entries| {
            let read = |entry: &RawValue| {
                let VectorEntry { mut metric, value } = serde_json::from_str(entry.get())?;
                Ok(Series { pool: label.and_then(|label| metric.remove(label)), value: number(value) })
            };
            entries.into_iter().flatten().map(read).collect()
        }),
        _ => return Err(Problem::WrongType.into()),
    };
    series.map_err(|_| Problem::Garbled.into())
}

/// What the series of one pool or wave come to is the worst of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ValueVerdict {
    Passed,
    NotFinite,
    Failed,
}

/// An infinity fails if it is beyond a bound. It never passes, because it mostly comes from dividing by zero.
fn verdict(check: &ParsedCheck, value: f64) -> ValueVerdict {
    if value < *check.range.start() || value > *check.range.end() {
        ValueVerdict::Failed
    } else if value.is_finite() {
        ValueVerdict::Passed
    } else {
        ValueVerdict::NotFinite
    }
}

pub(super) fn judge(
    check: &ParsedCheck,
    pools: &[SmolStr],
    at: Timestamp,
    result: Result<&[Series], Problem>,
) -> CheckReading {
    let mut worst = HashMap::<Option<&str>, ValueVerdict>::new();
    for Series { pool, value } in result.unwrap_or_default() {
        let so_far = worst.entry(pool.as_deref()).or_insert(ValueVerdict::Passed);
        *so_far = verdict(check, *value).max(*so_far);
    }
    let (mut reading, mut lacks_series, mut lacks_number) = (CheckReading { at, ..Default::default() }, false, false);
    for pool in pools {
        let verdict = worst.get(&check.pool_label.as_ref().map(|_| pool.as_str()));
        lacks_series |= verdict.is_none();
        lacks_number |= verdict == Some(&ValueVerdict::NotFinite);
        let alike = match verdict {
            Some(ValueVerdict::Passed) => &mut reading.passed,
            Some(ValueVerdict::Failed) => &mut reading.failed,
            Some(ValueVerdict::NotFinite) | None => &mut reading.no_data,
        };
        alike.insert(pool.clone());
    }
    let problem = match (result, lacks_series, lacks_number) {
        (_, false, false) => return reading,
        (Err(problem), ..) => problem,
        (Ok([]), ..) => Problem::Empty,
        (_, false, true) => Problem::NotFinite,
        (_, true, true) => Problem::NoSeriesOrNotFinite,
        _ if worst.keys().all(Option::is_none) => Problem::NoPoolLabel,
        _ => Problem::NoSeries,
    };
    CheckReading { problem: problem.to_string(), ..reading }
}
