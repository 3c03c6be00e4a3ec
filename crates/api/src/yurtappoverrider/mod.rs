//! YurtAppOverrider: per-pool changes to the workloads of one YurtAppDaemon or YurtAppSet.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    crd::{CustomKind, ServedVersion},
    yurtappset::WorkloadPatch,
};

pub const KIND: &Kind = &Kind::namespaced("apps.openyurt.io", "v1alpha1", "YurtAppOverrider", "yurtappoverriders");

pub const DEFINITION: CustomKind =
    CustomKind { kind: KIND, short_names: &["yao"], reporter: None, versions, conversions: &[] };

fn versions() -> Vec<ServedVersion> {
    let version = ServedVersion::of::<YurtAppOverrider>("v1alpha1").column("Subject", "string", ".subject.kind");
    vec![version.column("Name", "string", ".subject.name")]
}

/// A YurtAppOverrider changes the workloads of one YurtAppDaemon or YurtAppSet in some pools, without an edit to that
/// object. Each of those can have one overrider.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct YurtAppOverrider {
    /// The YurtAppDaemon or YurtAppSet to change, which must be in the same namespace. Its kind and name cannot change
    /// later.
    pub subject: OverriderSubject,
    /// The changes, each with the pools that get it. They apply in order, after a YurtAppSet's own tweaks.
    pub entries: Vec<OverrideEntry>,
}

impl Record for YurtAppOverrider {
    const KIND: &'static Kind = KIND;
}

/// An object in the same namespace. Its kind and name cannot change.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OverriderSubject {
    /// The API version of the subject, such as apps.openyurt.io/v1alpha1. The subject is found by its kind and name,
    /// whichever version is given.
    pub api_version: String,
    /// The kind of the subject, which is YurtAppDaemon or YurtAppSet.
    pub kind: String,
    /// The name of the subject.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct OverrideEntry {
    /// The names of the pools that get these changes. Write * for every pool, and a name with a leading - to leave that
    /// pool out.
    pub pools: Vec<String>,
    /// Changes to the number of pods or to a container's image. They apply in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<OverrideItem>,
    /// JSON Patch operations on each pool's Deployment or StatefulSet. They apply after the items. The text
    /// {{nodepool}} in a value becomes the pool's name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<WorkloadPatch>,
}

impl OverrideEntry {
    pub fn applies_to(&self, pool: &str) -> bool {
        let listed = || self.pools.iter().map(|name| name.trim());
        listed().any(|name| name == pool || name == "*") && !listed().any(|name| name.strip_prefix('-') == Some(pool))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct OverrideItem {
    /// The number of pods in each of these pools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// Another image for one container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageOverride>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImageOverride {
    /// The name of a container or init container in the subject's template.
    pub container_name: String,
    /// The image that the container runs in these pools.
    pub image_claim: String,
}
