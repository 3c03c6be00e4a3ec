//! The latest reading of each check. The policy's controller takes and stores them, so a planner never waits for one.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use yurt_api::{Key, Kind};
use yurt_runtime::View;

use super::{RolloutRecord, store};
use crate::Digest;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct CheckReadings {
    /// By [`crate::ParsedCheck::digest`].
    pub checks: BTreeMap<Digest, CheckReading>,
}

/// One run of a check's query. It holds nothing of the reply but verdicts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct CheckReading {
    /// When the query was sent.
    pub at: Timestamp,
    /// Why pools have no data, in our own words.
    pub problem: String,
    pub passed: BTreeSet<SmolStr>,
    pub failed: BTreeSet<SmolStr>,
    pub no_data: BTreeSet<SmolStr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadingVerdict<'a> {
    Passed,
    Failed,
    /// With the cause.
    NoData(&'a str),
}

impl CheckReadings {
    /// When a check last judged the pool, and how. `None` if its latest reading was not for that pool.
    pub fn latest(&self, check: &str, pool: &str) -> Option<(Timestamp, ReadingVerdict<'_>)> {
        let reading = self.checks.get(check)?;
        let verdicts = [
            (&reading.failed, ReadingVerdict::Failed),
            (&reading.passed, ReadingVerdict::Passed),
            (&reading.no_data, ReadingVerdict::NoData(&reading.problem)),
        ];
        verdicts.into_iter().find(|(pools, _)| pools.contains(pool)).map(|(_, verdict)| (reading.at, verdict))
    }
}

/// The ConfigMap that holds a workload's readings.
pub fn readings_key(kind: &Kind, workload: &Key) -> Key {
    store::key_of_part(kind, workload, "checks")
}

/// The pools that the checks are to judge now, each with the time at which its last site turned ready. The nodes in no
/// pool are under the empty name.
pub fn sites_under_check(view: &View<'_>, kind: &Kind, workload: &Key) -> BTreeMap<SmolStr, Timestamp> {
    let mut pools = BTreeMap::new();
    for record in (0..usize::MAX).map_while(|shard| view.get::<RolloutRecord>(store::key(kind, workload, shard))) {
        for (name, site) in record.shard.iter().flat_map(super::RecordShard::sites) {
            let Some(checks) = site.update.as_ref().and_then(|update| update.checks.as_ref()) else { continue };
            let Some(ready_at) = checks.ready_at else { continue };
            let latest = pools.entry(checks.pool.clone().unwrap_or_else(|| name.into())).or_insert(ready_at);
            *latest = ready_at.max(*latest);
        }
    }
    pools
}
