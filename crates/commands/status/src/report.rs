//! What `status` found. Its serialised form is the stable output of `status -o json`.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use yurt_api::Kind;
use yurt_runtime::{CacheOutage, status_rows::StatusRow};

use crate::{explanation::Explanation, leader::LeaderState, printable, rollout::RolloutControls, sites::SiteRow};

#[derive(Debug, Default, Serialize)]
pub struct StatusReport {
    /// `None` if the Lease could not be read.
    pub(crate) leader: Option<LeaderState>,
    pub(crate) gaps: Vec<ReportGap>,
    /// Trouble first. For one object: that object, then those related to it.
    pub(crate) items: Vec<StatusRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) explanation: Option<Explanation>,
    /// For one workload that has a rollout.
    #[serde(flatten)]
    pub(crate) controls: Option<RolloutControls>,
    /// Under `--pools`, unless the workload's planner could not be asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sites: Option<Vec<SiteRow>>,
    #[serde(skip)]
    pub(crate) taken_at: Timestamp,
}

impl StatusReport {
    /// For JSON and YAML. Control codes are spelled out, because these are read on terminals too.
    pub fn to_value(&self) -> Value {
        fn make_printable(value: &mut Value) {
            match value {
                Value::String(text) => *text = printable(text),
                Value::Array(items) => items.iter_mut().for_each(make_printable),
                Value::Object(fields) => fields.values_mut().for_each(make_printable),
                _ => {}
            }
        }
        let mut value = json!(self);
        make_printable(&mut value);
        value
    }
}

/// Something that the report cannot speak for.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct ReportGap {
    pub(crate) reason: GapReason,
    pub(crate) resource: String,
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) enum GapReason {
    Forbidden,
    Failed,
    Stale,
    Unreadable,
    /// Its objects are listed, but their planner could not be asked about them.
    Unchecked,
    NotServed,
}

impl ReportGap {
    pub(crate) fn new(kind: &Kind, outage: CacheOutage) -> Self {
        let resource = kind.resource();
        let (reason, message) = match outage {
            CacheOutage::Forbidden => (GapReason::Forbidden, format!("you may not list and watch {resource}")),
            CacheOutage::Failed(cause) => (GapReason::Failed, format!("cannot list {resource}: {cause}")),
            CacheOutage::Stale => (GapReason::Stale, format!("the watch of {resource} is down")),
            CacheOutage::NotServed => {
                (GapReason::NotServed, format!("the cluster does not serve {resource} in {}", kind.version))
            }
        };
        Self { reason, resource, message }
    }

    /// `what` goes before the kind's plural, as in "the sites of".
    pub(crate) fn unchecked(kind: &Kind, what: &str, cause: &str) -> Self {
        let message = format!("{what} {}, because {cause}", kind.plural);
        Self { reason: GapReason::Unchecked, resource: kind.resource(), message }
    }
}
