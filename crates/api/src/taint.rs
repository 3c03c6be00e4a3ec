//! Node taints.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

pub const NO_SCHEDULE: &str = "NoSchedule";
pub const PREFER_NO_SCHEDULE: &str = "PreferNoSchedule";
pub const NO_EXECUTE: &str = "NoExecute";

/// A taint keeps the pods that do not tolerate it off a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Taint {
    /// The taint's key, which has the form of a label's key.
    #[schemars(with = "String")]
    pub key: SmolStr,
    /// The taint's value, which has the form of a label's value. It may be left out.
    #[serde(default, skip_serializing_if = "SmolStr::is_empty")]
    #[schemars(with = "String")]
    pub value: SmolStr,
    /// This says what happens to a pod that does not tolerate the taint. With `NoSchedule` it is not scheduled to the
    /// node, with `PreferNoSchedule` it is scheduled there only as a last resort, and with `NoExecute` it is also
    /// evicted.
    #[schemars(with = "String")]
    pub effect: SmolStr,
    /// The time at which a `NoExecute` taint was added. Leave it out in a NodePool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::crd::date_time")]
    pub time_added: Option<Timestamp>,
}

impl Taint {
    pub fn is(&self, key: &str, effect: &str) -> bool {
        self.key == key && self.effect == effect
    }

    /// A node holds one taint for each key and effect.
    pub fn competes_with(&self, other: &Self) -> bool {
        self.is(&other.key, &other.effect)
    }
}
