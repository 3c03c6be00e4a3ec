//! YurtStaticSet: one static pod, such as yurthub, kept at the same revision on every node that runs it.

mod budget;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use budget::{Budget, MaxUnavailable};

use crate::{
    Kind, Record,
    condition::Condition,
    crd::{CustomKind, ServedVersion},
    rolloutpolicy::{self, RolloutFields},
};

pub const KIND: &Kind = &Kind::namespaced("apps.openyurt.io", "v1alpha1", "YurtStaticSet", "yurtstaticsets");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["yss"],
    reporter: Some("yurt-static-set-controller"),
    versions: || {
        let version = ServedVersion::of::<YurtStaticSet>("v1alpha1")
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

/// A YurtStaticSet upgrades a static pod, such as yurthub, on every node that already runs it. A static pod is one that
/// the kubelet runs from a manifest file on the node. The set must have the name and namespace that the file gives the
/// pod.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct YurtStaticSet {
    /// The manifest that the nodes should have, and how to bring it to them.
    pub spec: Spec,
    /// What the manager last saw of the static pods.
    pub status: Status,
}

impl Record for YurtStaticSet {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The name of the manifest file in /etc/kubernetes/manifests on the nodes, without .yaml. It is required.
    pub static_pod_manifest: String,
    /// The metadata and spec of the pod, in at most 256 KiB. Its name and namespace are always those of the set.
    #[schemars(schema_with = "crate::crd::any_json")]
    pub template: Value,
    /// Who starts the upgrade of a node, and how many nodes may be upgraded at once.
    pub upgrade_strategy: UpgradeStrategy,
    /// This field is accepted for compatibility with OpenYurt, and has no effect. The default is 10.
    pub revision_history_limit: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UpgradeStrategy {
    /// With AdvancedRollingUpdate, the default, the manager upgrades the nodes that are online, in batches. With OTA, a
    /// node is upgraded only when someone at the site asks its yurthub.
    #[serde(rename = "type")]
    pub name: String,
    /// How many nodes may lack a ready pod during an AdvancedRollingUpdate. Give a number from 1, or a percentage of
    /// the nodes, which is rounded up. The default is 10%.
    pub max_unavailable: Option<MaxUnavailable>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// How many nodes have the static pod, or a worker pod that is upgrading it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_number: Option<i32>,
    /// How many of the static pods are ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_number: Option<i32>,
    /// How many of the static pods run the current template.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgraded_number: Option<i32>,
    /// The metadata.generation that this status describes. It is -1 until the manager has seen the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Whether the static pods are upgraded and ready, and why not if they are not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    #[serde(flatten)]
    pub rollout: RolloutFields,
}
