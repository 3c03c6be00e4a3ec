//! The latest reading of each check. The policy's controller takes and stores them, so a planner never waits for one.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use yurt_api::{Key, Kind};
use yurt_runtime::View;

use super::{RolloutRecord, shard::RecordShard, store, stored_readings::StoredReadings};
use crate::{Digest, ParsedCheck, progress::CheckProgress};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "StoredReadings", into = "StoredReadings")]
pub struct CheckReadings {
    /// By [`ParsedCheck::digest`].
    pub checks: BTreeMap<Digest, CheckReading>,
    /// Likewise, the [`standing_failures`]. A later reading does not judge their pools.
    pub standing: BTreeMap<Digest, FailedPools>,
}

/// Each with the time of the reading that it failed.
pub type FailedPools = BTreeMap<SmolStr, Timestamp>;

/// One run of a check's query. It holds nothing of the reply but verdicts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CheckReading {
    /// The query was not sent before this.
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

impl CheckReading {
    /// `None` if the reading was not for that pool.
    pub fn verdict(&self, pool: &str) -> Option<ReadingVerdict<'_>> {
        let verdicts = [
            (&self.failed, ReadingVerdict::Failed),
            (&self.passed, ReadingVerdict::Passed),
            (&self.no_data, ReadingVerdict::NoData(&self.problem)),
        ];
        verdicts.into_iter().find(|(pools, _)| pools.contains(pool)).map(|(_, verdict)| verdict)
    }
}

impl CheckReadings {
    /// When a check last judged the pool, and how. `None` if its latest reading was not for that pool.
    pub fn latest(&self, check: &str, pool: &str) -> Option<(Timestamp, ReadingVerdict<'_>)> {
        if let Some(at) = self.standing.get(check).and_then(|failed| failed.get(pool)) {
            return Some((*at, ReadingVerdict::Failed));
        }
        let reading = self.checks.get(check)?;
        Some((reading.at, reading.verdict(pool)?))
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
    each_site_under_check(view, kind, workload, &mut |pool, ready_at, _| {
        let latest = pools.entry(pool.into()).or_insert(ready_at);
        *latest = ready_at.max(*latest);
    });
    pools
}

/// The failures in `readings` that a reading taken now must not replace.
///
/// A failure stands until the planner has counted it, so that a planner that is late misses none. It also stands for
/// one interval, so that the readings for other sites' sake do not use up a site's `failureLimit`.
pub fn standing_failures(
    view: &View<'_>,
    kind: &Kind,
    workload: &Key,
    check: &ParsedCheck,
    readings: &CheckReadings,
) -> FailedPools {
    let mut failed = FailedPools::new();
    each_site_under_check(view, kind, workload, &mut |pool, ready_at, progress| {
        let Some((at, ReadingVerdict::Failed)) = readings.latest(&check.digest, pool) else { return };
        let is_counted = progress.results.get(&check.digest).is_some_and(|result| result.last_failure >= Some(at));
        let is_recent = at.checked_add(check.interval).is_ok_and(|end| (at..end).contains(&view.now()));
        if at > ready_at && (is_recent || !is_counted) {
            failed.insert(pool.into(), at);
        }
    });
    failed
}

/// `visit` gets the site's pool, and the time at which the site turned ready.
fn each_site_under_check(
    view: &View<'_>,
    kind: &Kind,
    workload: &Key,
    visit: &mut dyn FnMut(&str, Timestamp, &CheckProgress),
) {
    for record in (0..usize::MAX).map_while(|shard| view.get::<RolloutRecord>(store::key(kind, workload, shard))) {
        for (name, site) in record.shard.iter().flat_map(RecordShard::sites) {
            let Some(checks) = site.update.as_ref().and_then(|update| update.checks.as_ref()) else { continue };
            if let Some(ready_at) = checks.ready_at {
                visit(checks.pool.as_deref().unwrap_or(name), ready_at, checks);
            }
        }
    }
}
