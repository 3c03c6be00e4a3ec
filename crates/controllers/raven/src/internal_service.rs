//! The Service through which the cloud reaches the proxies. Its cluster IP is in DNS and in certificates, so it is
//! changed in place and never replaced.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::Result;
use k8s_openapi::api::core::v1 as core;
use serde_json::json;
use yurt_api::{
    Index, Key, Labels, Object,
    gateway::{self, Gateway, Traffic},
    kind::{ENDPOINTS, SERVICE},
    reason::Reports,
};
use yurt_kubernetes::cached::{
    node::Node,
    service::{Port, Service},
};
use yurt_runtime::{
    Change, Controller, CustomKinds, Declaration, Delta, Enqueue, Grant, ManagerSettings, Plan, Reconciler, Verb, View,
    Watch,
};

use crate::{
    FAMILY_ALIAS, NAMESPACE,
    endpoints::{self, RavenEndpoints},
    members::gateway_of,
    reasons,
    settings::{self, AgentListener},
};

const NAME: &str = "x-raven-proxy-internal-svc";
/// Each port also takes room in the Service's `managedFields`, so many more would not fit in one object.
const MAX_PORTS: usize = 2000;

/// The exposed gateways. All have the same index key, which is the empty string.
static EXPOSED: Index<Gateway> =
    Index::new(|gateway| gateway.spec.is_exposed().then(Default::default).into_iter().collect());

pub(crate) struct InternalServiceController;

impl Controller for InternalServiceController {
    const NAME: &'static str = "gateway-internal-service-controller";
    const ALIASES: &'static [&'static str] = &["gatewayinternalservice", FAMILY_ALIAS];
    const ABOUT: &'static str = "Keeps the Service through which the cloud reaches Raven's proxies";
    const WORKERS: Option<(&'static str, u16)> = Some(("gateway-internal-svc", 1));
    const DEFINES: CustomKinds = &[&gateway::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS];
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let gateways = Watch::<Gateway>::all().index(&EXPOSED).enqueues(|delta, _, enqueue| {
            if delta.both().any(|gateway| gateway.spec.is_exposed())
                && delta.changes(|gateway| (&gateway.spec, &gateway.status.active_endpoints))
            {
                enqueue.key(key());
            }
        });
        let nodes = Watch::<Node>::all().enqueues(|delta, _, enqueue| {
            if delta.both().any(|node| gateway_of(&node.meta).is_some()) && delta.changes(endpoints::candidates) {
                enqueue.key(key());
            }
        });
        let reconciler = Reconciler::new("gateway-internal-service", |_, view| Ok(plan(view)))
            .watch(gateways)
            .watch(nodes)
            .watch(endpoints::watch_services().enqueues(|delta, _, enqueue| enqueue_if_ours(&delta, enqueue)))
            .watch(endpoints::watch().enqueues(|delta, _, enqueue| enqueue_if_ours(&delta, enqueue)))
            .watch(settings::watch(settings::SWITCHES, |_, enqueue| enqueue.key(key())))
            .watch(settings::watch(settings::ADDRESSES, |_, enqueue| enqueue.key(key())));
        let declaration = Declaration::new().reconciler(reconciler);
        Ok([SERVICE, ENDPOINTS].into_iter().fold(declaration, |declaration, kind| {
            declaration
                .may(Grant::create_by_name(kind, NAME).in_namespace(NAMESPACE))
                .may(Grant::new(&[Verb::Delete], kind).in_namespace(NAMESPACE).named(NAME))
        }))
    }
}

pub(crate) fn key() -> Key {
    Key::new(NAMESPACE, NAME)
}

fn enqueue_if_ours<R>(delta: &Delta<'_, R>, enqueue: &mut Enqueue) {
    enqueue.all(delta.both().map(|object| &object.meta.key).filter(|changed| **changed == key()).cloned());
}

fn plan(view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let (exposed, service) = (view.find(&EXPOSED, ""), view.get::<Service>(key()));
    if exposed.is_empty() || !settings::is_on(Traffic::Proxy, view) {
        let reason = if exposed.is_empty() { "no gateway is exposed" } else { "the proxy is switched off" };
        let service = service.filter(|live| !live.meta.terminating).map(|live| Change::delete(&live, reason));
        let endpoints = view.get::<RavenEndpoints>(key()).filter(|live| !live.meta.terminating);
        plan.then_all(service.into_iter().chain(endpoints.map(|live| Change::delete(&live, reason))));
        return plan;
    }

    let live_ports = service.as_ref().map_or(&[][..], |service| &service.spec.ports);
    let mut ports = wanted_ports(&exposed, live_ports, view, &mut plan);
    if ports.is_empty() {
        for gateway in &exposed {
            let message = "No exposed gateway lists a port for the proxy; set spec.proxyConfig.proxyHTTPSPort to 10250";
            plan.warn(gateway, reasons::NO_PROXY_PORTS, message);
        }
        // A Service cannot be without ports.
        ports = live_ports.to_vec();
    }

    match &service {
        None if ports.is_empty() => plan.wait(reasons::NO_PROXY_PORTS, "no exposed gateway lists a port for the proxy"),
        None => {
            let metadata = endpoints::metadata(NAME, &Labels::from_iter([("app", "raven")]));
            let ports = Some(ports.iter().map(endpoints::service_port).collect());
            let spec = core::ServiceSpec { type_: Some("ClusterIP".into()), ports, ..Default::default() };
            let service = json!(core::Service { metadata, spec: Some(spec), status: None });
            plan.then(Change::create_by_name(SERVICE, service, "a gateway is exposed"));
        }
        Some(service) if service.meta.terminating => {
            plan.wait(reasons::PROXY_SERVICE_TERMINATING, "the old Service is still being deleted");
        }
        Some(service) => {
            let is_current = ports.len() == live_ports.len() && ports.iter().all(|port| live_ports.contains(port));
            let new_ports = (!is_current)
                .then(|| Change::merge(service, json!({"spec": {"ports": ports}}), "the proxy's ports changed"));
            let proxies = exposed.iter().flat_map(|gateway| gateway.status.active(Traffic::Proxy));
            let nodes = proxies.map(|endpoint| endpoint.node_name.as_str());
            let new_endpoints = endpoints::route_to(service, &ports, nodes, &Labels::default(), view, &mut plan);
            plan.then_all(new_ports.into_iter().chain(new_endpoints));
        }
    }
    plan
}

/// Each port number, with the ports that gateways want under it.
type PortRequests<'g> = BTreeMap<u16, Vec<(Port, &'g Object<Gateway>)>>;

/// The gateways that list the fewest ports come first, so one that lists too many loses only its own.
fn port_requests<'g>(exposed: &'g [Arc<Object<Gateway>>], view: &View<'_>, plan: &mut Plan) -> PortRequests<'g> {
    let schemes = [
        ("https", AgentListener::InternalHttps.port(view, plan)),
        ("http", AgentListener::InternalHttp.port(view, plan)),
    ];
    let mut gateways: Vec<_> = exposed.iter().map(|gateway| (gateway, listed_ports(gateway))).collect();
    gateways.sort_by_key(|(_, [https, http])| https.len() + http.len());

    let mut port_requests = PortRequests::new();
    for (gateway, lists) in gateways {
        let mut left_out = 0;
        for ((scheme, target), numbers) in schemes.into_iter().zip(lists) {
            for number in numbers {
                if port_requests.len() < MAX_PORTS || port_requests.contains_key(&number) {
                    let port = endpoints::port(&format!("{scheme}-{number}"), "TCP", number, target);
                    port_requests.entry(number).or_default().push((port, &**gateway));
                } else {
                    left_out += 1;
                }
            }
        }
        if left_out > 0 {
            let message = format!(
                "spec.proxyConfig: all gateways together can have {MAX_PORTS} ports, so {left_out} are left out; list fewer"
            );
            plan.warn(gateway, reasons::TOO_MANY_PROXY_PORTS, message);
        }
    }
    port_requests
}

/// For HTTPS and for HTTP.
fn listed_ports(gateway: &Gateway) -> [BTreeSet<u16>; 2] {
    let config = &gateway.spec.proxy_config;
    [&config.https_ports, &config.http_ports]
        .map(|list| settings::entries(list).filter_map(settings::parse_port).collect())
}

/// One port for each number that any gateway lists, sorted by name.
fn wanted_ports(exposed: &[Arc<Object<Gateway>>], live: &[Port], view: &View<'_>, plan: &mut Plan) -> Vec<Port> {
    let mut ports = Vec::new();
    for (number, port_requests) in port_requests(exposed, view, plan) {
        let current = live.iter().find(|port| port.port == i32::from(number) && port.protocol == "TCP");
        // If one number is listed under both schemes, the one in service stays; failing that, HTTPS wins.
        let rank =
            |port: &&Port| (current.is_some_and(|current| current.name == port.name), port.name.starts_with("https"));
        let Some(winner) = port_requests.iter().map(|(port, _)| port).max_by_key(rank) else { continue };
        for (_, gateway) in port_requests.iter().filter(|(port, _)| port.name != winner.name) {
            let message = format!(
                "spec.proxyConfig: port {number} is listed for both HTTP and HTTPS, and is served as {}; list it for one",
                winner.name
            );
            plan.warn(*gateway, reasons::PROXY_PORT_CONFLICT, message);
        }
        ports.push(Port { others: current.map(|port| port.others.clone()).unwrap_or_default(), ..winner.clone() });
    }
    ports.sort_by(|a, b| a.name.cmp(&b.name));
    ports
}
