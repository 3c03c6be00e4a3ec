//! Gateway: the nodes that share one layer-3 network, and those of them that carry its traffic to other sites.

#[cfg(test)]
mod tests;
mod v1alpha1;

use std::{collections::BTreeMap, ops::Not};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Kind, Record,
    condition::Condition,
    crd::{CustomKind, ServedVersion},
    json::null_as_default,
    selector::LabelSelector,
};

pub const KIND: &Kind = &Kind::cluster("raven.openyurt.io", "v1beta1", "Gateway", "gateways");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["gw"],
    reporter: Some("gateway-pickup-controller"),
    versions,
    conversions: &[v1alpha1::CONVERSION],
};

/// On a node, and on a public Service: the gateway that it belongs to.
pub const GATEWAY_LABEL: &str = "raven.openyurt.io/gateway";

/// The condition that is present while a setting keeps listed endpoints from carrying traffic.
pub const IDLE: &str = "EndpointsIdle";

const EXPOSE_BY_PUBLIC_IP: &str = "PublicIP";
pub const EXPOSE_BY_LOAD_BALANCER: &str = "LoadBalancer";

fn versions() -> Vec<ServedVersion> {
    let active = |traffic: Traffic| format!(r#".status.activeEndpoints[?(@.type=="{}")].nodeName"#, traffic.name());
    vec![
        ServedVersion::of::<v1alpha1::Gateway>("v1alpha1").column(
            "ActiveEndpoint",
            "string",
            ".status.activeEndpoint.nodeName",
        ),
        ServedVersion::of::<Gateway>("v1beta1")
            .column("Expose", "string", ".spec.exposeType")
            .column("Tunnel", "string", &active(Traffic::Tunnel))
            .column("Proxy", "string", &active(Traffic::Proxy)),
    ]
}

/// What an endpoint carries: its `type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Traffic {
    /// Requests to nodes, such as those of `kubectl logs`.
    Proxy,
    /// Packets between pods.
    Tunnel,
}

impl Traffic {
    pub const ALL: [Self; 2] = [Self::Proxy, Self::Tunnel];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|traffic| traffic.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Proxy => "proxy",
            Self::Tunnel => "tunnel",
        }
    }

    /// The field of the spec that holds its `Replicas`.
    pub fn config_field(self) -> &'static str {
        match self {
            Self::Proxy => "proxyConfig",
            Self::Tunnel => "tunnelConfig",
        }
    }

    pub fn default_port(self) -> u16 {
        match self {
            Self::Proxy => 10262,
            Self::Tunnel => 4500,
        }
    }
}

/// The nodes whose label raven.openyurt.io/gateway names this gateway.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gateway {
    pub spec: Spec,
    pub status: Status,
}

impl Record for Gateway {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// For information only: the label raven.openyurt.io/gateway alone decides membership.
    pub node_selector: LabelSelector,
    /// How other sites reach this one: PublicIP, LoadBalancer, or empty if they cannot.
    pub expose_type: String,
    pub proxy_config: ProxyConfig,
    pub tunnel_config: TunnelConfig,
    /// The candidates, in order of preference.
    pub endpoints: Vec<Endpoint>,
}

impl Spec {
    pub fn is_exposed(&self) -> bool {
        [EXPOSE_BY_PUBLIC_IP, EXPOSE_BY_LOAD_BALANCER].contains(&self.expose_type.as_str())
    }

    pub fn replicas(&self, traffic: Traffic) -> i64 {
        match traffic {
            Traffic::Proxy => self.proxy_config.replicas,
            Traffic::Tunnel => self.tunnel_config.replicas,
        }
    }

    /// How many endpoints may carry `traffic` at once.
    pub fn max_active(&self, traffic: Traffic) -> usize {
        usize::try_from(self.replicas(traffic)).unwrap_or(usize::MAX)
    }

    pub fn candidates(&self, traffic: Traffic) -> impl Iterator<Item = &Endpoint> {
        self.endpoints.iter().filter(move |endpoint| endpoint.traffic() == Some(traffic))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct ProxyConfig {
    /// How many proxy endpoints are active: 1 by default, 0 for none.
    #[serde(default, rename = "Replicas")]
    pub replicas: i64,
    /// The nodes' plain HTTP ports that the proxy serves, separated by commas.
    #[serde(default, rename = "proxyHTTPPort")]
    pub http_ports: String,
    /// The nodes' HTTPS ports that the proxy serves, separated by commas.
    #[serde(default, rename = "proxyHTTPSPort")]
    pub https_ports: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct TunnelConfig {
    /// How many tunnel endpoints are active: 1, which is the default, or 0.
    #[serde(default, rename = "Replicas")]
    pub replicas: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Endpoint {
    pub node_name: String,
    /// proxy or tunnel.
    #[serde(rename = "type")]
    pub traffic_name: String,
    /// The port that other sites dial; by default 10262 for a proxy and 4500 for a tunnel.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub port: i64,
    /// The node is behind NAT. All endpoints of a gateway must agree.
    #[serde(default, rename = "underNAT", skip_serializing_if = "Not::not")]
    pub under_nat: bool,
    /// Written by raven-agent.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub nat_type: String,
    /// The address that other sites dial. If it is empty, the status has the load balancer's, or raven-agent finds a tunnel's.
    #[serde(default, rename = "publicIP", skip_serializing_if = "String::is_empty")]
    pub public_ip: String,
    /// Written by raven-agent.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub public_port: i64,
    /// Settings for raven-agent, such as its WireGuard public key.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub config: BTreeMap<String, String>,
    // The status holds whole copies, also under a newer schema.
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown: BTreeMap<String, Value>,
}

impl Endpoint {
    pub fn traffic(&self) -> Option<Traffic> {
        Traffic::named(&self.traffic_name)
    }

    /// Whether both name the same traffic on the same node.
    pub fn is(&self, other: &Self) -> bool {
        self.node_name == other.node_name && self.traffic_name == other.traffic_name
    }
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(number: &i64) -> bool {
    *number == 0
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The elected endpoints, sorted by node.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub active_endpoints: Vec<Endpoint>,
    /// Every member, Ready or not, sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<GatewayMember>,
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

impl Status {
    pub fn active(&self, traffic: Traffic) -> impl Iterator<Item = &Endpoint> {
        self.active_endpoints.iter().filter(move |endpoint| endpoint.traffic() == Some(traffic))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GatewayMember {
    pub node_name: String,
    /// The node's InternalIP.
    #[serde(rename = "privateIP")]
    pub private_ip: String,
    /// The networks that are routed to the node.
    #[serde(default, deserialize_with = "null_as_default")]
    pub subnets: Vec<String>,
}
