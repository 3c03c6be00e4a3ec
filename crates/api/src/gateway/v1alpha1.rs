//! The first version, which knew only tunnels.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use super::{GatewayMember, Traffic};
use crate::{
    condition::Condition,
    conversion::{Conversion, MarkedField, put_annotation, take_annotation},
    json,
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

/// The newer fields of each endpoint. They travel per endpoint, so that editing the list costs no endpoint its type.
const NEWER_FIELDS: &str = "fleet.yurtmanager.io/endpoint-fields";
const NEWER: [&str; 2] = ["type", "port"];

type Fields = Map<String, Value>;

/// The nodes whose label raven.openyurt.io/gateway names this gateway.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes the schema")]
pub(super) struct Gateway {
    spec: Option<Spec>,
    status: Option<Status>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes the schema")]
struct Spec {
    node_selector: Option<LabelSelector>,
    expose_type: Option<String>,
    endpoints: Option<Vec<Endpoint>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes the schema")]
struct Status {
    active_endpoint: Option<Endpoint>,
    nodes: Option<Vec<GatewayMember>>,
    observed_generation: Option<i64>,
    conditions: Option<Vec<Condition>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes the schema")]
struct Endpoint {
    node_name: String,
    #[schemars(rename = "underNAT")]
    under_nat: Option<bool>,
    #[schemars(rename = "publicIP")]
    public_ip: Option<String>,
    public_port: Option<i64>,
    nat_type: Option<String>,
    config: Option<BTreeMap<String, String>>,
}

/// What every endpoint of this version is.
fn plain_tunnel() -> Fields {
    let tunnel = Traffic::Tunnel;
    Fields::from_iter([("type".into(), tunnel.name().into()), ("port".into(), tunnel.default_port().into())])
}

fn to_hub(gateway: &mut Value) {
    let carried = take_annotation(gateway, NEWER_FIELDS);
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
        put_annotation(gateway, NEWER_FIELDS, json!(carried).to_string());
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
