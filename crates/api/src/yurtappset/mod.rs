//! YurtAppSet: one Deployment or StatefulSet in each chosen pool.

#[cfg(test)]
mod tests;
pub mod v1alpha1;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Kind, Record,
    condition::Condition,
    crd::{CustomKind, Version},
    kind,
    rolloutpolicy::{self, RolloutFields},
    selector::LabelSelector,
};

pub const KIND: &Kind = &Kind::namespaced("apps.openyurt.io", "v1beta1", "YurtAppSet", "yurtappsets");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["yas"],
    reporter: Some("yurt-app-set-controller"),
    versions,
    conversions: &[v1alpha1::CONVERSION],
};

/// On a workload and a revision: the set that it belongs to.
pub const SET_LABEL: &str = "apps.openyurt.io/ref-yurtappset";
/// On a workload and its pods: their pool.
pub const POOL_LABEL: &str = "apps.openyurt.io/pool-name";
/// On a workload: its revision. On its pods: the revision that last changed them.
pub const REVISION_LABEL: &str = "apps.openyurt.io/controller-revision-hash";
/// An annotation on a workload: its pool.
pub const POOL_ANNOTATION: &str = "apps.openyurt.io/ref-nodepool";

pub const DEFAULT_HISTORY_LIMIT: i32 = 10;

fn versions() -> Vec<Version> {
    vec![
        Version::of::<v1alpha1::YurtAppSet>("v1alpha1")
            .column("Ready", "integer", ".status.readyReplicas")
            .column("WorkloadTemplate", "string", ".status.templateType")
            .deprecated(),
        rolloutpolicy::with_columns(
            Version::of::<YurtAppSet>("v1beta1")
                .column("Total", "integer", ".status.totalWorkloads")
                .column("Ready", "integer", ".status.readyWorkloads")
                .column("Updated", "integer", ".status.updatedWorkloads"),
        ),
    ]
}

/// Runs one Deployment or StatefulSet in each chosen pool.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct YurtAppSet {
    pub spec: Spec,
    pub status: Status,
}

impl Record for YurtAppSet {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub workload: Workload,
    /// Pools by name. A name that no pool has is skipped.
    pub pools: Vec<String>,
    /// Further pools, by their labels. Absent selects none; {} selects all.
    pub nodepool_selector: Option<LabelSelector>,
    /// How many revisions to keep; 10 by default.
    pub revision_history_limit: Option<i32>,
}

/// What to run. Each change makes a revision.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Workload {
    pub workload_template: WorkloadTemplate,
    /// Differences between pools, applied in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workload_tweaks: Vec<WorkloadTweak>,
}

/// Exactly one of the two templates.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadTemplate {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deployment_template: Option<Template>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stateful_set_template: Option<Template>,
}

impl WorkloadTemplate {
    /// The kind, the field's name and the template; `None` unless there is exactly one.
    pub fn chosen(&self) -> Option<(&'static Kind, &'static str, &Template)> {
        match (&self.deployment_template, &self.stateful_set_template) {
            (Some(template), None) => Some((kind::DEPLOYMENT, "deploymentTemplate", template)),
            (None, Some(template)) => Some((kind::STATEFUL_SET, "statefulSetTemplate", template)),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Template {
    /// Labels and annotations for each workload.
    #[serde(skip_serializing_if = "Value::is_null")]
    #[schemars(schema_with = "crate::crd::any_json")]
    pub metadata: Value,
    /// The spec of the Deployment or StatefulSet.
    #[serde(skip_serializing_if = "Value::is_null")]
    #[schemars(schema_with = "crate::crd::any_json")]
    pub spec: Value,
}

/// Changes for the pools that are named or selected.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadTweak {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodepool_selector: Option<LabelSelector>,
    pub tweaks: Tweaks,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Tweaks {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// Images for containers and init containers, by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub container_images: Vec<ContainerImage>,
    /// Applied after the replicas and images of every tweak. {{nodepool-name}} in a value becomes the pool's name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContainerImage {
    pub name: String,
    pub target_image: String,
}

/// One JSON Patch operation on the whole workload.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Patch {
    pub operation: Operation,
    /// A JSON pointer, such as /spec/template/spec/containers/0/args.
    pub path: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[schemars(schema_with = "crate::crd::any_json")]
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Add,
    Remove,
    Replace,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    #[serde(flatten)]
    pub common: CommonStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_workloads: Option<i32>,
    /// The workloads whose pods are all ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_workloads: Option<i32>,
    /// The workloads whose pods all follow the current revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_workloads: Option<i32>,
}

// What every version of a set, and a YurtAppDaemon, reports.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CommonStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The ControllerRevision that holds the present spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_revision: Option<String>,
    /// How many names were already taken when a revision was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collision_count: Option<i32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    #[serde(flatten)]
    pub rollout: RolloutFields,
}
