//! One of a policy's checks, parsed. The policy's controller runs it, and the planner only sees its readings.

use std::{ops::RangeInclusive, time::Duration};

use serde_json::json;
use yurt_api::{
    field::FieldError,
    names,
    rolloutpolicy::{Check, Threshold},
    yurtstaticset::{Budget, MaxUnavailable},
};

use crate::{Digest, QueryTemplate, clock::SECOND, policy::positive_duration};

const MAX_QUERY: usize = 4096;
const DEFAULT_INTERVAL: i64 = 60 * SECOND;

#[derive(Clone, Debug, PartialEq)]
pub struct ParsedCheck {
    pub name: String,
    pub source: String,
    pub query: QueryTemplate,
    /// `None` if one result judges the whole wave.
    pub pool_label: Option<String>,
    /// The values that pass.
    pub range: RangeInclusive<f64>,
    pub interval: Duration,
    /// Stands for all that decides a reading, so that an edit of the check starts afresh.
    pub digest: Digest,
    pub(crate) failure_limit: u32,
    /// The cause of a site's failure, if this check fails it.
    pub(crate) failure: String,
}

impl ParsedCheck {
    pub(crate) fn parse_all(written: &[Check]) -> Result<Vec<Self>, FieldError> {
        let mut checks: Vec<Self> = Vec::new();
        for (index, check) in written.iter().enumerate() {
            let path = format!("spec.checks[{index}]");
            let check = Self::parse(check, &path)?;
            if checks.iter().any(|earlier| earlier.name == check.name) {
                return Err(FieldError::new(format!("{path}.name"), "an earlier check has this name"));
            }
            checks.push(check);
        }
        Ok(checks)
    }

    fn parse(check: &Check, path: &str) -> Result<Self, FieldError> {
        let fault = |field: &str, problem: &str| FieldError::new(format!("{path}.{field}"), problem);
        let (name, source, query) = (check.name.trim(), check.source.trim().to_lowercase(), check.query.trim());
        if name.is_empty() {
            return Err(fault("name", "give the check a name"));
        }
        names::check_label_value(name).map_err(|problem| fault("name", problem))?;
        if !names::is_dns_label(&source) {
            return Err(fault("source", "give the name of one of the manager's --metric-source flags, not its URL"));
        }
        if query.is_empty() || query.len() > MAX_QUERY {
            return Err(fault("query", &format!("give a PromQL query of at most {MAX_QUERY} characters")));
        }
        let bound = |field: &str, written: Option<&Threshold>| {
            written.map(|it| it.value().ok_or_else(|| fault(field, "give a number, such as 0.01"))).transpose()
        };
        let (min, max) = (bound("min", check.min.as_ref())?, bound("max", check.max.as_ref())?);
        let beyond = match (min, max) {
            (None, None) => return Err(fault("max", "give max, min or both")),
            (Some(min), Some(max)) if min > max => return Err(fault("min", "it is above max, so nothing could pass")),
            (Some(min), Some(max)) => format!("outside {min} to {max}"),
            (Some(min), None) => format!("below {min}"),
            (None, Some(max)) => format!("above {max}"),
        };
        let failure_limit = match check.failure_limit.as_ref().map(MaxUnavailable::budget) {
            None => 0,
            Some(Ok(Budget::Count(count))) => count,
            Some(_) => return Err(fault("failureLimit", "use a whole number")),
        };
        let interval = positive_duration(&check.interval, DEFAULT_INTERVAL, &format!("{path}.interval"))?;
        let pool_label = Some(check.pool_label.trim().to_owned()).filter(|label| !label.is_empty());
        Ok(Self {
            digest: names::digest(json!([name, source, query, pool_label, min, max]).to_string(), 8).into(),
            failure: format!("check {name} read a value {beyond}"),
            range: min.unwrap_or(f64::NEG_INFINITY)..=max.unwrap_or(f64::INFINITY),
            interval: Duration::from_millis(interval.unsigned_abs()),
            name: name.into(),
            query: QueryTemplate::parse(query).map_err(|problem| fault("query", &problem))?,
            source,
            pool_label,
            failure_limit,
        })
    }
}
