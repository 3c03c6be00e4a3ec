//! YurtAppDaemon: the same Deployment or StatefulSet in every selected pool, tolerating that pool's taints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    crd::{CustomKind, ServedVersion},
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

fn versions() -> Vec<ServedVersion> {
    let version =
        ServedVersion::of::<YurtAppDaemon>("v1alpha1").column("WorkloadTemplate", "string", ".status.templateType");
    let version = version.column("OverriderRef", "string", ".status.overriderRef");
    vec![rolloutpolicy::with_columns(version.column("Updated", "integer", ".status.rollout.updated"))]
}

/// A YurtAppDaemon runs the same Deployment or StatefulSet in every selected NodePool, as a DaemonSet runs a pod on
/// every node. Its pods tolerate their pool's taints. Use a YurtAppOverrider to vary it from pool to pool.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct YurtAppDaemon {
    /// What to run, and in which pools.
    pub spec: Spec,
    /// What the manager last saw of the daemon's workloads.
    pub status: Status,
}

impl Record for YurtAppDaemon {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// Selects the workloads and their pods, so it must match the labels of the template and of its pods. It is
    /// required, and cannot change.
    pub selector: LabelSelector,
    /// Chooses the pools to run in by their labels. It is required, and {} chooses all.
    pub nodepool_selector: Option<LabelSelector>,
    /// The Deployment or StatefulSet that each pool gets. Give exactly one of the two templates. Its kind cannot change
    /// later.
    pub workload_template: WorkloadTemplate,
    /// How many revisions of the spec to keep, as ControllerRevisions. The default is 10. A revision that a site still
    /// runs or may go back to is kept beyond this limit.
    pub revision_history_limit: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    #[serde(flatten)]
    pub common: CommonStatus,
    /// The kind of the workloads, which is Deployment or StatefulSet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_type: Option<String>,
    /// The names of the selected pools, sorted. At most 1,000 are listed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodepools: Vec<String>,
    /// The name of the YurtAppOverrider that applies to this daemon, if there is one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub overrider_ref: String,
    /// The state of each workload. At most 1,000 are listed, and those that are ready are left out first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workload_summary: Vec<WorkloadSummary>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadSummary {
    /// The name of the Deployment or StatefulSet.
    pub workload_name: String,
    /// How many pods the workload asks for.
    pub replicas: i32,
    /// How many of its pods are ready.
    pub ready_replicas: i32,
    /// This is True while all its pods are ready, and False otherwise.
    pub available_condition: String,
}
