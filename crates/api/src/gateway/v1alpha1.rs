//! The first version, which knew only tunnels.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use super::{GatewayMember, Traffic};
use crate::{
    condition::Condition,
    conversion::{Conversion, MarkedField, put_annotation, take_annotation},
    json, keys,
    selector::LabelSelector,
};

pub(super) const CONVERSION: Conversion = Conversion {
    version: "v1alpha1",
    to_hub,
    from_hub,
    hub_only: &[
        MarkedField::field(&["spec", "proxyConfig"]),
        MarkedField::field(&["spec", "tunnelConfig"]).implied_by(&["spec", "endpoints"]),
    ],
    old_only: &[],
};

/// The fields of an endpoint that this version lacks. They travel in the annotation [`keys::ENDPOINT_FIELDS`].
const NEWER: [&str; 2] = ["type", "port"];

type Fields = Map<String, Value>;

/// A Gateway connects one site to the others through Raven, for sites that share no network. Its members are the nodes
/// whose label raven.openyurt.io/gateway has its name. It lists the members that may carry the traffic, and the manager
/// elects which of them do. This older version shows no endpoint's type or port, and keeps them across an edit.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes the schema")]
pub(super) struct Gateway {
    /// Which members may carry the traffic, and how other sites reach them.
    spec: Option<Spec>,
    /// Which members carry the traffic now, and what is routed to each member. The manager writes this, and raven-agent
    /// reads it.
    status: Option<Status>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes the schema")]
struct Spec {
    /// For information only, because the label raven.openyurt.io/gateway alone decides which nodes are members.
    /// Admission adds that label to this selector.
    node_selector: Option<LabelSelector>,
    /// How other sites reach this one. With PublicIP they dial the publicIP of an active endpoint, and with
    /// LoadBalancer each active endpoint gets a Service of that type. By default other sites cannot dial this one, and
    /// it dials out to them.
    expose_type: Option<String>,
    /// The nodes that may carry the traffic, in order of preference. An endpoint that is added through this version is
    /// a tunnel on port 4500.
    endpoints: Option<Vec<Endpoint>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes the schema")]
struct Status {
    /// The first of the endpoints that carry the traffic now. Version v1beta1 shows all of them.
    active_endpoint: Option<Endpoint>,
    /// Every member of the Gateway, whether or not it is Ready, sorted by name.
    nodes: Option<Vec<GatewayMember>>,
    /// The generation of the spec that this status describes.
    observed_generation: Option<i64>,
    /// The conditions Ready, Reconciling and Stalled, and EndpointsIdle while a setting keeps listed endpoints from
    /// carrying traffic.
    conditions: Option<Vec<Condition>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes the schema")]
struct Endpoint {
    /// The name of the node, which must be a Ready member of the Gateway to be elected.
    node_name: String,
    /// Whether the node is behind NAT, which by default it is not. All endpoints of a Gateway must agree, and a Gateway
    /// behind NAT cannot have an exposeType.
    #[schemars(rename = "underNAT")]
    under_nat: Option<bool>,
    /// The IP address that other sites dial. If it is empty, a LoadBalancer Gateway's status shows the IP of the
    /// endpoint's load balancer. Otherwise raven-agent finds a tunnel's address by itself, and you must set that of an
    /// exposed proxy.
    #[schemars(rename = "publicIP")]
    public_ip: Option<String>,
    /// The port at which the node is reached through its NAT. raven-agent finds this out and writes it.
    public_port: Option<i64>,
    /// The kind of NAT that the node is behind. raven-agent finds this out and writes it.
    nat_type: Option<String>,
    /// Settings for raven-agent, such as the WireGuard public key that it writes here.
    config: Option<BTreeMap<String, String>>,
}

/// What every endpoint of this version is.
fn plain_tunnel() -> Fields {
    let tunnel = Traffic::Tunnel;
    Fields::from_iter([("type".into(), tunnel.name().into()), ("port".into(), tunnel.default_port().into())])
}

fn to_hub(gateway: &mut Value) {
    let carried = take_annotation(gateway, keys::ENDPOINT_FIELDS);
    let mut carried: Vec<(String, Fields)> =
        carried.and_then(|text| serde_json::from_str(json::text(&text)).ok()).unwrap_or_default();

    let spec = json::object_at(gateway, &["spec"]);
    for config in ["proxyConfig", "tunnelConfig"] {
        spec.insert(config.into(), json!({"Replicas": 1}));
    }
    for endpoint in spec.get_mut("endpoints").and_then(Value::as_array_mut).into_iter().flatten() {
        let own = carried.iter().position(|(node, _)| endpoint["nodeName"] == *node).map(|at| carried.remove(at).1);
        json::object_at(endpoint, &[]).extend(own.filter(are_storable).unwrap_or_else(plain_tunnel));
    }

    if let Some(mut active) = json::take(gateway, &["status", "activeEndpoint"]) {
        json::object_at(&mut active, &[]).extend(plain_tunnel());
        json::object_at(gateway, &["status"]).insert("activeEndpoints".into(), json!([active]));
    }
}

/// Users can edit the annotation, and the server does not validate what a conversion returns.
fn are_storable(fields: &Fields) -> bool {
    fields.contains_key("type")
        && fields.iter().all(|(field, value)| match field.as_str() {
            "type" => value.is_string(),
            "port" => value.is_i64(),
            _ => false,
        })
}

fn from_hub(gateway: &mut Value) {
    let spec = json::object_at(gateway, &["spec"]);
    spec.retain(|field, _| field != "proxyConfig" && field != "tunnelConfig");
    let endpoints = spec.get_mut("endpoints").and_then(Value::as_array_mut).into_iter().flatten();
    let carried: Vec<(Value, Fields)> =
        endpoints.map(|endpoint| (endpoint["nodeName"].clone(), take_newer_fields(endpoint))).collect();
    if carried.iter().any(|(_, fields)| *fields != plain_tunnel()) {
        put_annotation(gateway, keys::ENDPOINT_FIELDS, json!(carried).to_string());
    }

    let active = json::take(gateway, &["status", "activeEndpoints"]);
    if let Some(mut first) = active.and_then(|active| active.get(0).cloned()) {
        take_newer_fields(&mut first);
        json::object_at(gateway, &["status"]).insert("activeEndpoint".into(), first);
    }
}

fn take_newer_fields(endpoint: &mut Value) -> Fields {
    NEWER.into_iter().filter_map(|field| Some((field.to_owned(), json::take(endpoint, &[field])?))).collect()
}
