//! Services without a selector, and the Endpoints that lead them to nodes.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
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
pub(crate) struct Endpoints {
    #[serde(deserialize_with = "null_as_default")]
    subsets: Vec<CachedSubset>,
}

/// Sets, because the order means nothing.
#[derive(Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct CachedSubset {
    addresses: BTreeSet<CachedAddress>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    not_ready_addresses: BTreeSet<CachedAddress>,
    ports: BTreeSet<CachedPort>,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct CachedAddress {
    ip: SmolStr,
    node_name: SmolStr,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default)]
struct CachedPort {
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    name: SmolStr,
    port: i64,
    protocol: SmolStr,
}

impl CachedSubset {
    /// Two sites may use one private address, and some releases store it only once.
    fn stores(&self, wanted: &Self) -> bool {
        let ips = |subset: &Self| subset.addresses.iter().map(|address| address.ip.clone()).collect::<BTreeSet<_>>();
        self.ports == wanted.ports
            && self.not_ready_addresses.is_empty()
            && self.addresses.is_subset(&wanted.addresses)
            && ips(self) == ips(wanted)
    }
}

impl Record for Endpoints {
    const KIND: &'static Kind = kind::ENDPOINTS;

    fn compact(endpoints: &mut Object<Self>, _: Option<&Object<Self>>, _: Timestamp) {
        // Older control planes renew their leader locks in annotations here, every two seconds.
        endpoints.meta.annotations = Labels::default();
    }
}

pub(crate) fn watch_services() -> Watch<Service> {
    Watch::only(Selection::all().in_namespace(NAMESPACE))
}

pub(crate) fn watch() -> Watch<Endpoints> {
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

/// The write that leads `service` to `nodes` on the targets of `ports`, unless it already does.
pub(crate) fn route_to<'n>(
    service: &Object<Service>,
    ports: &[Port],
    nodes: impl IntoIterator<Item = &'n str>,
    labels: &Labels,
    view: &View<'_>,
    plan: &mut Plan,
) -> Option<Change> {
    let target = |port: &Port| {
        Some(CachedPort { name: port.name.clone(), port: port.target_port.as_i64()?, protocol: port.protocol.clone() })
    };
    let subset = CachedSubset {
        addresses: nodes.into_iter().filter_map(|node| address_of(node, view, plan)).collect(),
        ports: ports.iter().filter_map(target).collect(),
        ..CachedSubset::default()
    };
    // The server refuses a subset without an address.
    let subsets = if subset.addresses.is_empty() { Vec::new() } else { vec![subset] };

    let Some(live) = view.get::<Endpoints>(&service.meta.key) else {
        let metadata = json!({"namespace": NAMESPACE, "name": service.meta.name(), "labels": labels});
        let endpoints = json!({"metadata": metadata, "subsets": subsets});
        return Some(Change::create_by_name(kind::ENDPOINTS, endpoints, "its Service has none"));
    };
    let is_current = live.subsets.len() == subsets.len()
        && live.subsets.iter().zip(&subsets).all(|(live, wanted)| live.stores(wanted))
        && labels.iter().all(|(key, value)| live.meta.labels.get(key) == Some(value));
    let patch = json!({"metadata": {"labels": labels}, "subsets": subsets});
    (!is_current).then(|| Change::merge(&live, patch, "the active endpoints or their ports changed"))
}

/// All that [`route_to`] reads of a node.
pub(crate) fn candidates(node: &Object<Node>) -> Vec<&str> {
    node.addresses("InternalIP").collect()
}

/// The first that the server takes: it would refuse every other node's address along with a bad one.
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
