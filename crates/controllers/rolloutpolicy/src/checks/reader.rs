//! Takes the readings that are due for one workload, all at once.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::join_all;
use jiff::Timestamp;
use parking_lot::Mutex;
use smol_str::SmolStr;
use yurt_api::{Key, Kind};
use yurt_rollout::{Digest, ParsedCheck, record::CheckReading};

use super::{
    problem::{Problem, QueryError},
    reply,
    source::MetricSource,
};

const MAX_DETAIL: usize = 300;

pub(super) struct DueReadings {
    pub(super) kind: &'static Kind,
    pub(super) workload: Key,
    pub(super) now: Timestamp,
    pub(super) checks: Vec<DueCheck>,
}

pub(super) struct DueCheck {
    pub(super) check: ParsedCheck,
    pub(super) pools: Vec<SmolStr>,
    /// When the stored reading was taken.
    pub(super) stored_at: Option<Timestamp>,
    /// What the stored reading says, so that a lasting problem is logged once.
    pub(super) stored_problem: String,
}

/// By [`ParsedCheck::digest`].
pub(super) type TakenReadings = BTreeMap<Digest, CheckReading>;

/// A workload's kind and key, and a check's digest.
type WorkloadCheck = (&'static str, Key, Digest);

pub(super) struct MetricReader {
    sources: BTreeMap<String, MetricSource>,
    /// The last reading of each workload's check, until its interval ends. A plan whose write fails is soon made again,
    /// and must neither lose the reading nor repeat the query.
    recent: Mutex<HashMap<WorkloadCheck, (CheckReading, Timestamp)>>,
}

impl MetricReader {
    pub(super) fn new(sources: BTreeMap<String, MetricSource>) -> Self {
        Self { sources, recent: Mutex::default() }
    }

    pub(super) fn has_source(&self, name: &str) -> bool {
        self.sources.contains_key(name)
    }

    pub(super) async fn take(&self, due: DueReadings) -> TakenReadings {
        self.recent.lock().retain(|_, (reading, end)| (reading.at..*end).contains(&due.now));
        let readings = join_all(due.checks.iter().map(|check| self.take_one(&due, check))).await;
        due.checks.iter().map(|due| due.check.digest.clone()).zip(readings).collect()
    }

    async fn take_one(&self, due: &DueReadings, one: &DueCheck) -> CheckReading {
        let (DueReadings { kind, workload, now, .. }, DueCheck { check, pools, .. }) = (due, one);
        let id = (kind.name, workload.clone(), check.digest.clone());
        if let Some((unstored, _)) = self.recent.lock().get(&id).filter(|(last, _)| Some(last.at) != one.stored_at) {
            return unstored.clone();
        }
        let query = check.query.fill(workload.namespace(), workload.name(), pools);
        let result = match self.sources.get(&check.source) {
            Some(source) => source.query(&query, check.pool_label.as_deref()).await,
            None => Err(Problem::UnknownSource.into()),
        };
        let reading = reply::judge(check, pools, *now, result.as_deref().map_err(|error| error.problem));
        if let Some(QueryError { problem, detail }) = result.err().filter(|_| reading.problem != one.stored_problem) {
            let detail = yurt_redact::message(&detail[..detail.floor_char_boundary(MAX_DETAIL)]);
            let (kind, source, check) = (kind.name, &check.source, &check.name);
            tracing::warn!(kind, %workload, %check, %source, ?problem, ?detail, "a check has no data");
        }
        self.recent.lock().insert(id, (reading.clone(), now.checked_add(check.interval).unwrap_or(*now)));
        reading
    }
}
