//! Which names and addresses a serving certificate may have.
//!
//! An address is allowed unless something else is known to have it, because a joining yurthub asks before its Node
//! exists. A name is allowed only if it is shown to be the requester's. A node can list any address for itself, so that
//! never entitles it to the address of an API server or a Service's cluster IP.

use std::{collections::BTreeSet, sync::Arc};

use smol_str::SmolStr;
use yurt_api::{Key, Object, names};
use yurt_kubernetes::cached::{
    node::{Node, pool_of},
    service::Service,
};
use yurt_runtime::View;

use crate::{
    allowed::AllowedHosts,
    api_servers,
    claimed_hosts::{self, hosts_of, is_control_plane},
    host::ServingHost,
    tunnel,
};

/// Who would serve with the certificate.
pub(crate) struct ServingIdentity {
    /// The nodes whose hosts count as its own. They need not exist.
    pub(crate) nodes: BTreeSet<SmolStr>,
    /// For a tunnel server: the hosts at which its Services and Gateways announce it.
    pub(crate) announced: Option<BTreeSet<ServingHost>>,
}

impl ServingIdentity {
    pub(crate) fn node(name: &str) -> Self {
        Self { nodes: BTreeSet::from([name.into()]), announced: None }
    }

    fn is_announced_at(&self, host: &ServingHost) -> bool {
        self.announced.as_ref().is_some_and(|announced| announced.contains(host))
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum HostObjection {
    #[error("is an API server's")]
    ApiServer,
    #[error("belongs to the Service {0}")]
    Service(Key),
    #[error("is a Service's")]
    ServiceName,
    #[error("belongs to the node {0}")]
    Node(Key),
    #[error("is also that of the node {0}, which is Ready in the same pool")]
    PoolMember(Key),
    #[error("is not the node's own")]
    NotOwn,
    #[error("may belong to a {0} that cannot be read")]
    Unreadable(&'static str),
}

/// The first of `hosts` that `holder` may not have.
pub(crate) fn first_objection<'h>(
    hosts: &'h BTreeSet<ServingHost>,
    holder: &ServingIdentity,
    allowed: &AllowedHosts,
    view: &View<'_>,
) -> Option<(&'h ServingHost, HostObjection)> {
    let mut doubtful = hosts.iter().filter(|host| !host.is_common() && !allowed.lists(host)).peekable();
    doubtful.peek()?;
    let owners = HostOwners::new(hosts, holder, view);
    doubtful.find_map(|host| Some((host, owners.judge(host, allowed).err()?)))
}

/// The objects that may own the hosts of one request.
struct HostOwners<'a> {
    holder: &'a ServingIdentity,
    view: &'a View<'a>,
    api_servers: BTreeSet<ServingHost>,
    own: Vec<Arc<Object<Node>>>,
    others: Vec<Arc<Object<Node>>>,
    services: Vec<Arc<Object<Service>>>,
}

impl<'a> HostOwners<'a> {
    /// A node asks about once a year, so one pass over the cache costs less than indexes that are kept all the time.
    fn new(hosts: &BTreeSet<ServingHost>, holder: &'a ServingIdentity, view: &'a View<'a>) -> Self {
        let (own, mut others): (Vec<_>, Vec<_>) =
            view.list_readable::<Node>().into_iter().partition(|node| holder.nodes.contains(node.meta.name()));
        others.retain(|node| hosts_of(node).any(|host| hosts.contains(&host)));
        let mut services = view.list_readable::<Service>();
        services.retain(|service| {
            let mut all = claimed_hosts::cluster_addresses(service).chain(claimed_hosts::external_hosts(service));
            all.any(|host| hosts.contains(&host)) && !(holder.announced.is_some() && tunnel::owns(&service.meta.key))
        });
        Self { holder, view, api_servers: api_servers::hosts(view), own, others, services }
    }

    fn judge(&self, host: &ServingHost, allowed: &AllowedHosts) -> Result<(), HostObjection> {
        // An API server that is restarting leaves its Endpoints, but not its node.
        let is_api_servers = self.api_servers.contains(host)
            || (matches!(host, ServingHost::Address(_))
                && self.others_with(host).any(|node| is_control_plane(&node.meta)));
        if is_api_servers && !self.own.iter().any(|node| is_control_plane(&node.meta)) {
            return Err(HostObjection::ApiServer);
        }
        match host {
            _ if allowed.covers(host) => Ok(()),
            ServingHost::Address(_) => self.judge_address(host),
            ServingHost::Name(name) => self.judge_name(host, name),
        }
    }

    fn judge_address(&self, host: &ServingHost) -> Result<(), HostObjection> {
        if let Some(service) = self.services.iter().find(|it| has(claimed_hosts::cluster_addresses(it), host)) {
            let key = &service.meta.key;
            // Pods reach yurthub at this one.
            let is_kubernetes = (key.namespace(), key.name()) == api_servers::SERVICE;
            return if is_kubernetes { Ok(()) } else { Err(HostObjection::Service(key.clone())) };
        }
        if !self.view.is_readable::<Service>() {
            return Err(HostObjection::Unreadable("Service"));
        }
        if self.holder.is_announced_at(host) {
            return Ok(());
        }
        // Some load balancers, such as that of k3s, publish the nodes' own addresses.
        if let Some(service) = self.services.iter().find(|it| has(claimed_hosts::external_hosts(it), host))
            && !self.own.iter().any(|node| has(claimed_hosts::primary(node), host))
        {
            return Err(HostObjection::Service(service.meta.key.clone()));
        }
        let Some(own) = self.own.iter().find(|node| has(claimed_hosts::listed(node), host)) else {
            return self.require_no_other_node(host);
        };
        // Two sites may use one private address. Two machines of one site cannot, and either may be the liar.
        let pool = pool_of(&own.meta);
        let mut members = self.others.iter().filter(|node| pool.is_some() && pool_of(&node.meta) == pool);
        let rival = members.find(|node| node.is_ready() && has(claimed_hosts::internal(node), host));
        rival.map_or(Ok(()), |rival| Err(HostObjection::PoolMember(rival.meta.key.clone())))
    }

    fn judge_name(&self, host: &ServingHost, name: &str) -> Result<(), HostObjection> {
        if !names::is_dns_subdomain(name) {
            return Err(HostObjection::NotOwn);
        }
        if self.holder.announced.is_some() && tunnel::is_service_name(name) {
            return Ok(());
        }
        // Whoever has a bootstrap token chooses the node's name.
        if self.is_service_name(name) {
            return Err(HostObjection::ServiceName);
        }
        if self.holder.nodes.contains(name) {
            return Ok(());
        }
        // A kubelet lists its name with and without a domain.
        let is_variant = |node: &Arc<Object<Node>>| {
            first_label(node.meta.name()) == first_label(name) && has(claimed_hosts::listed(node), host)
        };
        if self.holder.is_announced_at(host) || self.own.iter().any(is_variant) {
            self.require_no_other_node(host)
        } else {
            Err(HostObjection::NotOwn)
        }
    }

    fn is_service_name(&self, name: &str) -> bool {
        match name.split('.').collect::<Vec<_>>()[..] {
            [.., _, "svc"] | [.., "svc", "cluster", "local"] => true,
            [service, namespace] | [service, namespace, "svc", ..] => {
                self.view.get::<Service>(Key::new(namespace, service)).is_some()
            }
            _ => false,
        }
    }

    fn require_no_other_node(&self, host: &ServingHost) -> Result<(), HostObjection> {
        match self.others_with(host).next() {
            Some(other) => Err(HostObjection::Node(other.meta.key.clone())),
            None if self.view.is_readable::<Node>() => Ok(()),
            None => Err(HostObjection::Unreadable("Node")),
        }
    }

    fn others_with(&self, host: &ServingHost) -> impl Iterator<Item = &Arc<Object<Node>>> {
        self.others.iter().filter(move |node| has(hosts_of(node), host))
    }
}

fn has(mut hosts: impl Iterator<Item = ServingHost>, wanted: &ServingHost) -> bool {
    hosts.any(|host| host == *wanted)
}

fn first_label(name: &str) -> &str {
    name.split_once('.').map_or(name, |(first, _)| first)
}
