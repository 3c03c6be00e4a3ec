//! Autonomy for nodes and sites: pods outlast a lost link, and stay in service meanwhile.
//!
//! [`yurt_records::autonomy`] says which nodes are protected. Here `binding` makes their pods' tolerations say the
//! same, `site` decides when a site gives a node up, and `service` keeps endpoints ready.

mod binding;
mod host_network;
mod service;
mod site;
#[cfg(test)]
mod tests;
mod tolerations;

use std::time::Duration;

use anyhow::Result;
use yurt_api::{kind, nodepool};
use yurt_runtime::{Controller, Declaration, Grant, Registration, Settings, Verb, flags};

pub const CONTROLLERS: &[Registration] = &[
    Registration::of::<PodBinding>(),
    Registration::of::<host_network::PodWebhook>(),
    Registration::of::<service::EndpointsWebhook>(),
    Registration::of::<service::EndpointSliceWebhook>(),
];

struct PodBinding;

#[derive(clap::Args)]
struct Flags {
    /// How long a node may be silent before it counts as unreachable. By default 40s, and 50s from Kubernetes 1.32
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    node_monitor_grace_period: Option<Duration>,
}

impl Controller for PodBinding {
    const NAME: &'static str = "pod-binding-controller";
    const ALIASES: &'static [&'static str] = &["podbinding"];
    const ABOUT: &'static str = "Keeps pods on autonomous nodes and sites while their link is down";
    const WORKERS: Option<(&'static str, u16)> = Some(("podbinding", 5));

    type Flags = Flags;

    fn declare(flags: Flags, _: &Settings) -> Result<Declaration> {
        Ok(Declaration::new()
            .reconciler(binding::reconciler())
            .reconciler(site::reconciler(flags.node_monitor_grace_period))
            .gauge(site::DARK)
            .gauge(site::SILENT_NODES)
            .may(Grant::new(&[Verb::Patch], kind::POD))
            .may(Grant::new(&[Verb::Patch], kind::NODE))
            .may(Grant::status(nodepool::KIND)))
    }
}
