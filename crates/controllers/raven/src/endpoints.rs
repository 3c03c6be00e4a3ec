//! Services without a selector, and the Endpoints that lead them to nodes.

use std::collections::BTreeSet;

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1 as core,
    apimachinery::pkg::{apis::meta::v1::ObjectMeta, util::intstr::IntOrString},
};
use serde::Deserialize;
use serde_json::json;
use smol_str::SmolStr;
use yurt_api::{Kind, Labels, Object, Record, address, json::null_as_default, kind};
use yurt_kubernetes::cached::{
    node::Node,
    service::{Port, Service},
};
use yurt_runtime::{Change, Plan, Selection, View, Watch};

use crate::{NAMESPACE, reasons};

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct RavenEndpoints {
    #[serde(deserialize_with = "null_as_default")]
    subsets: Vec<CachedSubset>,
}

/// Sets, because the order means nothing.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CachedSubset {
    addresses: BTreeSet<CachedAddress>,
    not_ready_addresses: BTreeSet<CachedAddress>,
    ports: BTreeSet<CachedPort>,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CachedAddress {
    ip: SmolStr,
    node_name: SmolStr,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default)]
struct CachedPort {
    name: SmolStr,
    port: i32,
    protocol: SmolStr,
}

impl CachedSubset {
    /// What is written. Addresses that are not ready are never written.
    fn to_subset(&self) -> core::EndpointSubset {
        let address = |address: &CachedAddress| core::EndpointAddress {
            ip: address.ip.to_string(),
            node_name: Some(address.node_name.to_string()),
            ..Default::default()
        };
        let port = |port: &CachedPort| core::EndpointPort {
            name: non_empty(&port.name),
            port: port.port,
            protocol: Some(port.protocol.to_string()),
            app_protocol: None,
        };
        core::EndpointSubset {
            addresses: Some(self.addresses.iter().map(address).collect()),
            ports: Some(self.ports.iter().map(port).collect()),
            not_ready_addresses: None,
        }
    }

    /// Whether this is what the API server keeps of `wanted`. Two sites may use the same private address, and some
    /// releases of Kubernetes store it only once.
    fn stores(&self, wanted: &Self) -> bool {
        let ips = |subset: &Self| subset.addresses.iter().map(|address| address.ip.clone()).collect::<BTreeSet<_>>();
        self.ports == wanted.ports
            && self.not_ready_addresses.is_empty()
            && self.addresses.is_subset(&wanted.addresses)
            && ips(self) == ips(wanted)
    }
}

impl Record for RavenEndpoints {
    const KIND: &'static Kind = kind::ENDPOINTS;

    fn compact(endpoints: &mut Object<Self>, _: Option<&Object<Self>>, _: Timestamp) {
        // Older control planes renew their leader locks in annotations here, every two seconds.
        endpoints.meta.annotations = Labels::default();
    }
}

pub(crate) fn watch_services() -> Watch<Service> {
    Watch::only(Selection::all().in_namespace(NAMESPACE))
}

pub(crate) fn watch() -> Watch<RavenEndpoints> {
    Watch::only(Selection::all().in_namespace(NAMESPACE))
}

pub(crate) fn port(name: &str, protocol: &str, port: u16, target: u16) -> Port {
    Port {
        name: name.into(),
        protocol: protocol.into(),
        port: port.into(),
        target_port: target.into(),
        ..Port::default()
    }
}

/// A port of a new Service. A patch keeps the cached form, which also has what others added to the port.
pub(crate) fn service_port(port: &Port) -> core::ServicePort {
    core::ServicePort {
        name: non_empty(&port.name),
        protocol: Some(port.protocol.to_string()),
        port: port.port,
        target_port: target_number(port).map(IntOrString::Int),
        ..Default::default()
    }
}

fn target_number(port: &Port) -> Option<i32> {
    port.target_port.as_i64()?.try_into().ok()
}

fn non_empty(name: &str) -> Option<String> {
    (!name.is_empty()).then(|| name.to_owned())
}

/// For a new Service or Endpoints object.
pub(crate) fn metadata(name: &str, labels: &Labels) -> ObjectMeta {
    let labels = labels.iter().map(|(key, value)| (key.into(), value.into())).collect();
    ObjectMeta {
        namespace: Some(NAMESPACE.into()),
        name: Some(name.into()),
        labels: Some(labels),
        ..Default::default()
    }
}

/// The write that routes `service` to `nodes` on the targets of `ports`, unless it already does.
pub(crate) fn route_to<'n>(
    service: &Object<Service>,
    ports: &[Port],
    nodes: impl IntoIterator<Item = &'n str>,
    labels: &Labels,
    view: &View<'_>,
    plan: &mut Plan,
) -> Option<Change> {
    let target = |port: &Port| {
        Some(CachedPort { name: port.name.clone(), port: target_number(port)?, protocol: port.protocol.clone() })
    };
    let subset = CachedSubset {
        addresses: nodes.into_iter().filter_map(|node| address_of(node, view, plan)).collect(),
        ports: ports.iter().filter_map(target).collect(),
        ..CachedSubset::default()
    };
    // The server refuses a subset without an address.
    let subsets = if subset.addresses.is_empty() { Vec::new() } else { vec![subset] };
    let written: Vec<_> = subsets.iter().map(CachedSubset::to_subset).collect();

    let Some(live) = view.get::<RavenEndpoints>(&service.meta.key) else {
        let endpoints =
            json!(core::Endpoints { metadata: metadata(service.meta.name(), labels), subsets: Some(written) });
        return Some(Change::create_by_name(kind::ENDPOINTS, endpoints, "its Service has none"));
    };
    let is_current = live.subsets.len() == subsets.len()
        && live.subsets.iter().zip(&subsets).all(|(live, wanted)| live.stores(wanted))
        && labels.iter().all(|(key, value)| live.meta.labels.get(key) == Some(value));
    let patch = json!({"metadata": {"labels": labels}, "subsets": written});
    (!is_current).then(|| Change::merge(&live, patch, "the active endpoints or their ports changed"))
}

/// All that [`route_to`] reads of a node.
pub(crate) fn candidates(node: &Object<Node>) -> Vec<&str> {
    node.addresses("InternalIP").collect()
}

/// The node's first address that the API server accepts. One bad address would make it refuse the whole Endpoints
/// object.
fn address_of(node_name: &str, view: &View<'_>, plan: &mut Plan) -> Option<CachedAddress> {
    let node = view.get::<Node>(node_name)?;
    let mut fault = "it has no InternalIP".to_owned();
    for text in candidates(&node) {
        match address::parse_endpoint(text) {
            Ok(ip) => return Some(CachedAddress { ip: ip.to_string().into(), node_name: node_name.into() }),
            Err(problem) => fault = format!("its InternalIP {text:?} {problem}"),
        }
    }
    let message = format!("It is left out of Raven's Endpoints: {fault}; correct the kubelet's --node-ip");
    plan.warn(&node, reasons::UNUSABLE_ADDRESS, message);
    None
}
