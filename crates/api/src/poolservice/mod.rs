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

/// A PoolService asks the load-balancer provider of one pool to serve one Service. The manager creates one for each
/// pool that a Service selects with the annotation service.openyurt.io/nodepool-labelselector, and gathers what the
/// providers report on that Service.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PoolService {
    /// Which provider should serve the pool. The manager writes this.
    pub spec: Spec,
    /// What the pool's provider reports. The manager reads it and never writes it.
    pub status: Status,
}

impl Record for PoolService {
    const KIND: &'static Kind = KIND;

    fn compact(object: &mut Object<Self>, _: Option<&Object<Self>>, _: Timestamp) {
        object.body.status.conditions = Vec::new();
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// A copy of the Service's loadBalancerClass, which names the provider.
    pub load_balancer_class: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The pool's load balancer.
    pub load_balancer: LoadBalancer,
    /// Labels for the Service, which gets each key with the prefix "aggregated.". A label is left out if two pools
    /// report different values for it.
    pub aggregate_to_labels: BTreeMap<String, String>,
    /// Annotations for the Service, which gets each key with the prefix "aggregated.". The distinct values of all pools
    /// are joined by commas.
    pub aggregate_to_annotations: BTreeMap<String, String>,
    /// The provider's own conditions, which the manager does not read.
    pub conditions: Vec<ProviderCondition>,
}

/// Where a load balancer listens.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LoadBalancer {
    /// The addresses at which the load balancer listens. They are copied to the Service's status, together with those
    /// of the other pools.
    pub ingress: Vec<LoadBalancerIngress>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadBalancerIngress {
    /// The IP address of the load balancer, if it has one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub ip: String,
    /// The DNS name of the load balancer in lower case, if it has one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub hostname: String,
    /// How traffic for the ip arrives. With VIP, which is the default, it reaches the node still addressed to that IP.
    /// With Proxy, the load balancer addresses it to the node or the pod. It can be given only with an ip.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub ip_mode: String,
    /// The state of each of the Service's ports at this address.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<PortStatus>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct PortStatus {
    /// The number of the port.
    // Wider than the schema's format, which not every server enforces.
    #[schemars(with = "i32")]
    pub port: i64,
    /// The protocol of the port, which is TCP, UDP or SCTP.
    pub protocol: String,
    /// What is wrong with this port, if anything is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderCondition {
    /// The name of the condition, which the provider chooses.
    #[serde(rename = "type")]
    pub name: String,
    /// Whether the condition holds. It is True, False or Unknown.
    pub status: String,
    /// The cause of the present status, as one word in CamelCase.
    pub reason: String,
    /// The cause of the present status, for people to read.
    pub message: String,
    /// When the status last changed.
    #[schemars(schema_with = "crate::crd::date_time")]
    pub last_transition_time: String,
    /// The generation of the PoolService that the condition describes.
    pub observed_generation: i64,
}
