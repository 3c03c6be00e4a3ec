//! What Raven reads of a node.

use std::net::IpAddr;

use yurt_api::{Index, Key, Meta, Object, gateway::Gateway, keys::GATEWAY};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::{Delta, Enqueue, View};

/// The members of a gateway, by its name.
pub(crate) static BY_GATEWAY: Index<Node> =
    Index::of_metadata(|node| gateway_of(node).map(Into::into).into_iter().collect());

pub(crate) fn gateway_of(object: &Meta) -> Option<&str> {
    object.labels.non_empty(GATEWAY)
}

/// Enqueues the gateways that an object's label named before and after a change.
pub(crate) fn enqueue_gateways<R>(delta: &Delta<'_, R>, enqueue: &mut Enqueue) {
    enqueue.all(delta.both().filter_map(|object| gateway_of(&object.meta)).map(Key::cluster));
}

pub(crate) fn enqueue_every_gateway(view: &View<'_>, enqueue: &mut Enqueue) {
    enqueue.all(view.list::<Gateway>().iter().map(|gateway| gateway.meta.key.clone()));
}

pub(crate) fn is_ip(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok()
}

pub(crate) fn internal_ip(node: &Object<Node>) -> Option<&str> {
    node.addresses("InternalIP").find(|address| is_ip(address))
}
