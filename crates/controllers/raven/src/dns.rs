//! The hosts file by which the cloud resolves node names: to the proxy while it runs, otherwise to the nodes.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use yurt_api::{Key, Object, gateway::Traffic, kind::CONFIG_MAP};
use yurt_records::{config_map::ConfigMap, node::Node, service::Service};
use yurt_runtime::{
    Change, Controller, Declaration, Gauge, Grant, Plan, Reconciler, Sample, Settings, Verb, View, Watch,
};

use crate::{
    FAMILY_ALIAS, NAMESPACE, endpoints, internal_service,
    members::{internal_ip, is_ip},
    settings,
};

const MAP: &str = "edge-tunnel-nodes";
const FILE: &str = "tunnel-nodes";

/// The most that the API server stores in a ConfigMap.
const MAX_BYTES: usize = 1024 * 1024;
const WARN_AT_PERCENT: usize = 80;

/// Every write carries the whole fleet, and the kubelet takes far longer than this to show it to the DNS server.
const PAUSE_AFTER_WRITING: Duration = Duration::from_secs(3);

pub(crate) struct Dns;

impl Controller for Dns {
    const NAME: &'static str = "gateway-dns-controller";
    const ALIASES: &'static [&'static str] = &["gatewaydns", FAMILY_ALIAS];
    const ABOUT: &'static str = "Writes the hosts file that sends requests for nodes through Raven's proxy";
    const WORKERS: Option<(&'static str, u16)> = Some(("gateway-dns", 1));
    type Flags = ();

    fn declare((): (), _: &Settings) -> Result<Declaration> {
        let nodes = Watch::<Node>::all().wakes(|delta, _, wake| {
            if delta.changes(own_address) {
                wake.key(key());
            }
        });
        let proxy = endpoints::watch_services().wakes(|delta, _, wake| {
            if delta.both().any(|service| service.meta.key == internal_service::key()) {
                wake.key(key());
            }
        });
        let reconciler = Reconciler::new("gateway-dns", |_, view| Ok(plan(view)))
            .watch(nodes)
            .watch(proxy)
            .watch(settings::watch(settings::SWITCHES, |_, wake| wake.key(key())))
            .watch(settings::watch(MAP, |_, wake| wake.key(key())))
            .starts_with(key())
            .coalesce(PAUSE_AFTER_WRITING);
        Ok(Declaration::new()
            .reconciler(reconciler)
            .may(Grant::new(&[Verb::Create], CONFIG_MAP).in_namespace(NAMESPACE))
            .may(Grant::new(&[Verb::Patch], CONFIG_MAP).in_namespace(NAMESPACE).named(MAP))
            .gauge(Gauge {
                name: "yurt_manager_gateway_dns_bytes",
                help: "What Raven's hosts ConfigMap needs to hold every node. It can hold 1048576.",
                labels: &[],
                measure: |view| vec![Sample::new(&[], size(view.get::<ConfigMap>(key()).as_deref(), &hosts(view)))],
            }))
    }
}

fn key() -> Key {
    Key::new(NAMESPACE, MAP)
}

fn plan(view: &View<'_>) -> Plan {
    let (map, hosts) = (view.get::<ConfigMap>(key()), hosts(view));
    let size = size(map.as_deref(), &hosts);
    let Some(map) = map else {
        // Even when nothing fits: the DNS server mounts the map, and a warning needs an object to stand on.
        let text = if size > MAX_BYTES { "" } else { &hosts };
        let map = json!({"metadata": {"namespace": NAMESPACE, "name": MAP}, "data": {FILE: text}});
        return Plan::of(Change::create(CONFIG_MAP, map, "Raven's DNS server mounts it"));
    };

    let mut plan = Plan::new();
    let cure = "delete Nodes that no longer exist, or give nodes shorter names";
    if size > MAX_BYTES {
        let message = format!("data.{FILE} no longer fits in the 1 MiB of a ConfigMap and is not updated; {cure}");
        plan.wait(&message);
        plan.warn(&map, "HostsFileTooLarge", message);
        return plan;
    }
    if size * 100 >= MAX_BYTES * WARN_AT_PERCENT {
        let message = format!("data.{FILE} fills over {WARN_AT_PERCENT}% of the 1 MiB of a ConfigMap; {cure}");
        plan.warn(&map, "HostsFileNearlyFull", message);
    }
    if map.data.get(FILE) != Some(&hosts) {
        plan.then(Change::merge(&map, json!({"data": {FILE: hosts}}), "the nodes or their addresses changed"));
    }
    plan
}

fn hosts(view: &View<'_>) -> String {
    let service = view.get::<Service>(internal_service::key()).filter(|_| settings::is_on(Traffic::Proxy, view));
    let proxy = service.as_ref().map(|service| service.spec.cluster_ip.as_str()).filter(|address| is_ip(address));
    let line = |node: &Object<Node>| Some(format!("{}\t{}", proxy.or_else(|| own_address(node))?, node.meta.name()));
    let mut lines: Vec<String> = view.list::<Node>().iter().filter_map(|node| line(node)).collect();
    lines.sort_unstable();
    lines.join("\n")
}

fn own_address(node: &Object<Node>) -> Option<&str> {
    internal_ip(node).or_else(|| node.addresses("ExternalIP").filter(|address| is_ip(address)).last())
}

/// What the server would count for `map` with these hosts in it.
fn size(map: Option<&Object<ConfigMap>>, hosts: &str) -> usize {
    let others = map.into_iter().flat_map(|map| &map.data).filter(|(file, _)| *file != FILE);
    hosts.len() + others.map(|(_, text)| text.len()).sum::<usize>()
}
