//! Services without a selector, and the Endpoints that lead them to nodes.

use std::{collections::BTreeSet, net::IpAddr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use smol_str::SmolStr;
use yurt_api::{Kind, Labels, Object, Record, json::null_as_default, kind};
use yurt_records::{
    node::Node,
    service::{Port, Service},
};
use yurt_runtime::{Change, Selection, View, Watch};

use crate::{NAMESPACE, members::internal_ip};

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Endpoints {
    #[serde(deserialize_with = "null_as_default")]
    subsets: Vec<Subset>,
}

/// Sets, because the order means nothing.
#[derive(Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Subset {
    addresses: BTreeSet<Address>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    not_ready_addresses: BTreeSet<Address>,
    ports: BTreeSet<TargetPort>,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Address {
    ip: SmolStr,
    node_name: SmolStr,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default)]
struct TargetPort {
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    name: SmolStr,
    port: i64,
    protocol: SmolStr,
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
pub(crate) fn lead_to<'n>(
    service: &Object<Service>,
    ports: &[Port],
    nodes: impl IntoIterator<Item = &'n str>,
    labels: &Labels,
    view: &View<'_>,
) -> Option<Change> {
    let target = |port: &Port| {
        Some(TargetPort { name: port.name.clone(), port: port.target_port.as_i64()?, protocol: port.protocol.clone() })
    };
    let subset = Subset {
        addresses: nodes.into_iter().filter_map(|node| address(node, view)).collect(),
        ports: ports.iter().filter_map(target).collect(),
        ..Subset::default()
    };
    // The server refuses a subset without an address.
    let subsets = if subset.addresses.is_empty() { Vec::new() } else { vec![subset] };

    let Some(live) = view.get::<Endpoints>(&service.meta.key) else {
        let metadata = json!({"namespace": NAMESPACE, "name": service.meta.name(), "labels": labels});
        let endpoints = json!({"metadata": metadata, "subsets": subsets});
        return Some(Change::create(kind::ENDPOINTS, endpoints, "its Service has none"));
    };
    let is_current =
        live.subsets == subsets && labels.iter().all(|(key, value)| live.meta.labels.get(key) == Some(value));
    let patch = json!({"metadata": {"labels": labels}, "subsets": subsets});
    (!is_current).then(|| Change::merge(&live, patch, "the active endpoints or their ports changed"))
}

/// `None` also for an address that the server would refuse, and every other address with it.
fn address(node_name: &str, view: &View<'_>) -> Option<Address> {
    let node = view.get::<Node>(node_name)?;
    let text = internal_ip(&node)?;
    let ip: IpAddr = text.parse().ok()?;
    let is_link_local = match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    let is_refused = is_link_local || ip.is_loopback() || ip.is_unspecified() || ip.is_multicast();
    (!is_refused).then(|| Address { ip: text.into(), node_name: node_name.into() })
}
