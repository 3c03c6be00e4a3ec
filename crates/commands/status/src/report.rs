//! What a survey found. Its serialised form is the stable output of `status -o json`.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use yurt_api::{Key, Kind, Meta, condition::Condition, rolloutpolicy::WorkloadStatus};
use yurt_runtime::CacheOutage;

use crate::{explanation::Explanation, leader::Leader, printable, sites::Site};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// `None` if the Lease could not be read.
    pub(crate) leader: Option<Leader>,
    pub(crate) gaps: Vec<Gap>,
    /// Trouble first. For one object: that object, then those related to it.
    pub(crate) items: Vec<Item>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) explanation: Option<Explanation>,
    /// Under `--pools`, unless the workload's planner could not be asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sites: Option<Vec<Site>>,
    #[serde(skip)]
    pub(crate) taken_at: Timestamp,
}

impl Report {
    /// For JSON and YAML, which are read on terminals too.
    pub fn to_value(&self) -> Value {
        fn tame(value: &mut Value) {
            match value {
                Value::String(text) => *text = printable(text),
                Value::Array(items) => items.iter_mut().for_each(tame),
                Value::Object(fields) => fields.values_mut().for_each(tame),
                _ => {}
            }
        }
        let mut value = json!(self);
        tame(&mut value);
        value
    }
}

/// Something that the report cannot speak for.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Gap {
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

impl Gap {
    pub(crate) fn new(kind: &Kind, blind_spot: CacheOutage) -> Self {
        let resource = kind.resource();
        let (reason, message) = match blind_spot {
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

/// In the order in which they need a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Health {
    Failing,
    /// Out of touch, which is not the same as broken.
    Offline,
    Waiting,
    Healthy,
}

impl Health {
    pub(crate) const ALL: [Self; 4] = [Self::Failing, Self::Offline, Self::Waiting, Self::Healthy];

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Failing => "failing",
            Self::Offline => "offline",
            Self::Waiting => "waiting",
            Self::Healthy => "healthy",
        }
    }
}

/// The widest report that has an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Object,
    Kind,
    Fleet,
}

/// One object.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Item {
    pub(crate) kind: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) health: Health,
    /// The cause of its health.
    pub(crate) message: String,
    #[serde(flatten)]
    pub(crate) facts: Facts,
    #[serde(skip)]
    pub(crate) conditions: Vec<Condition>,
    #[serde(skip)]
    pub(crate) reach: Reach,
}

impl Item {
    /// Healthy, until something else is found.
    pub(crate) fn new(kind: &Kind, meta: &Meta, facts: Facts) -> Self {
        Self {
            kind: kind.name,
            namespace: meta.namespace().into(),
            name: meta.name().into(),
            health: Health::Healthy,
            message: String::new(),
            facts,
            conditions: Vec::new(),
            reach: Reach::Fleet,
        }
    }

    pub(crate) fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    /// How `status` is asked about it.
    pub(crate) fn argument(&self) -> String {
        format!("{}/{}", self.kind.to_lowercase(), self.key())
    }

    /// The worst finding counts, and of equal ones the first. Another manager may have left values in a status.
    pub(crate) fn find(&mut self, health: Health, message: impl Into<String>) {
        if health < self.health {
            (self.health, self.message) = (health, yurt_redact::message(&message.into()));
        }
    }
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(crate) enum Facts {
    Pool {
        nodes: usize,
        ready_nodes: usize,
        dark_since: Option<Timestamp>,
        site_autonomy: bool,
        /// By their own annotations. `None` if nodes cannot be read.
        autonomous_nodes: Option<usize>,
    },
    Node {
        pool: Option<String>,
        ready: bool,
        silent_since: Option<Timestamp>,
        autonomy: Autonomy,
    },
    Workload(Progress),
    Gateway {
        nodes: usize,
        tunnel: Vec<String>,
        proxy: Vec<String>,
    },
    Binding {
        phase: String,
        destinations: usize,
        ready: usize,
        offline: usize,
        failed: usize,
    },
    Request {
        requester: String,
        created: Timestamp,
    },
    Policy {
        workloads: usize,
    },
}

/// What keeps a node's pods on it while it is silent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", content = "seconds")]
pub(crate) enum Autonomy {
    None,
    Site,
    Unlimited,
    Limited(i64),
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub(crate) struct Progress {
    /// What the counts count.
    pub(crate) unit: &'static str,
    pub(crate) total: usize,
    pub(crate) ready: usize,
    /// `None` for a kind that does not say.
    pub(crate) updated: Option<usize>,
    pub(crate) rollout: Option<Box<Rollout>>,
}

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Rollout {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) policy: Option<String>,
    #[serde(flatten)]
    pub(crate) status: WorkloadStatus,
}

/// How many pools are updated, updating, waiting, offline, failed and drifted. Each is in exactly one count.
pub(crate) fn pool_counts(status: &WorkloadStatus) -> [usize; 6] {
    [status.updated, status.updating, status.waiting, status.offline, status.failed, status.drifted]
        .map(|count| count.try_into().unwrap_or_default())
}
