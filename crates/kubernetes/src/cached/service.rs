//! Services.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smol_str::SmolStr;
use yurt_api::{Kind, Meta, Object, Record, json::null_as_default, keys, kind, poolservice::LoadBalancer};

/// The type of a Service that asks for a load balancer.
pub const LOAD_BALANCER: &str = "LoadBalancer";
/// The prefix of the labels and annotations that a Service gets from its PoolServices.
pub const AGGREGATED: &str = "aggregated.";

/// A Service's topology; empty if it has none.
pub fn topology_of(service: &Meta) -> &str {
    service.annotations.get(keys::TOPOLOGY_KEYS).unwrap_or_default()
}

/// A Service with only OpenYurt's labels and annotations.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Service {
    pub spec: Spec,
    pub status: Status,
    /// Its topology when this process first saw it.
    #[serde(skip)]
    pub first_topology: SmolStr,
    /// For a load balancer: the size of its annotations that are not [`AGGREGATED`].
    #[serde(skip)]
    pub own_annotation_bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    #[serde(rename = "type")]
    pub service_type: SmolStr,
    /// An address, `None` or empty.
    #[serde(rename = "clusterIP")]
    pub cluster_ip: SmolStr,
    /// The address of the second IP family, if it has one.
    #[serde(rename = "clusterIPs", deserialize_with = "null_as_default")]
    pub other_cluster_ips: Box<[SmolStr]>,
    #[serde(rename = "externalIPs", deserialize_with = "null_as_default")]
    pub external_ips: Box<[SmolStr]>,
    pub load_balancer_class: Option<SmolStr>,
    pub external_traffic_policy: SmolStr,
    /// Kept only in `kube-system`, where the Services that we write live.
    #[serde(deserialize_with = "null_as_default")]
    pub ports: Box<[Port]>,
}

/// It keeps every field, so that writing the list of ports back loses nothing.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    pub name: SmolStr,
    pub protocol: SmolStr,
    pub port: i32,
    /// A number or a name.
    pub target_port: Value,
    /// What the server or a user added, such as `nodePort`.
    #[serde(flatten)]
    pub others: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub load_balancer: LoadBalancer,
}

impl Service {
    pub fn is_load_balancer(&self) -> bool {
        self.spec.service_type == LOAD_BALANCER
    }
}

impl Record for Service {
    const KIND: &'static Kind = kind::SERVICE;

    fn compact(service: &mut Object<Self>, previous: Option<&Object<Self>>, _: Timestamp) {
        let Object { meta, body } = service;
        if body.is_load_balancer() {
            let own = meta.annotations.iter().filter(|(key, _)| !key.starts_with(AGGREGATED));
            body.own_annotation_bytes = own.map(|(key, value)| key.len() + value.len()).sum();
        }
        let is_read =
            |key: &str| key.contains("openyurt.io/") || key.starts_with(AGGREGATED) || key == keys::TUNNEL_ADDRESS;
        meta.labels.retain(is_read);
        meta.annotations.retain(is_read);
        meta.owners = Box::default();
        let spec = &mut body.spec;
        spec.other_cluster_ips = spec.other_cluster_ips.iter().filter(|ip| **ip != spec.cluster_ip).cloned().collect();
        if meta.namespace() != "kube-system" {
            body.spec.ports = Box::default();
        }
        body.first_topology = previous.map_or_else(|| topology_of(meta).into(), |seen| seen.first_topology.clone());
    }
}
