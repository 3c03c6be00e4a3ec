//! What Nodes and Services say about the hosts that are theirs.

use smol_str::SmolStr;
use yurt_api::{Meta, Object, keys};
use yurt_kubernetes::cached::{node::Node, service::Service};

use crate::host::ServingHost;

/// Under the admission plugin NodeRestriction, a node cannot give itself either of these.
const CONTROL_PLANE: [&str; 2] = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

pub(crate) fn is_control_plane(node: &Meta) -> bool {
    CONTROL_PLANE.iter().any(|label| node.labels.contains(label))
}

/// Joining and conversion both set this label on a node whose kubelet goes through yurthub.
pub(crate) fn is_edge(node: &Meta) -> bool {
    node.labels.get(keys::EDGE_WORKER) == Some("true")
}

/// The node writes these itself, so they are claims and no proof.
pub(crate) fn listed(node: &Node) -> impl Iterator<Item = ServingHost> {
    node.status.addresses.iter().map(|entry| ServingHost::new(&entry.address))
}

/// Its name, and what it lists.
pub(crate) fn hosts_of(node: &Object<Node>) -> impl Iterator<Item = ServingHost> {
    listed(node).chain([ServingHost::new(node.meta.name())])
}

pub(crate) fn internal(node: &Node) -> impl Iterator<Item = ServingHost> {
    node.addresses("InternalIP").map(ServingHost::new)
}

/// The first internal address of each IP family, at which the cluster reaches the node.
pub(crate) fn primary(node: &Node) -> impl Iterator<Item = ServingHost> {
    [true, false].into_iter().filter_map(move |is_v4| {
        internal(node).find(|host| matches!(host, ServingHost::Address(address) if address.is_ipv4() == is_v4))
    })
}

pub(crate) fn cluster_addresses(service: &Service) -> impl Iterator<Item = ServingHost> {
    let texts = [&service.spec.cluster_ip].into_iter().chain(&service.spec.other_cluster_ips);
    texts.map(|text| ServingHost::new(text)).filter(|host| matches!(host, ServingHost::Address(_)))
}

/// Its external addresses, and those and the names of its load balancer.
pub(crate) fn external_hosts(service: &Service) -> impl Iterator<Item = ServingHost> {
    let balancers = service.status.load_balancer.ingress.iter().flat_map(|it| [it.ip.as_str(), it.hostname.as_str()]);
    let texts = service.spec.external_ips.iter().map(SmolStr::as_str).chain(balancers);
    texts.filter(|text| !text.is_empty()).map(ServingHost::new)
}
