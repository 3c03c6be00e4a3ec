//! YurtAppDaemon: the same Deployment or StatefulSet in every selected pool, tolerating that pool's taints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    crd::{CustomKind, Version},
    rolloutpolicy,
    selector::LabelSelector,
    yurtappset::{CommonStatus, WorkloadTemplate},
};

pub const KIND: &Kind = &Kind::namespaced("apps.openyurt.io", "v1alpha1", "YurtAppDaemon", "yurtappdaemons");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["yad"],
    reporter: Some("yurt-app-daemon-controller"),
    versions,
    conversions: &[],
};

/// An annotation: `true` activates a daemon that was dormant at the takeover. Admission sets it on each new spec.
pub const MANAGED: &str = "fleet.yurtmanager.io/managed";

fn versions() -> Vec<Version> {
    let version = Version::of::<YurtAppDaemon>("v1alpha1").column("WorkloadTemplate", "string", ".status.templateType");
    let version = version.column("OverriderRef", "string", ".status.overriderRef");
    vec![rolloutpolicy::with_columns(version.column("Updated", "integer", ".status.rollout.updated"))]
}

/// Runs the same Deployment or StatefulSet in every selected pool.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct YurtAppDaemon {
    pub spec: Spec,
    pub status: Status,
}

impl Record for YurtAppDaemon {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// Selects the workloads and their pods. It cannot change.
    pub selector: LabelSelector,
    /// The pools to run in; {} selects all.
    pub nodepool_selector: Option<LabelSelector>,
    pub workload_template: WorkloadTemplate,
    /// How many revisions to keep; 10 by default.
    pub revision_history_limit: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    #[serde(flatten)]
    pub common: CommonStatus,
    /// Deployment or StatefulSet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_type: Option<String>,
    /// The selected pools, sorted; at most 1,000.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodepools: Vec<String>,
    /// The YurtAppOverrider that applies.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub overrider_ref: String,
    /// At most 1,000 workloads. Those that are ready are left out first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workload_summary: Vec<WorkloadSummary>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadSummary {
    pub workload_name: String,
    pub replicas: i32,
    pub ready_replicas: i32,
    /// True once all its pods are ready.
    pub available_condition: String,
}
