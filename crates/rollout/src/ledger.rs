//! Where progress is stored: one ConfigMap for each workload that names a policy, owned by that workload.
//!
//! The workload's controller is its only writer. A policy's status and metrics are read from it.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use yurt_api::{Key, Kind, Meta, Object, Owner, Record, kind, names, rolloutpolicy::WorkloadStatus};
use yurt_runtime::{Index, Selection, Watch};

use crate::Progress;

/// On a ledger: the kind of its workload.
const LABEL: &str = "fleet.yurtmanager.io/rollout-of";
const DATA_KEY: &str = "rollout.json";

/// By the key of the policy that the workload names.
pub static BY_POLICY: Index<Ledger> = Index::new(|ledger| vec![policy_of(ledger).as_str().into()]);

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Ledger {
    #[serde(rename = "data", deserialize_with = "leniently")]
    pub entry: Entry,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Entry {
    pub policy: String,
    pub status: WorkloadStatus,
    pub(crate) progress: Option<Progress>,
}

/// A ledger that someone has damaged reads as empty, and the rollout starts afresh from what is running.
fn leniently<'de, D: Deserializer<'de>>(input: D) -> Result<Entry, D::Error> {
    let data = Value::deserialize(input)?;
    Ok(serde_json::from_str(yurt_api::json::text(&data[DATA_KEY])).unwrap_or_default())
}

impl Record for Ledger {
    const KIND: &'static Kind = kind::CONFIG_MAP;
}

pub fn watch() -> Watch<Ledger> {
    Watch::only(Selection::all().with_label(LABEL)).index(&BY_POLICY)
}

pub fn policy_of(ledger: &Object<Ledger>) -> Key {
    Key::new(ledger.meta.namespace(), &ledger.entry.policy)
}

/// The key of the ledger's workload, if that is of this kind.
pub(crate) fn workload_of(ledger: &Object<Ledger>, kind: &Kind) -> Option<Key> {
    let owner = ledger.meta.owners.iter().find(|owner| owner.is_a(kind))?;
    Some(Key::new(ledger.meta.namespace(), &owner.name))
}

pub(crate) fn key(kind: &Kind, workload: &Meta) -> Key {
    let name = format!("rollout-{}-{}", kind.name.to_lowercase(), workload.name());
    Key::new(workload.namespace(), &names::shorten(&name, names::MAX_SUBDOMAIN))
}

/// The whole ConfigMap, which also serves as a merge patch.
pub(crate) fn to_object(kind: &Kind, workload: &Meta, entry: &Entry) -> Value {
    let key = key(kind, workload);
    json!({
        "metadata": {
            "name": key.name(),
            "namespace": key.namespace(),
            "labels": {LABEL: kind.name},
            "ownerReferences": [Owner::new(kind, workload)],
        },
        "data": {DATA_KEY: json!(entry).to_string()},
    })
}
