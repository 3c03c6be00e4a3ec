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

/// A Gateway connects one site to the others through Raven, for sites that share no network. Its members are the nodes
/// whose label raven.openyurt.io/gateway has its name. It lists the members that may carry the traffic, and the manager
/// elects which of them do.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gateway {
    /// Which members may carry the traffic, and how other sites reach them.
    pub spec: Spec,
    /// Which members carry the traffic now, and what is routed to each member. The manager writes this, and raven-agent
    /// reads it.
    pub status: Status,
}

impl Record for Gateway {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// For information only, because the label raven.openyurt.io/gateway alone decides which nodes are members.
    /// Admission adds that label to this selector.
    pub node_selector: LabelSelector,
    /// How other sites reach this one. With PublicIP they dial the publicIP of an active endpoint, and with
    /// LoadBalancer each active endpoint gets a Service of that type. By default other sites cannot dial this one, and
    /// it dials out to them.
    pub expose_type: String,
    /// Settings of the proxy, which carries requests from the cloud to nodes, such as those of kubectl logs.
    pub proxy_config: ProxyConfig,
    /// Settings of the tunnel, which carries packets between the pods of different sites.
    pub tunnel_config: TunnelConfig,
    /// The nodes that may carry the traffic, in order of preference. List a node twice if it should be both a proxy and
    /// a tunnel.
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
    /// How many proxy endpoints are active at once. The default is 1, and 0 elects none. Note the capital R.
    #[serde(default, rename = "Replicas")]
    pub replicas: i64,
    /// The plain HTTP ports of nodes that the cloud can reach through the proxy, separated by commas. By default there
    /// are none.
    #[serde(default, rename = "proxyHTTPPort")]
    pub http_ports: String,
    /// The HTTPS ports of nodes that the cloud can reach through the proxy, separated by commas. The kubelet's is
    /// 10250. By default there are none.
    #[serde(default, rename = "proxyHTTPSPort")]
    pub https_ports: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct TunnelConfig {
    /// How many tunnel endpoints are active at once. It is 1, which is the default, or 0 to elect none. Note the
    /// capital R.
    #[serde(default, rename = "Replicas")]
    pub replicas: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Endpoint {
    /// The name of the node, which must be a Ready member of the Gateway to be elected.
    pub node_name: String,
    /// What the endpoint carries. A proxy carries requests to nodes, and a tunnel carries packets between pods. Write
    /// proxy or tunnel, in lower case.
    #[serde(rename = "type")]
    pub traffic_name: String,
    /// The port that other sites dial, from 1 to 65535. The default is 10262 for a proxy and 4500 for a tunnel.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub port: i64,
    /// Whether the node is behind NAT, which by default it is not. All endpoints of a Gateway must agree, and a Gateway
    /// behind NAT cannot have an exposeType.
    #[serde(default, rename = "underNAT", skip_serializing_if = "Not::not")]
    pub under_nat: bool,
    /// The kind of NAT that the node is behind. raven-agent finds this out and writes it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub nat_type: String,
    /// The IP address that other sites dial. If it is empty, a LoadBalancer Gateway's status shows the IP of the
    /// endpoint's load balancer. Otherwise raven-agent finds a tunnel's address by itself, and you must set that of an
    /// exposed proxy.
    #[serde(default, rename = "publicIP", skip_serializing_if = "String::is_empty")]
    pub public_ip: String,
    /// The port at which the node is reached through its NAT. raven-agent finds this out and writes it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub public_port: i64,
    /// Settings for raven-agent, such as the WireGuard public key that it writes here.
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
    /// The endpoints that carry the traffic now, sorted by node. Each is a copy of its entry in spec.endpoints.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub active_endpoints: Vec<Endpoint>,
    /// Every member of the Gateway, whether or not it is Ready, sorted by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<GatewayMember>,
    /// The generation of the spec that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The conditions Ready, Reconciling and Stalled, and EndpointsIdle while a setting keeps listed endpoints from
    /// carrying traffic.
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
    /// The name of the node.
    pub node_name: String,
    /// The node's InternalIP, or empty if it has none.
    #[serde(rename = "privateIP")]
    pub private_ip: String,
    /// The networks that other sites route to the node. These are its pod CIDR or its Calico address blocks, and for
    /// the active tunnel endpoint also those in the Gateway's annotation raven.openyurt.io/extra-allowed-source-cidrs.
    #[serde(default, deserialize_with = "null_as_default")]
    pub subnets: Vec<String>,
}
