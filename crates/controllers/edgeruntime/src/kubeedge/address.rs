//! The addresses that edge nodes dial.

use std::net::IpAddr;

use serde_json::Value;
use yurt_api::{Object, json, names};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::View;

use super::spec::{PORTS, PerPort};

pub(super) const EDGE_ROLE: &str = "node-role.kubernetes.io/edge";

/// An IP address or host name in its usual spelling, if another machine could dial it.
pub(super) fn host(text: &str) -> Option<String> {
    let text = text.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    if let Ok(address) = text.parse::<IpAddr>().map(|address| address.to_canonical()) {
        let is_useless = address.is_loopback() || address.is_unspecified() || address.is_multicast();
        return (!is_useless).then(|| address.to_string());
    }
    // A name that ends in a number is a mistyped IP address.
    let last = text.rsplit('.').next()?;
    let is_name = names::is_dns_subdomain(&text) && last != "localhost" && !last.bytes().all(|c| c.is_ascii_digit());
    is_name.then_some(text)
}

pub(super) fn is_ip(host: &str) -> bool {
    host.parse::<IpAddr>().is_ok()
}

/// The ports that edge nodes dial, given those that CloudCore listens on.
pub(super) fn dialled_ports(listening: PerPort<u16>, on_host: bool, service: &Value) -> PerPort<Option<u64>> {
    let ports = json::items(&service["spec"]["ports"]);
    let field = if service["spec"]["type"] == "NodePort" { "nodePort" } else { "port" };
    std::array::from_fn(|index| {
        if on_host {
            return Some(listening[index].into());
        }
        let by_name = ports.iter().find(|port| port["name"] == PORTS[index].0);
        by_name.or_else(|| ports.iter().find(|port| port["targetPort"] == listening[index]))?[field].as_u64()
    })
}

/// Whether it is an edge node, and the address that it offers, with external ones sorting first.
pub(crate) fn role_and_address(node: &Object<Node>) -> (bool, Option<(usize, String)>) {
    let is_edge = node.meta.labels.contains(EDGE_ROLE);
    let mut offers = ["ExternalIP", "InternalIP"].into_iter().enumerate();
    let offer = offers.find_map(|(rank, role)| Some((rank, node.addresses(role).find_map(host)?)));
    (is_edge, offer.filter(|_| !is_edge && node.is_ready() && !node.meta.terminating))
}

/// The best node's name and address.
pub(super) fn discover(view: &View<'_>, suits: impl Fn(&Object<Node>) -> bool) -> Option<(String, String)> {
    let nodes = view.list::<Node>();
    let offers = nodes.iter().filter(|node| suits(node)).filter_map(|node| Some((node, role_and_address(node).1?)));
    let (node, (_, address)) = offers.min_by_key(|(node, (rank, _))| (node.spec.unschedulable, *rank))?;
    Some((node.meta.name().to_owned(), address))
}

pub(super) fn count_edge_nodes(view: &View<'_>) -> usize {
    view.list::<Node>().iter().filter(|node| node.meta.labels.contains(EDGE_ROLE)).count()
}
