//! The workload that the user named, and what the cluster reports of its rollout.

mod argument;
mod daemon_set;
pub(crate) mod offline_nodes;
mod snapshot;

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::json;
use yurt_api::{Key, Kind};

pub use self::argument::{NamespaceSearch, WorkloadArgument, short_names};
#[cfg(test)]
pub(crate) use self::snapshot::read_custom;
pub(crate) use self::snapshot::{RolloutReading, WorkloadSnapshot, read_record};

/// A workload that was found in the cluster.
#[derive(Clone, Debug)]
pub struct Workload {
    pub kind: &'static Kind,
    pub key: Key,
}

impl Workload {
    /// How a command line names it, such as `yas/web -n shop`.
    pub(crate) fn arguments(&self) -> String {
        format!("{}/{} -n {}", argument::short_name(self.kind), self.key.name(), self.key.namespace())
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}

impl Serialize for Workload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({"kind": self.kind.name, "namespace": self.key.namespace(), "name": self.key.name()})
            .serialize(serializer)
    }
}
