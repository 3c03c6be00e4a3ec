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
    crd::{CustomKind, ServedVersion},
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

pub const DEFAULT_HISTORY_LIMIT: i32 = 10;

fn versions() -> Vec<ServedVersion> {
    vec![
        ServedVersion::of::<v1alpha1::YurtAppSet>("v1alpha1")
            .column("Ready", "integer", ".status.readyReplicas")
            .column("WorkloadTemplate", "string", ".status.templateType")
            .deprecated(),
        rolloutpolicy::with_columns(
            ServedVersion::of::<YurtAppSet>("v1beta1")
                .column("Total", "integer", ".status.totalWorkloads")
                .column("Ready", "integer", ".status.readyWorkloads")
                .column("Updated", "integer", ".status.updatedWorkloads"),
        ),
    ]
}

/// A YurtAppSet runs an application at many sites. It creates one Deployment or StatefulSet in each chosen NodePool
/// from a single template, and can vary the replicas, the images or any other field from pool to pool.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct YurtAppSet {
    /// What to run, and in which pools.
    pub spec: Spec,
    /// What the manager last saw of the set's workloads.
    pub status: Status,
}

impl Record for YurtAppSet {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The template of the workloads, and the differences between pools. Each change here makes a new revision.
    pub workload: WorkloadSpec,
    /// The names of NodePools that get a workload. A name that no pool has is skipped until that pool exists.
    pub pools: Vec<String>,
    /// Chooses pools by their labels, in addition to those in pools. Leaving it out chooses none, and {} chooses all.
    pub nodepool_selector: Option<LabelSelector>,
    /// How many revisions of the spec to keep, as ControllerRevisions. The default is 10. A revision that a site still
    /// runs or may go back to is kept beyond this limit.
    pub revision_history_limit: Option<i32>,
}

/// What to run. Each change makes a revision.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadSpec {
    /// The Deployment or StatefulSet that each pool gets. Give exactly one of the two templates. Its kind cannot change
    /// later.
    pub workload_template: WorkloadTemplate,
    /// Changes to the template for some of the pools. They apply in order, so a later tweak wins.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workload_tweaks: Vec<WorkloadTweak>,
}

/// Exactly one of the two templates.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadTemplate {
    /// The template of a Deployment for each pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deployment_template: Option<ObjectTemplate>,
    /// The template of a StatefulSet for each pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stateful_set_template: Option<ObjectTemplate>,
}

impl WorkloadTemplate {
    /// The kind, the field's name and the template; `None` unless there is exactly one.
    pub fn chosen(&self) -> Option<(&'static Kind, &'static str, &ObjectTemplate)> {
        match (&self.deployment_template, &self.stateful_set_template) {
            (Some(template), None) => Some((kind::DEPLOYMENT, "deploymentTemplate", template)),
            (None, Some(template)) => Some((kind::STATEFUL_SET, "statefulSetTemplate", template)),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ObjectTemplate {
    /// The labels and annotations of each workload. The manager chooses the name.
    #[serde(skip_serializing_if = "Value::is_null")]
    #[schemars(schema_with = "crate::crd::any_json")]
    pub metadata: Value,
    /// The spec of the Deployment or StatefulSet, as Kubernetes defines it. The manager adds the pool to its selector,
    /// its pods' labels and its nodeSelector. Leave replicas out to let an autoscaler set the count.
    #[serde(skip_serializing_if = "Value::is_null")]
    #[schemars(schema_with = "crate::crd::any_json")]
    pub spec: Value,
}

/// One set of changes, and the pools that get it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadTweak {
    /// The names of the pools that get these changes. Naming a pool here does not make the set run in it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<String>,
    /// Chooses further pools for these changes by their labels. Leaving it out chooses none, and {} chooses all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodepool_selector: Option<LabelSelector>,
    /// What to change in those pools' workloads.
    pub tweaks: Tweaks,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Tweaks {
    /// The number of pods in each of these pools. The default is the template's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// Other images for the template's containers and init containers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub container_images: Vec<ContainerImage>,
    /// JSON Patch operations on each pool's Deployment or StatefulSet. They apply after the replicas and images of
    /// every tweak. The text {{nodepool-name}} in a value becomes the pool's name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<WorkloadPatch>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContainerImage {
    /// The name of a container or init container in the template.
    pub name: String,
    /// The image that the container runs in these pools.
    pub target_image: String,
}

/// One JSON Patch operation on a pool's Deployment or StatefulSet.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct WorkloadPatch {
    /// What to do at the path: add, remove or replace. The field must exist for remove and replace, and its parent must
    /// exist for add.
    pub operation: PatchOperation,
    /// The field to change, as a JSON pointer of at most 32 steps, such as /spec/template/spec/containers/0/args. End
    /// it with /- to add to the end of a list.
    pub path: String,
    /// The new value for add and replace. It may be any JSON.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[schemars(schema_with = "crate::crd::any_json")]
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PatchOperation {
    Add,
    Remove,
    Replace,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    #[serde(flatten)]
    pub common: CommonStatus,
    /// How many workloads the set has in its chosen pools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_workloads: Option<i32>,
    /// How many of those workloads have all their pods ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_workloads: Option<i32>,
    /// How many of those workloads have all their pods on the current revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_workloads: Option<i32>,
}

// What every version of a set, and a YurtAppDaemon, reports.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CommonStatus {
    /// The metadata.generation that this status describes. It is -1 until the manager has seen the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The name of the ControllerRevision that holds the current spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_revision: Option<String>,
    /// How many names were already taken when a revision was made. It is normally 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collision_count: Option<i32>,
    /// Whether the application is ready, and why not if it is not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    #[serde(flatten)]
    pub rollout: RolloutFields,
}
