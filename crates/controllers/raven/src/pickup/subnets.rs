//! The networks that are routed to each member.
//!
//! raven-agent merges all subnets of a gateway, and routes none of them if one is malformed or IPv6.

use std::{collections::BTreeSet, net::IpAddr};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use smol_str::SmolStr;
use yurt_api::{
    Index, Key, Kind, Labels, Object, Record,
    gateway::{Gateway, GatewayMember},
    keys::EXTRA_ALLOWED_SOURCE_CIDRS,
};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::{Plan, View, Watch};

use crate::{
    members::{BY_GATEWAY, gateway_of, internal_ip},
    reasons, settings,
};

pub(crate) const BLOCK_AFFINITY: &Kind =
    &Kind::cluster("crd.projectcalico.org", "v1", "BlockAffinity", "blockaffinities");

/// How often a gateway with Calico nodes looks whether Calico's CRD has been installed, which no watch reports.
const CALICO_RECHECK: SignedDuration = SignedDuration::from_secs(5);

static CONFIRMED_BY_NODE: Index<BlockAffinity> =
    Index::new(|block| if block.spec.state == "confirmed" { vec![block.spec.node.clone()] } else { Vec::new() });

/// An address block that Calico gave to a node.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct BlockAffinity {
    spec: BlockAffinitySpec,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct BlockAffinitySpec {
    node: SmolStr,
    cidr: SmolStr,
    state: SmolStr,
}

impl Record for BlockAffinity {
    const KIND: &'static Kind = BLOCK_AFFINITY;

    fn compact(block: &mut Object<Self>, _: Option<&Object<Self>>, _: Timestamp) {
        (block.meta.labels, block.meta.annotations) = (Labels::default(), Labels::default());
    }
}

pub(super) fn watch_calico() -> Watch<BlockAffinity> {
    Watch::<BlockAffinity>::all().optional().index(&CONFIRMED_BY_NODE).enqueues(|delta, view, enqueue| {
        let nodes = delta.both().filter_map(|block| view.get::<Node>(&block.spec.node));
        enqueue.all(nodes.filter_map(|node| gateway_of(&node.meta).map(Key::cluster)));
    })
}

/// What decides a node's subnets: whether it runs Calico, and its pod CIDR.
pub(super) fn source(node: &Object<Node>) -> (bool, &str) {
    (node.meta.annotations.iter().any(|(key, _)| key.contains("projectcalico.org")), &node.spec.pod_cidr)
}

/// `status.nodes`.
pub(super) fn members(
    gateway: &Object<Gateway>,
    tunnel_node: Option<&str>,
    view: &View<'_>,
    plan: &mut Plan,
) -> Vec<GatewayMember> {
    let nodes = view.find(&BY_GATEWAY, gateway.meta.name());
    let own: Vec<_> = nodes.iter().map(|node| pod_networks(node, view, plan)).collect();
    let listed: Vec<_> =
        settings::entries(gateway.meta.annotations.get(EXTRA_ALLOWED_SOURCE_CIDRS).unwrap_or_default()).collect();

    let everything = own.iter().flatten().map(SmolStr::as_str).chain(listed.iter().copied());
    let ipv4 = everything.filter_map(network).any(|address| address.is_ipv4());
    let is_routable = |cidr: &str| network(cidr).is_some_and(|address| address.is_ipv4() == ipv4);

    let (extra, dropped): (Vec<_>, Vec<_>) = listed.into_iter().partition(|cidr| is_routable(cidr));
    if !dropped.is_empty() {
        let message = format!(
            "annotation {EXTRA_ALLOWED_SOURCE_CIDRS}: write each entry like 192.0.2.0/24, and no IPv6 beside IPv4; left out: {}",
            dropped.join(", ")
        );
        plan.warn(gateway, reasons::INVALID_EXTRA_CIDR, message);
    }

    let member = |(node, own): (&std::sync::Arc<Object<Node>>, BTreeSet<SmolStr>)| {
        let name = node.meta.name();
        let routable = own.iter().map(SmolStr::as_str).filter(|cidr| is_routable(cidr)).collect();
        let mut subnets = in_stored_order(&routable, gateway, name);
        if tunnel_node == Some(name) {
            subnets.extend(extra.iter().map(ToString::to_string));
        }
        GatewayMember { node_name: name.into(), private_ip: internal_ip(node).unwrap_or_default().into(), subnets }
    };
    nodes.iter().zip(own).map(member).collect()
}

fn pod_networks(node: &Object<Node>, view: &View<'_>, plan: &mut Plan) -> BTreeSet<SmolStr> {
    let (runs_calico, pod_cidr) = source(node);
    if runs_calico && view.is_synced::<BlockAffinity>() {
        return view.find(&CONFIRMED_BY_NODE, node.meta.name()).iter().map(|block| block.spec.cidr.clone()).collect();
    }
    if runs_calico {
        plan.requeue_at(view.now() + CALICO_RECHECK);
    }
    BTreeSet::from([pod_cidr.into()])
}

/// Sorted, unless the status already starts with the same set: reordering it would wake every agent for nothing.
fn in_stored_order(subnets: &BTreeSet<&str>, gateway: &Gateway, node: &str) -> Vec<String> {
    let stored = &gateway.status.nodes;
    let position = stored.binary_search_by(|member| member.node_name.as_str().cmp(node)).ok();
    let start = position.and_then(|position| stored[position].subnets.get(..subnets.len()));
    match start.filter(|start| start.iter().map(String::as_str).collect::<BTreeSet<_>>() == *subnets) {
        Some(same) => same.to_vec(),
        None => subnets.iter().map(ToString::to_string).collect(),
    }
}

/// The address of a well-formed CIDR.
fn network(cidr: &str) -> Option<IpAddr> {
    let (address, prefix) = cidr.split_once('/')?;
    let address: IpAddr = address.parse().ok()?;
    let longest = if address.is_ipv4() { 32 } else { 128 };
    (!prefix.starts_with('+') && prefix.parse::<u8>().ok()? <= longest).then_some(address)
}
