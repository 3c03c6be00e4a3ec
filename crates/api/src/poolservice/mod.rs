//! PoolService: one pool's share of a load-balanced Service.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Object, Record,
    crd::{CustomKind, ServedVersion},
};

pub const KIND: &Kind = &Kind::namespaced("network.openyurt.io", "v1alpha1", "PoolService", "poolservices");

pub const DEFINITION: CustomKind =
    CustomKind { kind: KIND, short_names: &["ps"], reporter: None, versions, conversions: &[] };

fn versions() -> Vec<ServedVersion> {
    let version = ServedVersion::of::<PoolService>("v1alpha1").column("Class", "string", ".spec.loadBalancerClass");
    vec![version.column("Address", "string", ".status.loadBalancer.ingress[0].ip")]
}

/// Asks a pool's load-balancer provider to serve a Service. The provider writes the status.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PoolService {
    pub spec: Spec,
    pub status: Status,
}

impl Record for PoolService {
    const KIND: &'static Kind = KIND;

    fn compact(object: &mut Object<Self>, _: Option<&Object<Self>>, _: Timestamp) {
        object.body.status.conditions = Vec::new();
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The Service's class, which names the provider.
    pub load_balancer_class: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub load_balancer: LoadBalancer,
    /// Labels for the Service, which gets each key with the prefix "aggregated.".
    pub aggregate_to_labels: BTreeMap<String, String>,
    /// Annotations for the Service, which gets each key with the prefix "aggregated.".
    pub aggregate_to_annotations: BTreeMap<String, String>,
    pub conditions: Vec<ProviderCondition>,
}

/// Where a load balancer listens.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LoadBalancer {
    pub ingress: Vec<LoadBalancerIngress>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadBalancerIngress {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub ip: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub hostname: String,
    /// VIP (the default) or Proxy.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub ip_mode: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<PortStatus>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct PortStatus {
    // Wider than the schema's format, which not every server enforces.
    #[schemars(with = "i32")]
    pub port: i64,
    pub protocol: String,
    /// What is wrong with this port, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderCondition {
    #[serde(rename = "type")]
    pub name: String,
    /// True, False or Unknown.
    pub status: String,
    pub reason: String,
    pub message: String,
    #[schemars(schema_with = "crate::crd::date_time")]
    pub last_transition_time: String,
    pub observed_generation: i64,
}
