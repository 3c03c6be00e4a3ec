//! The two ConfigMaps that raven-agent's chart installs.

use std::num::NonZeroU16;

use yurt_api::{Key, gateway::Traffic};
use yurt_kubernetes::cached::config_map::ConfigMap;
use yurt_runtime::{Enqueue, Plan, Selection, View, Watch};

use crate::{NAMESPACE, reasons};

pub(crate) const SWITCHES: &str = "raven-cfg";
pub(crate) const ADDRESSES: &str = "raven-agent-config";

/// Watches one of Raven's ConfigMaps, and calls `enqueue` when its data changes.
pub(crate) fn watch(
    name: &'static str,
    enqueue: impl Fn(&View<'_>, &mut Enqueue) + Send + Sync + 'static,
) -> Watch<ConfigMap> {
    let key = Key::new(NAMESPACE, name);
    Watch::<ConfigMap>::only(Selection::all().in_namespace(NAMESPACE).named(name)).enqueues(move |delta, view, keys| {
        if delta.both().any(|map| map.meta.key == key) && delta.changes(|map| &map.data) {
            enqueue(view, keys);
        }
    })
}

/// The key that switches `traffic` on, in [`SWITCHES`] and in an active endpoint's config.
pub(crate) fn switch(traffic: Traffic) -> &'static str {
    match traffic {
        Traffic::Proxy => "enable-l7-proxy",
        Traffic::Tunnel => "enable-l3-tunnel",
    }
}

pub(crate) fn is_on(traffic: Traffic, view: &View<'_>) -> bool {
    view.get::<ConfigMap>(Key::new(NAMESPACE, SWITCHES))
        .is_some_and(|map| map.data.get(switch(traffic)).is_some_and(|value| value.trim().eq_ignore_ascii_case("true")))
}

pub(crate) fn explain_off(traffic: Traffic) -> String {
    format!("{} is not true in ConfigMap {SWITCHES}", switch(traffic))
}

/// A port on which raven-agent listens.
#[derive(Clone, Copy)]
pub(crate) enum AgentListener {
    InternalHttp,
    InternalHttps,
    Public(Traffic),
}

impl AgentListener {
    /// The configured port. An address that cannot be read gives the default and a warning.
    pub(crate) fn port(self, view: &View<'_>, plan: &mut Plan) -> u16 {
        let (key, default) = match self {
            Self::InternalHttp => ("proxy-internal-insecure-addr", 10264),
            Self::InternalHttps => ("proxy-internal-secure-addr", 10263),
            Self::Public(traffic @ Traffic::Proxy) => ("proxy-external-addr", traffic.default_port()),
            Self::Public(traffic @ Traffic::Tunnel) => ("tunnel-bind-addr", traffic.default_port()),
        };
        let Some(map) = view.get::<ConfigMap>(Key::new(NAMESPACE, ADDRESSES)) else { return default };
        let Some(address) = map.data.get(key).filter(|address| !address.trim().is_empty()) else { return default };
        port_of(address.trim()).unwrap_or_else(|| {
            let message = format!("data.{key} is not host:port, so port {default} is used; write it like :{default}");
            plan.warn(&map, reasons::INVALID_ADDRESS, message);
            default
        })
    }
}

fn port_of(address: &str) -> Option<u16> {
    let (host, port) = address.rsplit_once(':')?;
    let is_bracketed = host.starts_with('[') && host.ends_with(']');
    parse_port(port).filter(|_| is_bracketed || !host.contains(':'))
}

pub(crate) fn parse_port(text: &str) -> Option<u16> {
    text.parse().ok().map(NonZeroU16::get)
}

/// The entries of a comma-separated list, trimmed and without the blank ones.
pub(crate) fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}
