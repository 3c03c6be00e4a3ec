//! The hosts file by which the cloud resolves node names: to the proxy while it runs, otherwise to the nodes.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use k8s_openapi::{api::core::v1 as core, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde_json::json;
use yurt_api::{Key, Object, gateway::Traffic, kind::CONFIG_MAP, reason::Reports};
use yurt_kubernetes::cached::{config_map::ConfigMap, node::Node, service::Service};
use yurt_runtime::{
    Change, Controller, Declaration, Gauge, GaugeSample, Grant, ManagerSettings, Plan, Reconciler, View, Watch,
};

use crate::{
    FAMILY_ALIAS, NAMESPACE, endpoints, internal_service,
    members::{internal_ip, is_ip},
    reasons, settings,
};

const MAP: &str = "edge-tunnel-nodes";
const FILE: &str = "tunnel-nodes";

/// The most that the API server stores in a ConfigMap.
const MAX_BYTES: usize = 1024 * 1024;
const WARN_AT_PERCENT: usize = 80;
/// How many of the nodes that do not fit get an Event of their own.
const MAX_TOLD: usize = 100;

/// Every write carries the whole fleet, and the kubelet takes far longer than this to show it to the DNS server.
const PAUSE_AFTER_WRITING: Duration = Duration::from_secs(3);

pub(crate) struct DnsController;

impl Controller for DnsController {
    const NAME: &'static str = "gateway-dns-controller";
    const ALIASES: &'static [&'static str] = &["gatewaydns", FAMILY_ALIAS];
    const ABOUT: &'static str = "Writes the hosts file that sends requests for nodes through Raven's proxy";
    const WORKERS: Option<(&'static str, u16)> = Some(("gateway-dns", 1));
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS];
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let nodes = Watch::<Node>::all().enqueues(|delta, _, enqueue| {
            if delta.changes(own_address) {
                enqueue.key(key());
            }
        });
        let proxy = endpoints::watch_services().enqueues(|delta, _, enqueue| {
            if delta.both().any(|service| service.meta.key == internal_service::key()) {
                enqueue.key(key());
            }
        });
        let reconciler = Reconciler::new("gateway-dns", |_, view| Ok(plan(view)))
            .watch(nodes)
            .watch(proxy)
            .watch(settings::watch(settings::SWITCHES, |_, enqueue| enqueue.key(key())))
            .watch(settings::watch(MAP, |_, enqueue| enqueue.key(key())))
            .starts_with(key())
            .coalesce(PAUSE_AFTER_WRITING);
        Ok(Declaration::new()
            .reconciler(reconciler)
            .may(Grant::create_by_name(CONFIG_MAP, MAP).in_namespace(NAMESPACE))
            .gauge(Gauge {
                name: "yurt_manager_gateway_dns_bytes",
                help: "What Raven's hosts ConfigMap needs to hold every node. It can hold 1048576.",
                labels: &[],
                measure: |view| {
                    vec![GaugeSample::new(&[], size(view.get::<ConfigMap>(key()).as_deref(), &hosts(&lines(view))))]
                },
            }))
    }
}

fn key() -> Key {
    Key::new(NAMESPACE, MAP)
}

/// A node and its line.
type HostsLine = (Arc<Object<Node>>, String);

fn plan(view: &View<'_>) -> Plan {
    let (map, mut lines) = (view.get::<ConfigMap>(key()), lines(view));
    let left_out = split_off_excess(&mut lines, MAX_BYTES.saturating_sub(size(map.as_deref(), "")));
    let hosts = hosts(&lines);
    let Some(map) = map else {
        let metadata = ObjectMeta { namespace: Some(NAMESPACE.into()), name: Some(MAP.into()), ..Default::default() };
        let map = json!(core::ConfigMap { metadata, data: Some([(FILE.into(), hosts)].into()), ..Default::default() });
        return Plan::of(Change::create_by_name(CONFIG_MAP, map, "Raven's DNS server mounts it"));
    };

    let mut plan = Plan::new();
    let cure = "delete Nodes that no longer exist, or give nodes shorter names";
    if !left_out.is_empty() {
        let message = format!("data.{FILE} lacks the nodes that do not fit in the 1 MiB of a ConfigMap; {cure}");
        plan.wait(reasons::HOSTS_FILE_TOO_LARGE, &message);
        plan.warn(&map, reasons::HOSTS_FILE_TOO_LARGE, message);
        for (node, _) in left_out.iter().take(MAX_TOLD) {
            plan.warn(node, reasons::NOT_IN_HOSTS_FILE, format!("It does not fit in Raven's ConfigMap {MAP}; {cure}"));
        }
    } else if size(Some(&map), &hosts) * 100 >= MAX_BYTES * WARN_AT_PERCENT {
        let message = format!("data.{FILE} fills over {WARN_AT_PERCENT}% of the 1 MiB of a ConfigMap; {cure}");
        plan.warn(&map, reasons::HOSTS_FILE_NEARLY_FULL, message);
    }
    if map.data.get(FILE) != Some(&hosts) {
        plan.then(Change::merge(&map, json!({"data": {FILE: hosts}}), "the nodes or their addresses changed"));
    }
    plan
}

fn lines(view: &View<'_>) -> Vec<HostsLine> {
    let service = view.get::<Service>(internal_service::key()).filter(|_| settings::is_on(Traffic::Proxy, view));
    let proxy = service.as_ref().map(|service| service.spec.cluster_ip.as_str()).filter(|address| is_ip(address));
    let line = |node: &Object<Node>| Some(format!("{}\t{}", proxy.or_else(|| own_address(node))?, node.meta.name()));
    view.list::<Node>().into_iter().filter_map(|node| line(&node).map(|line| (node, line))).collect()
}

/// Takes out the entries that do not fit in `room`: those with the longest names, and of those the newest.
fn split_off_excess(lines: &mut Vec<HostsLine>, room: usize) -> Vec<HostsLine> {
    lines.sort_by_key(|(node, _)| (node.meta.name().len(), node.meta.created));
    // The last line has no line break.
    let ends = lines.iter().scan(0, |start, (_, line)| {
        *start += line.len() + 1;
        Some(*start - 1)
    });
    let fitting = ends.take_while(|end| *end <= room).count();
    lines.split_off(fitting)
}

fn hosts(lines: &[HostsLine]) -> String {
    let mut lines: Vec<&str> = lines.iter().map(|(_, line)| line.as_str()).collect();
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
