//! Which endpoints are active. A change rebuilds tunnels, so an active endpoint stays for as long as it can.

use std::collections::BTreeSet;

use yurt_api::{
    Object,
    gateway::{EXPOSE_BY_LOAD_BALANCER, Endpoint, Gateway, Traffic},
    keys::GATEWAY,
};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::View;

use crate::{members::gateway_of, public_service, settings};

/// The winners, sorted by node and type. Each is a fresh copy of its spec entry: raven-agent writes its address and
/// key to the spec, and reads them back from the status.
pub(super) fn elect(gateway: &Object<Gateway>, view: &View<'_>) -> Vec<Endpoint> {
    let mut winners = Vec::new();
    for traffic in Traffic::ALL.into_iter().filter(|traffic| settings::is_on(*traffic, view)) {
        let active_nodes: BTreeSet<&str> = gateway.status.active(traffic).map(|held| held.node_name.as_str()).collect();
        // Of two entries for one node the first counts, because raven-agent writes to that one.
        let mut seen = BTreeSet::new();
        let (staying, standbys): (Vec<_>, Vec<_>) = (gateway.spec.candidates(traffic))
            .filter(|entry| seen.insert(entry.node_name.as_str()) && why_ineligible(gateway, entry, view).is_none())
            .partition(|entry| active_nodes.contains(entry.node_name.as_str()));
        for entry in staying.into_iter().chain(standbys).take(gateway.spec.max_active(traffic)) {
            let mut winner = entry.clone();
            winner.config.insert(settings::switch(traffic).into(), "true".into());
            // raven-agent watches only Gateways, and looks up no proxy's load balancer at all.
            if winner.public_ip.is_empty() && gateway.spec.expose_type == EXPOSE_BY_LOAD_BALANCER {
                winner.public_ip = public_service::address(gateway.meta.name(), entry, view).unwrap_or_default();
            }
            winners.push(winner);
        }
    }
    winners.sort_by(|a, b| a.node_name.cmp(&b.node_name));
    winners
}

/// Why an endpoint's node cannot be elected, if it cannot.
fn why_ineligible(gateway: &Object<Gateway>, endpoint: &Endpoint, view: &View<'_>) -> Option<String> {
    let (name, node) = (gateway.meta.name(), &endpoint.node_name);
    match view.get::<Node>(node) {
        None => Some(format!("node {node} does not exist")),
        Some(found) if gateway_of(&found.meta) != Some(name) => {
            Some(format!("node {node} lacks the label {GATEWAY}={name}"))
        }
        Some(found) => (!found.is_ready()).then(|| format!("node {node} is not Ready")),
    }
}

pub(super) fn explain_loss(gateway: &Object<Gateway>, lost: &Endpoint, view: &View<'_>) -> String {
    match lost.traffic() {
        Some(traffic) if !settings::is_on(traffic, view) => settings::explain_off(traffic),
        _ if !gateway.spec.endpoints.iter().any(|entry| entry.is(lost)) => "spec.endpoints no longer lists it".into(),
        _ => why_ineligible(gateway, lost, view).unwrap_or_else(|| "Replicas was lowered".into()),
    }
}

pub(super) fn explain_no_endpoint(gateway: &Object<Gateway>, traffic: Traffic, view: &View<'_>) -> String {
    let causes: Vec<_> =
        gateway.spec.candidates(traffic).filter_map(|entry| why_ineligible(gateway, entry, view)).collect();
    let cause = if causes.is_empty() { "spec.endpoints lists none".into() } else { causes.join(", ") };
    format!("no {} endpoint can be elected: {cause}", traffic.name())
}
