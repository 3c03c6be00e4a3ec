//! What a binding reports.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yurt_api::condition::Condition;

use crate::engine::{Progress, State};

/// Lists that grow with the fleet are cut, so that the binding stays small. Counts are always whole.
const MAX_DETAILS: usize = 20;
pub(crate) const MAX_DECISIONS: usize = 500;
const MAX_MESSAGE: usize = 512;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) observed_generation: i64,
    /// preparing, rendering, scheduling or finished: the step of the environment that is furthest behind.
    pub(crate) phase: String,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) author: AuthorStatus,
    /// The first 500 destinations.
    pub(crate) cluster_decisions: Vec<Decision>,
    pub(crate) environments: Vec<EnvStatus>,
    /// The engines that may still hold a delivery.
    pub(crate) engines: Vec<String>,
    /// What single-cluster may have made. An object is listed before it is made.
    pub(crate) inventory: Vec<Entry>,
    /// The components, and their traits as COMPONENT/TYPE, that stay as an earlier release rendered them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<String>>")]
    pub(crate) earlier_rendering: Option<BTreeSet<String>>,
}

/// With whose rights the binding acts.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct AuthorStatus {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) name: String,
    /// From then on, only the rights that the author has by name count.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "yurt_api::crd::date_time")]
    pub(crate) groups_expire_at: Option<Timestamp>,
    /// Proves that the manager saw the author's signature on this object while it was new.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) receipt: String,
    /// Where the spec keeps the meaning that an earlier release gave it. A copy from the author's annotation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) retains: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Preparing,
    Rendering,
    Scheduling,
    Finished,
}

impl Phase {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Preparing => "preparing",
            Self::Rendering => "rendering",
            Self::Scheduling => "scheduling",
            Self::Finished => "finished",
        }
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Decision {
    pub(crate) env: String,
    pub(crate) cluster: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) namespace: String,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Entry {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) env: String,
    /// The namespace that the environment chose.
    pub(crate) destination: String,
}

/// Destinations are clusters, or namespaces for single-cluster.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub(crate) struct EnvStatus {
    pub(crate) name: String,
    /// How many destinations were chosen.
    pub(crate) clusters: i32,
    pub(crate) applied: i32,
    pub(crate) ready: i32,
    pub(crate) offline: i32,
    pub(crate) failed: i32,
    /// What is wrong.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) message: String,
    /// At most 20 destinations, those that need attention first.
    pub(crate) details: Vec<Detail>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Detail {
    pub(crate) name: String,
    /// Failed, Pending, Applied, Offline, Ready or Recorded.
    pub(crate) state: String,
    pub(crate) replicas: i64,
    pub(crate) ready_replicas: i64,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) message: String,
}

/// One destination's part in an [`EnvStatus`].
pub(crate) struct Standing {
    pub(crate) name: String,
    pub(crate) offline: bool,
    pub(crate) progress: Progress,
}

impl Standing {
    /// What an offline cluster last said may no longer hold. A failure still needs its cure.
    fn state(&self) -> State {
        let state = self.progress.state;
        if self.offline && !matches!(state, State::Failed | State::Recorded) { State::Offline } else { state }
    }
}

impl EnvStatus {
    pub(crate) fn new(name: &str, problem: Option<&str>, mut standings: Vec<Standing>) -> Self {
        let count = |test: fn(&Standing) -> bool| {
            i32::try_from(standings.iter().filter(|standing| test(standing)).count()).unwrap_or(i32::MAX)
        };
        let mut status = Self {
            name: name.to_owned(),
            clusters: count(|_| true),
            applied: count(|standing| matches!(standing.progress.state, State::Applied | State::Ready)),
            ready: count(|standing| standing.state() == State::Ready),
            offline: count(|standing| standing.offline),
            failed: count(|standing| standing.state() == State::Failed),
            message: cut(problem.unwrap_or_default()),
            details: Vec::new(),
        };
        standings.sort_by_key(Standing::state);
        let detail = |standing: &Standing| Detail {
            name: standing.name.clone(),
            state: format!("{:?}", standing.state()),
            replicas: standing.progress.replicas.wanted,
            ready_replicas: standing.progress.replicas.ready,
            message: cut(&standing.progress.message),
        };
        status.details = standings.iter().take(MAX_DETAILS).map(detail).collect();
        if let Some(first) = status.details.first().filter(|_| status.failed > 0 && problem.is_none()) {
            status.message = format!("{}: {}", first.name, first.message);
        }
        status
    }

    /// An offline cluster does not hold the others back, but one cluster at least must be ready.
    pub(crate) fn is_ready(&self) -> bool {
        self.ready > 0 && self.ready + self.offline == self.clusters
    }
}

fn cut(message: &str) -> String {
    message[..message.floor_char_boundary(MAX_MESSAGE)].to_owned()
}
