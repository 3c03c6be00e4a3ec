//! The fields that the checks of an install read of Kubernetes' own kinds.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use yurt_api::{Key, Kind, Meta, condition::Condition};

/// How a finding names an object.
pub(crate) fn title(kind: &Kind, object: &Meta) -> String {
    format!("{kind} {}", object.key)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ManagerPod {
    pub(crate) status: ManagerPodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ManagerPodStatus {
    pub(crate) phase: String,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) container_statuses: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ManagerLease {
    pub(crate) spec: LeaseSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LeaseSpec {
    pub(crate) holder_identity: String,
    pub(crate) lease_duration_seconds: i64,
    /// As the server wrote it, because a finding quotes it.
    pub(crate) renew_time: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct WebhookConfiguration {
    pub(crate) kind: String,
    pub(crate) webhooks: Vec<WebhookEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WebhookEntry {
    pub(crate) name: String,
    pub(crate) failure_policy: String,
    pub(crate) client_config: WebhookClientConfig,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WebhookClientConfig {
    pub(crate) url: Option<String>,
    pub(crate) service: Option<ServiceReference>,
    pub(crate) ca_bundle: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ServiceReference {
    namespace: String,
    name: String,
    pub(crate) path: String,
    pub(crate) port: Option<u16>,
}

impl ServiceReference {
    pub(crate) fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct CalledService {
    pub(crate) spec: ServiceSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ServiceSpec {
    #[serde(rename = "type")]
    pub(crate) service_type: String,
    pub(crate) ports: Vec<ServicePort>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ServicePort {
    pub(crate) port: u16,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct CalledEndpoints {
    pub(crate) subsets: Vec<EndpointSubset>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct EndpointSubset {
    /// Those that are ready.
    pub(crate) addresses: Vec<IgnoredAny>,
}

/// A RoleBinding or a ClusterRoleBinding.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RoleBinding {
    pub(crate) role_ref: RbacReference,
    pub(crate) subjects: Vec<RbacReference>,
}

/// A binding's role, or one of its subjects.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct RbacReference {
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) namespace: Option<String>,
}
