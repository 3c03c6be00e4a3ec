//! What the manager says of the rollout.

use serde_json::Value;
use yurt_api::{json::text, kind::CONFIG_MAP, rolloutpolicy};

use super::{POLICY_NAME, SimulatedFleet};
use crate::kubernetes::{NAME, holds, key};

/// As `state/reason`.
pub(crate) fn state_in(rollout: &Value) -> String {
    format!("{}/{}", text(&rollout["state"]), text(&rollout["reason"]))
}

impl SimulatedFleet {
    /// The YurtAppSet, YurtAppDaemon, DaemonSet or YurtStaticSet.
    pub(crate) fn object(&self) -> &Value {
        self.cluster.get(self.workload.kind(), &key(NAME)).unwrap()
    }

    pub(crate) fn policy(&self) -> &Value {
        self.cluster.get(rolloutpolicy::KIND, &key(POLICY_NAME)).unwrap()
    }

    /// The status in the record, which every kind has. Null if there is none.
    pub(crate) fn rollout(&self) -> Value {
        let name = format!("rollout-{}-{NAME}", self.workload.kind().name.to_lowercase());
        let Some(record) = self.cluster.get(CONFIG_MAP, &key(&name)) else { return Value::Null };
        serde_json::from_str::<Value>(text(&record["data"]["rollout.json"])).unwrap()["status"].take()
    }

    pub(crate) fn state(&self) -> String {
        state_in(&self.rollout())
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.rollout()["state"] == "Complete"
    }

    /// Those of `Ready`, `Reconciling` and `Stalled` that are True.
    pub(crate) fn readiness(&self) -> String {
        let holding = ["Ready", "Reconciling", "Stalled"].into_iter().filter(|name| holds(self.object(), name));
        holding.collect::<Vec<_>>().join("+")
    }
}
