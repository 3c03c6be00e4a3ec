//! Where a tunnel server may run, and the hosts at which it is reached.
//!
//! raven-agent runs on every node under one account, and serves only on a Gateway's proxy endpoint. The older
//! yurt-tunnel-server has no Gateway. It is a Deployment on cloud nodes, so no edge node is ever given its token.

use std::collections::BTreeSet;

use smol_str::SmolStr;
use yurt_api::{
    Key, Object,
    gateway::{Endpoint, Gateway, Traffic},
    keys::{PUBLIC_SERVICE_EXTERNAL_DNS_NAME, PUBLIC_SERVICE_EXTERNAL_IP, TUNNEL_ADDRESS},
};
use yurt_kubernetes::cached::{node::Node, service::Service};
use yurt_runtime::View;

use crate::{
    claimed_hosts::{self, is_edge},
    host::ServingHost,
    request::Requester,
    serving::ServingIdentity,
};

const OLD_SERVER_ACCOUNT: &str = ":yurt-tunnel-server";
/// Both programs look for their Services here, wherever they run.
const NAMESPACE: &str = "kube-system";
const SERVICE_PREFIXES: [&str; 2] = ["x-raven-proxy-", "x-tunnel-server-"];
/// raven-agent adds what these list, separated by commas, to its request.
const RAVEN_ANNOTATIONS: [&str; 2] = [PUBLIC_SERVICE_EXTERNAL_IP, PUBLIC_SERVICE_EXTERNAL_DNS_NAME];

/// The server that a trusted account's request stands for, or where its pod would have to run.
pub(crate) fn holder(requester: &Requester, view: &View<'_>) -> Result<ServingIdentity, String> {
    // Without the CRD there is no Gateway. One that cannot be read entitles nobody.
    let gateways = if view.is_synced::<Gateway>() { view.list_readable::<Gateway>() } else { Vec::new() };
    let may_be_its_node = |name: &str| requester.node.as_deref().is_none_or(|node| node == name);
    let listed = gateways.iter().flat_map(|gateway| proxy_endpoints(gateway)).map(|it| it.node_name.as_str());
    let mut nodes: BTreeSet<SmolStr> = listed.filter(|name| may_be_its_node(name)).map(Into::into).collect();

    let is_old_server = requester.name.ends_with(OLD_SERVER_ACCOUNT);
    if is_old_server {
        // Behind a NodePort it asks for the hosts of all cloud nodes.
        let cloud = view.list_where::<Node>(|node| !is_edge(node));
        nodes.extend(cloud.iter().map(|node| node.meta.name().into()));
    }
    if let Some(node) = requester.node.as_ref().filter(|node| !nodes.contains(*node)) {
        let place = if is_old_server { "a cloud node" } else { "a node that a Gateway lists as a proxy endpoint" };
        return Err(format!("only a pod on {place} may have this certificate, and this one is on {node:?}"));
    }

    // A Gateway's server asks for the public addresses of all its proxy endpoints.
    let own = gateways.iter().filter(|gateway| proxy_endpoints(gateway).any(|it| may_be_its_node(&it.node_name)));
    let public = own.flat_map(|gateway| proxy_endpoints(gateway)).map(|endpoint| ServingHost::new(&endpoint.public_ip));
    let mut announced: BTreeSet<ServingHost> = public.collect();
    announced.extend(view.list_in::<Service>(NAMESPACE).iter().flat_map(|service| announced_by(service)));
    Ok(ServingIdentity { nodes, announced: Some(announced) })
}

pub(crate) fn proxy_endpoints(gateway: &Gateway) -> impl Iterator<Item = &Endpoint> {
    gateway.spec.candidates(Traffic::Proxy)
}

/// Whether this Service leads to a tunnel server.
pub(crate) fn owns(service: &Key) -> bool {
    service.namespace() == NAMESPACE && SERVICE_PREFIXES.iter().any(|prefix| service.name().starts_with(prefix))
}

/// Whether it is one of the four names of such a Service.
pub(crate) fn is_service_name(name: &str) -> bool {
    let (service, domain) = name.split_once('.').unwrap_or((name, NAMESPACE));
    matches!(domain.strip_prefix(NAMESPACE), Some("" | ".svc" | ".svc.cluster.local"))
        && owns(&Key::new(NAMESPACE, service))
}

/// The hosts outside the cluster at which a Service says that a tunnel server is reached.
pub(crate) fn announced_by(service: &Object<Service>) -> Vec<ServingHost> {
    if !owns(&service.meta.key) {
        return Vec::new();
    }
    let annotations = &service.meta.annotations;
    let lists = RAVEN_ANNOTATIONS.iter().filter_map(|key| annotations.get(key));
    let annotated = lists.flat_map(|list| list.split(',')).map(|entry| ServingHost::new(entry.trim()));
    claimed_hosts::external_hosts(service)
        .chain(annotated)
        .chain(annotations.get(TUNNEL_ADDRESS).map(ServingHost::of_authority))
        .collect()
}
