//! What OCM's ManifestWork and Karmada's Work have in common.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};
use yurt_api::Kind;

use super::conditions::HubConditions;

/// OCM's hub refuses more. Karmada has no limit of its own short of etcd's.
pub(super) const MAX_MANIFEST_BYTES: usize = 512_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WorkObject<'a> {
    api_version: String,
    kind: &'static str,
    metadata: ObjectMeta,
    spec: WorkSpec<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WorkSpec<'a> {
    pub(super) workload: WorkManifests<'a>,
    /// Only OCM has these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) manifest_configs: Option<Vec<ManifestConfig<'a>>>,
}

#[derive(Serialize)]
pub(super) struct WorkManifests<'a> {
    pub(super) manifests: &'a [Value],
}

/// Asks OCM's agent to report on one of the manifests.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ManifestConfig<'a> {
    pub(super) resource_identifier: ResourceIdentifier<'a>,
    pub(super) feedback_rules: [FeedbackRule; 1],
}

#[derive(Serialize)]
pub(super) struct ResourceIdentifier<'a> {
    pub(super) group: &'static str,
    pub(super) resource: &'static str,
    pub(super) name: &'a str,
    pub(super) namespace: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub(super) enum FeedbackRule {
    /// The replica counts of the kinds that the agent knows.
    WellKnownStatus,
}

impl<'a> WorkSpec<'a> {
    pub(super) fn of(manifests: &'a [Value]) -> Self {
        Self { workload: WorkManifests { manifests }, manifest_configs: None }
    }
}

pub(super) fn object(kind: &'static Kind, metadata: ObjectMeta, spec: WorkSpec<'_>) -> Value {
    json!(WorkObject { api_version: kind.api_version(), kind: kind.name, metadata, spec })
}

/// The message of the condition `name`, if it has the status that means failure. It may quote the manifests of `work`,
/// so their secrets are struck out.
pub(super) fn complaint(work: &Value, conditions: &HubConditions, name: &str, bad: &str) -> Option<String> {
    let found = conditions.get(name).filter(|found| found.status == bad)?;
    Some(format!("{name} is {bad}: {}", yurt_redact::refusal(&found.message, Some(work))))
}
