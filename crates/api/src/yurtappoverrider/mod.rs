//! YurtAppOverrider: per-pool changes to the workloads of one YurtAppDaemon or YurtAppSet.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    crd::{CustomKind, Version},
    yurtappset::Patch,
};

pub const KIND: &Kind = &Kind::namespaced("apps.openyurt.io", "v1alpha1", "YurtAppOverrider", "yurtappoverriders");

pub const DEFINITION: CustomKind =
    CustomKind { kind: KIND, short_names: &["yao"], reporter: None, versions, conversions: &[] };

fn versions() -> Vec<Version> {
    let version = Version::of::<YurtAppOverrider>("v1alpha1").column("Subject", "string", ".subject.kind");
    vec![version.column("Name", "string", ".subject.name")]
}

/// Changes the workloads of one YurtAppDaemon or YurtAppSet, pool by pool.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct YurtAppOverrider {
    pub subject: Subject,
    /// Applied in order, after a set's own tweaks.
    pub entries: Vec<Entry>,
}

impl Record for YurtAppOverrider {
    const KIND: &'static Kind = KIND;
}

/// An object in the same namespace. Its kind and name cannot change.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Subject {
    pub api_version: String,
    /// YurtAppDaemon or YurtAppSet.
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Entry {
    /// Pool names; * for all, and -name to leave one out.
    pub pools: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Item>,
    /// Applied after the items. {{nodepool}} in a value becomes the pool's name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
}

impl Entry {
    pub fn applies_to(&self, pool: &str) -> bool {
        let listed = || self.pools.iter().map(|name| name.trim());
        listed().any(|name| name == pool || name == "*") && !listed().any(|name| name.strip_prefix('-') == Some(pool))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Item {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub container_name: String,
    pub image_claim: String,
}
