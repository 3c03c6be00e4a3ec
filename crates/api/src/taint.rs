//! Node taints.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

pub const NO_SCHEDULE: &str = "NoSchedule";
pub const PREFER_NO_SCHEDULE: &str = "PreferNoSchedule";
pub const NO_EXECUTE: &str = "NoExecute";

/// Keeps pods that do not tolerate it off a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Taint {
    #[schemars(with = "String")]
    pub key: SmolStr,
    #[serde(default, skip_serializing_if = "SmolStr::is_empty")]
    #[schemars(with = "String")]
    pub value: SmolStr,
    /// NoSchedule, PreferNoSchedule or NoExecute.
    #[schemars(with = "String")]
    pub effect: SmolStr,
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
