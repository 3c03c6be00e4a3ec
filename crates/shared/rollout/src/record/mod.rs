//! Where progress is stored: ConfigMaps that the workload owns, and that only its controller writes.
//!
//! The first holds the summary, from which a policy's status and metrics are read, and what is known of the workload as
//! a whole. What is known of each site is in shards of a bounded size, one in the first ConfigMap and one in each other.
//! The latest readings of the policy's checks are in one more, which the policy's controller writes.

mod copy;
mod format1;
mod readings;
mod save;
mod shard;
mod store;
mod stored_readings;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use yurt_api::{Index, Key, Kind, Object, Record, keys::ROLLOUT_OF, kind, rolloutpolicy::WorkloadStatus};
use yurt_runtime::{Selection, Watch};

use self::shard::RecordShard;
pub use self::{
    copy::CheckpointCopy,
    readings::{
        CheckReading, CheckReadings, FailedPools, ReadingVerdict, readings_key, sites_under_check, standing_failures,
    },
    store::head_key,
};
pub(crate) use self::{
    save::{RecordSnapshot, SiteSnapshot},
    store::{RecordStore, StoredSite},
};
use crate::{HistoryEntry, progress::RolloutProgress};

const HEAD_KEY: &str = "rollout.json";
const SHARD_KEY: &str = "sites.json";
pub const READINGS_KEY: &str = "readings.json";

/// The first ConfigMap of each workload, by the key of the policy that it names.
pub static BY_POLICY: Index<RolloutRecord> =
    Index::new(|record| policy_of(record).map(|policy| policy.as_str().into()).into_iter().collect());

/// One of the ConfigMaps. A part that someone has damaged reads as lost.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(from = "WireConfigMap")]
pub struct RolloutRecord {
    head: Option<RecordHead>,
    shard: Option<RecordShard>,
    readings: Option<CheckReadings>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct RolloutSummary {
    /// Empty if the workload names none any more, and a failure still holds it.
    pub policy: String,
    pub status: WorkloadStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
struct RecordHead {
    #[serde(flatten)]
    summary: RolloutSummary,
    #[serde(rename = "state", skip_serializing_if = "Option::is_none")]
    progress: Option<RolloutProgress>,
    /// The serial at which each shard was last written. One that is older has been put back, and is not believed.
    shards: Vec<i64>,
    #[serde(rename = "progress", skip_serializing)]
    format1: Option<format1::Format1Progress>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireConfigMap {
    #[serde(deserialize_with = "yurt_api::json::null_as_default")]
    data: BTreeMap<String, String>,
}

impl From<WireConfigMap> for RolloutRecord {
    fn from(WireConfigMap { data }: WireConfigMap) -> Self {
        Self {
            head: data.get(HEAD_KEY).and_then(|text| serde_json::from_str(text).ok()),
            shard: data.get(SHARD_KEY).and_then(|text| RecordShard::parse(text)),
            readings: data.get(READINGS_KEY).and_then(|text| serde_json::from_str(text).ok()),
        }
    }
}

impl Record for RolloutRecord {
    const KIND: &'static Kind = kind::CONFIG_MAP;
}

impl RolloutRecord {
    /// `None` for the ConfigMaps that hold only a shard.
    pub fn summary(&self) -> Option<&RolloutSummary> {
        self.head.as_ref().map(|head| &head.summary)
    }

    /// Oldest first. Only the ConfigMap with the summary has any.
    pub fn history(&self) -> &[HistoryEntry] {
        self.progress().map_or(&[], |progress| &progress.history)
    }

    /// The revisions that an undo or a pin may name, oldest first.
    pub fn good_revisions(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.progress().into_iter().flat_map(|progress| progress.checkpoint.good_revisions()).map(AsRef::as_ref)
    }

    /// Only the ConfigMap at [`readings_key`] has any.
    pub fn readings(&self) -> Option<&CheckReadings> {
        self.readings.as_ref()
    }

    fn progress(&self) -> Option<&RolloutProgress> {
        self.head.as_ref()?.progress.as_ref()
    }
}

pub fn watch() -> Watch<RolloutRecord> {
    Watch::only(Selection::all().with_label(ROLLOUT_OF)).index(&BY_POLICY)
}

pub fn policy_of(record: &Object<RolloutRecord>) -> Option<Key> {
    Some(Key::new(record.meta.namespace(), &record.summary()?.policy))
}

/// The key of the record's workload, if that is of this kind.
pub fn workload_of(record: &Object<RolloutRecord>, kind: &Kind) -> Option<Key> {
    let owner = record.meta.owners.iter().find(|owner| owner.is_a(kind)).map(|owner| owner.name.as_str());
    // A copy may have lost its owner.
    let named = || record.summary().filter(|it| it.status.kind == kind.name).map(|it| it.status.name.as_str());
    Some(Key::new(record.meta.namespace(), owner.or_else(named)?))
}
