//! YurtStaticSet: one static pod, such as yurthub, kept at the same revision on every node that runs it.

mod budget;
mod pod_defaults;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use budget::{Budget, MaxUnavailable};
pub use pod_defaults::{default_pod_spec, default_pull_policy};

use crate::{
    Kind, Record,
    condition::Condition,
    crd::{CustomKind, Version},
    rolloutpolicy::{self, RolloutFields},
};

pub const KIND: &Kind = &Kind::namespaced("apps.openyurt.io", "v1alpha1", "YurtStaticSet", "yurtstaticsets");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["yss"],
    reporter: Some("yurt-static-set-controller"),
    versions: || {
        let version = Version::of::<YurtStaticSet>("v1alpha1")
            .column("Total", "integer", ".status.totalNumber")
            .column("Ready", "integer", ".status.readyNumber")
            .column("Upgraded", "integer", ".status.upgradedNumber");
        vec![rolloutpolicy::with_columns(version)]
    },
    conversions: &[],
};

/// How outdated static pods or daemon pods are replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// By the manager, within a budget.
    AdvancedRollingUpdate,
    /// When someone at the site asks yurthub for it.
    Ota,
}

impl Strategy {
    /// Reads a strategy's name in any letter case.
    pub fn parse(name: &str) -> Option<Self> {
        [Self::AdvancedRollingUpdate, Self::Ota]
            .into_iter()
            .find(|known| name.trim().eq_ignore_ascii_case(known.name()))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::AdvancedRollingUpdate => "AdvancedRollingUpdate",
            Self::Ota => "OTA",
        }
    }
}

/// The manifest of a static pod, and how to bring it to the nodes that already run that pod.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct YurtStaticSet {
    pub spec: Spec,
    pub status: Status,
}

impl Record for YurtStaticSet {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The manifest's file name on the nodes, without .yaml.
    pub static_pod_manifest: String,
    /// The pod's metadata and spec. Its name and namespace are always those of the set.
    #[schemars(schema_with = "crate::crd::any_json")]
    pub template: Value,
    pub upgrade_strategy: UpgradeStrategy,
    /// Accepted for compatibility. It has no effect.
    pub revision_history_limit: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UpgradeStrategy {
    /// AdvancedRollingUpdate (the default) or OTA.
    #[serde(rename = "type")]
    pub name: String,
    /// For AdvancedRollingUpdate: how many nodes may lack a ready pod, as a number or a percentage; 10% by default.
    pub max_unavailable: Option<MaxUnavailable>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The nodes that have the static pod or a worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_number: Option<i32>,
    /// The static pods that are Ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_number: Option<i32>,
    /// The static pods that run the present template.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgraded_number: Option<i32>,
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    #[serde(flatten)]
    pub rollout: RolloutFields,
}
