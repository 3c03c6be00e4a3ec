//! One load balancer for each active endpoint of a `LoadBalancer` gateway.
//!
//! Three labels are a Service's identity, not its name. One that exists is always adopted: a new one would get a new
//! cloud address, while raven-agent keeps announcing the old one.

use std::{cmp::Reverse, collections::BTreeSet, num::NonZeroU16, sync::Arc};

use anyhow::Result;
use k8s_openapi::api::core::v1 as core;
use serde_json::json;
use sha2::{Digest, Sha256};
use smol_str::SmolStr;
use yurt_api::{
    Index, Key, Labels, Meta, Object,
    gateway::{self, EXPOSE_BY_LOAD_BALANCER, Endpoint, Gateway, Traffic},
    keys::{DISCARD_SERVICE, GATEWAY, GATEWAY_ENDPOINT, GATEWAY_TYPE},
    kind::{ENDPOINTS, SERVICE},
    names,
    reason::Reports,
};
use yurt_kubernetes::cached::{
    node::Node,
    service::{LOAD_BALANCER, Port, Service},
};
use yurt_runtime::{
    Change, Controller, CustomKinds, Declaration, Grant, ManagerSettings, Plan, Reconciler, Verb, View, Watch,
};

use crate::{
    FAMILY_ALIAS, NAMESPACE,
    endpoints::{self, RavenEndpoints},
    members::{enqueue_every_gateway, enqueue_gateways, gateway_of, is_ip},
    reasons,
    settings::{self, AgentListener},
};

static SERVICES: Index<Service> = Index::of_metadata(owning_gateway);
static SERVICE_ENDPOINTS: Index<RavenEndpoints> = Index::of_metadata(owning_gateway);

fn owning_gateway(object: &Meta) -> Vec<SmolStr> {
    let is_ours = object.namespace() == NAMESPACE
        && object.labels.get(GATEWAY_TYPE).and_then(Traffic::named).is_some()
        && object.labels.contains(GATEWAY_ENDPOINT);
    gateway_of(object).filter(|_| is_ours).map(Into::into).into_iter().collect()
}

pub(crate) struct PublicServiceController;

impl Controller for PublicServiceController {
    const NAME: &'static str = "gateway-public-service-controller";
    const ALIASES: &'static [&'static str] = &["gatewaypublicservice", FAMILY_ALIAS];
    const ABOUT: &'static str = "Gives each active endpoint of a LoadBalancer Gateway its Service";
    const WORKERS: Option<(&'static str, u16)> = Some(("gateway-public-svc", 1));
    const DEFINES: CustomKinds = &[&gateway::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS];
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let gateways = Watch::<Gateway>::all().enqueues(|delta, _, enqueue| {
            if delta.changes(|gateway| (&gateway.spec.expose_type, &gateway.status.active_endpoints)) {
                enqueue.all(delta.both().map(|gateway| gateway.meta.key.clone()));
            }
        });
        let nodes = Watch::<Node>::all().enqueues(|delta, _, enqueue| {
            if delta.changes(endpoints::candidates) {
                enqueue_gateways(&delta, enqueue);
            }
        });
        let reconciler = Reconciler::new("gateway-public-service", |key, view| Ok(plan(key, view)))
            .watch(gateways)
            .watch(nodes)
            .watch(watch_balancers())
            .watch(
                endpoints::watch()
                    .index(&SERVICE_ENDPOINTS)
                    .enqueues(|delta, _, enqueue| enqueue_gateways(&delta, enqueue)),
            )
            .watch(settings::watch(settings::SWITCHES, enqueue_every_gateway))
            .watch(settings::watch(settings::ADDRESSES, enqueue_every_gateway));
        let write = |kind| Grant::new(&[Verb::Create, Verb::Patch, Verb::Delete], kind).in_namespace(NAMESPACE);
        Ok(Declaration::new().reconciler(reconciler).may(write(SERVICE)).may(write(ENDPOINTS)))
    }
}

/// Enqueues the gateway that a Service belongs to.
pub(crate) fn watch_balancers() -> Watch<Service> {
    endpoints::watch_services().index(&SERVICES).enqueues(|delta, _, enqueue| enqueue_gateways(&delta, enqueue))
}

/// The IP that the cloud has given an endpoint's load balancer.
pub(crate) fn address(gateway: &str, endpoint: &Endpoint, view: &View<'_>) -> Option<String> {
    let services = view.find(&SERVICES, gateway);
    let ingress = &serving(endpoint, &services)?.status.load_balancer.ingress;
    ingress.iter().find(|entry| is_ip(&entry.ip)).map(|entry| entry.ip.clone())
}

/// Among a gateway's `services`, the load balancer of `endpoint`. If there are several, it is the one whose address is
/// announced, or else any with an address, or else the oldest.
fn serving<'s>(endpoint: &Endpoint, services: &'s [Arc<Object<Service>>]) -> Option<&'s Arc<Object<Service>>> {
    let twins = services.iter().filter(|service| {
        let labels = &service.meta.labels;
        service.is_load_balancer()
            && !service.meta.terminating
            && labels.get(GATEWAY_TYPE) == Some(&endpoint.traffic_name)
            && labels.get(GATEWAY_ENDPOINT) == Some(&endpoint.node_name)
    });
    twins.max_by_key(|service| {
        let ingress = &service.status.load_balancer.ingress;
        let is_announced = ingress.iter().any(|entry| !entry.ip.is_empty() && entry.ip == endpoint.public_ip);
        (is_announced, !ingress.is_empty(), Reverse(service.meta.created))
    })
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let gateway = view.get::<Gateway>(key).filter(|gateway| gateway.spec.expose_type == EXPOSE_BY_LOAD_BALANCER);
    let wanted = gateway.as_ref().map(|gateway| balancers(gateway, view, &mut plan)).unwrap_or_default();
    let (services, foreign): (Vec<_>, Vec<_>) =
        view.find(&SERVICES, key).into_iter().partition(|service| service.is_load_balancer());

    // One stage, so that a balancer that the cloud refuses holds up no other. Endpoints follow once their Service exists.
    let mut changes = Vec::new();
    let mut kept: BTreeSet<&Key> = foreign.iter().map(|service| &service.meta.key).collect();
    for balancer in &wanted {
        if let Some(service) = serving(balancer.endpoint, &services) {
            kept.insert(&service.meta.key);
            changes.extend(balancer.update(service, view, &mut plan));
        } else {
            changes.extend(balancer.create(view));
        }
    }
    let is_surplus = |object: &Meta| !object.terminating && !kept.contains(&object.key);
    let reason = "no active endpoint of a LoadBalancer gateway needs it";
    changes.extend(services.iter().filter(|live| is_surplus(&live.meta)).map(|live| Change::delete(live, reason)));
    let endpoints = view.find(&SERVICE_ENDPOINTS, key);
    changes.extend(endpoints.iter().filter(|live| is_surplus(&live.meta)).map(|live| Change::delete(live, reason)));
    plan.then_all(changes);

    for failure in view.failures().iter().filter(|failure| failure.verb == Verb::Delete) {
        let message = format!("Gateway {key} no longer needs it, but it cannot be deleted: {}", failure.message);
        plan.warn(failure.subject.clone(), reasons::DELETE_SERVICE_FAIL, message);
    }
    plan
}

fn balancers<'g>(gateway: &'g Object<Gateway>, view: &View<'_>, plan: &mut Plan) -> Vec<PublicLoadBalancer<'g>> {
    let mut balancers: Vec<PublicLoadBalancer<'g>> = Vec::new();
    for endpoint in &gateway.status.active_endpoints {
        let Some(traffic) = endpoint.traffic().filter(|traffic| settings::is_on(*traffic, view)) else { continue };
        let mut skip = |problem: &str| {
            let message = format!("The {} endpoint on node {} {problem}", traffic.name(), endpoint.node_name);
            plan.warn(gateway, reasons::ENDPOINT_NOT_EXPOSED, message);
        };
        let Some(port) = u16::try_from(endpoint.port).ok().and_then(NonZeroU16::new) else {
            skip("gets no Service; set its port to a number from 1 to 65535");
            continue;
        };
        if names::check_label_value(&endpoint.node_name).is_err() {
            skip("gets no Service; choose a node whose name fits in the 63 characters of a label");
        } else if !balancers.iter().any(|earlier| earlier.endpoint.is(endpoint)) {
            let protocol = if traffic == Traffic::Tunnel { "UDP" } else { "TCP" };
            let port = endpoints::port("", protocol, port.get(), AgentListener::Public(traffic).port(view, plan));
            balancers.push(PublicLoadBalancer { gateway: gateway.meta.name(), endpoint, port });
        }
    }
    balancers
}

/// The Service that one active endpoint needs.
struct PublicLoadBalancer<'g> {
    gateway: &'g str,
    endpoint: &'g Endpoint,
    port: Port,
}

impl PublicLoadBalancer<'_> {
    fn labels(&self) -> Labels {
        let Endpoint { traffic_name, node_name, .. } = self.endpoint;
        Labels::from_iter([(GATEWAY, self.gateway), (GATEWAY_TYPE, traffic_name), (GATEWAY_ENDPOINT, node_name)])
    }

    /// Leaves alone whatever the server, the cloud or a user added.
    fn update(&self, service: &Object<Service>, view: &View<'_>, plan: &mut Plan) -> Vec<Change> {
        let live = service.spec.ports.iter().find(|live| live.protocol == self.port.protocol);
        let ports = [Port { others: live.map(|live| live.others.clone()).unwrap_or_default(), ..self.port.clone() }];
        let is_current = *service.spec.ports == ports && service.spec.external_traffic_policy == "Local";
        let patch = json!({"spec": {"externalTrafficPolicy": "Local", "ports": ports}});
        let new_spec = (!is_current).then(|| Change::merge(service, patch, "its port or traffic policy differs"));
        let node = [self.endpoint.node_name.as_str()];
        new_spec.into_iter().chain(endpoints::route_to(service, &ports, node, &self.labels(), view, plan)).collect()
    }

    fn create(&self, view: &View<'_>) -> Option<Change> {
        // The first name may be held by a balancer that the cloud is still releasing. A failover cannot wait for that.
        let is_free = |name: &String| view.get::<Service>(Key::new(NAMESPACE, name)).is_none();
        let name = (0..=u16::MAX).map(|attempt| self.name(attempt)).find(is_free)?;
        let mut metadata = endpoints::metadata(&name, &self.labels());
        // Hidden by yurthub, the Service is dialled by edge nodes at its cloud address and not at its cluster IP.
        metadata.annotations = Some([(DISCARD_SERVICE.into(), "true".into())].into());
        let spec = core::ServiceSpec {
            type_: Some(LOAD_BALANCER.into()),
            external_traffic_policy: Some("Local".into()),
            ports: Some(vec![endpoints::service_port(&self.port)]),
            ..Default::default()
        };
        let service = json!(core::Service { metadata, spec: Some(spec), status: None });
        Some(Change::create(SERVICE, service, "an active endpoint has no load balancer"))
    }

    fn name(&self, attempt: u16) -> String {
        let (gateway, Endpoint { traffic_name, node_name, .. }) = (self.gateway, self.endpoint);
        let sum = Sha256::digest(format!("{gateway}/{traffic_name}/{node_name}/{attempt}"));
        let suffix = format!("{:08x}", u32::from_be_bytes([sum[0], sum[1], sum[2], sum[3]]));
        names::with_suffix(
            &format!("x-raven-{traffic_name}-svc-{}", gateway.replace('.', "-")),
            &suffix,
            names::MAX_LABEL,
        )
    }
}
