//! The parts of a policy that hold a site for something other than its own pods.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::yurtstaticset::MaxUnavailable;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Check {
    /// The name of the check in status and Events. It is required, and must be unique in the policy and valid as a
    /// label value.
    pub name: String,
    /// The Prometheus server to ask, by the name that the manager's flag --metric-source gives it. It is required.
    pub source: String,
    /// A PromQL query of at most 4,096 characters. It is required. Inside a quoted string, $namespace and $workload
    /// stand for those of the workload, and $pools for a regular expression that matches the pools being judged.
    pub query: String,
    /// The label of the result that holds the name of a pool, so that each site is judged by its own value. Without it,
    /// the result judges the whole wave.
    pub pool_label: String,
    /// The lowest value that passes. Give this, max or both.
    pub min: Option<Threshold>,
    /// The highest value that passes. Give this, min or both.
    pub max: Option<Threshold>,
    /// How often the query is run while sites soak. Write a duration from 1s. The default is 1m.
    pub interval: String,
    /// How many failed readings of a site are tolerated. The next one fails the site. The default is 0.
    pub failure_limit: Option<MaxUnavailable>,
}

/// A number as a user wrote it, with or without quotes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Threshold(Value);

impl Threshold {
    /// `None` unless it is a finite number.
    pub fn value(&self) -> Option<f64> {
        self.0.as_f64().or_else(|| self.0.as_str()?.trim().parse().ok()).filter(|value| value.is_finite())
    }
}

impl JsonSchema for Threshold {
    fn schema_name() -> Cow<'static, str> {
        "Threshold".into()
    }

    // A CRD cannot say "a number or a string", unless the number is whole.
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-preserve-unknown-fields": true})
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PrePull {
    /// How many pools may be pulling at once. Give a number from 1, or a percentage of the workload's pools, which is
    /// rounded up. The default is 20.
    pub max_concurrent_pools: Option<MaxUnavailable>,
    /// How long a site may take to pull while it is online. A site that takes longer is reported and stays as it is
    /// until its images arrive. The default is 6h.
    pub deadline: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Freeze {
    /// The first day of the freeze, such as "2026-11-25", or a time such as 2026-11-25T18:00:00Z. It is required.
    pub from: String,
    /// The last day of the freeze, which is included, or the time at which it ends. It is required.
    pub to: String,
    /// Why nothing may change, in at most 200 characters. Status shows it.
    pub reason: String,
    /// The time zone in which the days begin and end, such as Europe/Berlin. The default is UTC. A pool's annotation
    /// fleet.yurtmanager.io/time-zone overrides it for that pool.
    pub time_zone: String,
}
