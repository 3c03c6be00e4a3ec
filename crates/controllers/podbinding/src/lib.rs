//! Keeps the pods of autonomous nodes and sites on their nodes and in service while the link is down.
//!
//! [`yurt_autonomy`] says which nodes are protected, and this crate acts on that:
//!
//! - [`binding`] gives their pods the [`tolerations`] that prevent eviction.
//! - [`site`] decides when an autonomous site gives a node up as dead.
//! - [`service`] keeps their pods ready in Endpoints and EndpointSlices.
//! - [`unbinding`] undoes this work while the controller is off, unless a [`lease`] shows that another manager runs it.
//!
//! [`host_network`] is a webhook that has nothing to do with outages.

mod binding;
mod checks;
mod host_network;
mod lease;
mod reasons;
mod service;
mod site;
#[cfg(test)]
mod tests;
mod tolerations;
mod unbinding;

use std::time::Duration;

use anyhow::Result;
use yurt_api::{kind, nodepool, reason::Reports};
use yurt_runtime::{Controller, Declaration, Grant, ManagerSettings, Registration, Verb, checks::Check, flags};

pub use self::lease::announce;

/// The name of the controller `podbinding`.
pub const NAME: &str = "pod-binding-controller";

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
    const NAME: &'static str = NAME;
    const ALIASES: &'static [&'static str] = &["podbinding"];
    const ABOUT: &'static str = "Keeps pods on autonomous nodes and sites while their link is down";
    const WORKERS: Option<(&'static str, u16)> = Some(("podbinding", 5));
    const STAND_INS: &'static [Registration] = unbinding::STAND_INS;
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS, yurt_autonomy::reasons::REPORTS];
    const CHECKS: &'static [Check] = checks::CHECKS;
    type Flags = Flags;

    fn declare(flags: Flags, settings: &ManagerSettings) -> Result<Declaration> {
        let declaration = lease::grants(settings).into_iter().fold(Declaration::new(), Declaration::may);
        Ok(declaration
            .reconciler(binding::reconciler())
            .reconciler(site::reconciler(flags.node_monitor_grace_period))
            .gauge(site::DARK)
            .gauge(site::SILENT_NODES)
            .may(Grant::new(&[Verb::Patch], kind::POD))
            .may(Grant::new(&[Verb::Patch], kind::NODE))
            .may(Grant::status(nodepool::KIND)))
    }
}
