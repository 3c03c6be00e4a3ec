//! Watches what a decision depends on, so that a pending request is judged again when that changes, and only then.

use smol_str::SmolStr;
use yurt_api::{Index, Object, Record, gateway::Gateway};
use yurt_kubernetes::cached::{
    node::{Node, pool_of},
    service::Service,
};
use yurt_runtime::{Delta, Enqueue, Reconciler, View, Watch};

use crate::{
    api_servers,
    claimed_hosts::{self, hosts_of, is_control_plane, is_edge},
    host::ServingHost,
    request::{CertificateSigningRequest, PendingRequest},
    tunnel,
};

/// Pending requests, by the nodes and hosts that they name. A decided request is not indexed.
static WAITING: Index<CertificateSigningRequest> =
    Index::new(|request| request.pending.as_deref().map(index_values).unwrap_or_default());

/// What every tunnel server's request is also found under. No host is spelled like it.
const TUNNEL_SERVERS: &str = "tunnel servers";

fn index_values(request: &PendingRequest) -> Vec<SmolStr> {
    let nodes = request.node_name().into_iter().chain(request.requester.node.as_deref()).map(ServingHost::new);
    let hosts = request.identity.hosts.iter().filter(|host| !host.is_common()).cloned();
    let mut values: Vec<_> = nodes.chain(hosts).map(|host| host.index_value()).collect();
    values.extend(request.is_for_tunnel_server().then(|| TUNNEL_SERVERS.into()));
    values.sort_unstable();
    values.dedup();
    values
}

/// The requests for which `is_its` holds enqueue their own keys.
pub(crate) fn requests(
    is_its: impl Fn(&PendingRequest) -> bool + Send + Sync + 'static,
) -> Watch<CertificateSigningRequest> {
    Watch::all().index(&WAITING).enqueues(move |delta, _, enqueue| {
        let its = delta
            .both()
            .filter(|request: &&Object<CertificateSigningRequest>| request.pending.as_deref().is_some_and(&is_its));
        enqueue.all(its.map(|request| request.meta.key.clone()));
    })
}

/// Adds everything that can own a host.
pub(crate) fn with_owners(reconciler: Reconciler) -> Reconciler {
    let nodes = Watch::<Node>::all().enqueues(|delta, view, enqueue| {
        let role = |node: &Object<Node>| (node.is_ready(), is_edge(&node.meta), is_control_plane(&node.meta));
        if delta.changes(|node| (role(node), pool_of(&node.meta), &node.status.addresses)) {
            enqueue_for(delta.both().flat_map(hosts_of), view, enqueue);
        }
    });
    let services =
        Watch::<Service>::all().enqueues(|delta, view, enqueue| enqueue_for_change(&delta, of_service, view, enqueue));
    let endpoints = api_servers::watch_endpoints().enqueues(|delta, view, enqueue| {
        enqueue_for_change(&delta, |endpoints| api_servers::advertised(endpoints).collect(), view, enqueue);
    });
    let cluster_info = api_servers::watch_cluster_info().enqueues(|delta, view, enqueue| {
        if delta.both().any(|config_map| api_servers::is_cluster_info(&config_map.meta.key)) {
            enqueue_for_change(&delta, |info| api_servers::published(info).collect(), view, enqueue);
        }
    });
    reconciler.watch(nodes).watch(services).watch(endpoints).watch(cluster_info)
}

pub(crate) fn gateways() -> Watch<Gateway> {
    Watch::<Gateway>::all().optional().enqueues(|delta, view, enqueue| {
        if delta.changes(|gateway| tunnel::proxy_endpoints(gateway).collect::<Vec<_>>()) {
            enqueue_under(TUNNEL_SERVERS, view, enqueue);
        }
    })
}

fn of_service(service: &Object<Service>) -> Vec<ServingHost> {
    let name = ServingHost::new(&format!("{}.{}", service.meta.name(), service.meta.namespace()));
    let hosts = claimed_hosts::cluster_addresses(service).chain(claimed_hosts::external_hosts(service));
    hosts.chain(tunnel::announced_by(service)).chain([name]).collect()
}

fn enqueue_for_change<R: Record>(
    delta: &Delta<'_, R>,
    hosts: impl Fn(&Object<R>) -> Vec<ServingHost>,
    view: &View<'_>,
    enqueue: &mut Enqueue,
) {
    let (old, new) = (delta.old.map(&hosts), delta.new.map(&hosts));
    if old != new {
        enqueue_for(old.into_iter().chain(new).flatten(), view, enqueue);
    }
}

fn enqueue_for(hosts: impl Iterator<Item = ServingHost>, view: &View<'_>, enqueue: &mut Enqueue) {
    hosts.for_each(|host| enqueue_under(&host.index_value(), view, enqueue));
}

fn enqueue_under(value: &str, view: &View<'_>, enqueue: &mut Enqueue) {
    enqueue.all(view.find(&WAITING, value).iter().map(|request| request.meta.key.clone()));
}
