//! The cloud side of Raven, which connects sites that share no network.
//!
//! ```text
//! Nodes → pickup → Gateway.status → public Services
//!                                 → internal Service → DNS
//! ```
//!
//! Each step is a controller: `pickup`, `public_service`, `internal_service` and `dns`. They share `members` (what is read
//! of a node), `settings` (raven-agent's ConfigMaps) and `endpoints` (Services that lead to nodes). `admission` and
//! `replicas` default and check a Gateway.
//!
//! raven-agent reads all of these, and writes what it learns about its node to `Gateway.spec`.

mod admission;
mod checks;
mod dns;
mod endpoints;
mod internal_service;
mod members;
mod pickup;
mod public_service;
mod reasons;
mod replicas;
mod settings;
mod status_rows;
#[cfg(test)]
mod tests;

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[
    Registration::of::<pickup::PickupController>(),
    Registration::of::<dns::DnsController>(),
    Registration::of::<internal_service::InternalServiceController>(),
    Registration::of::<public_service::PublicServiceController>(),
];

/// raven-agent looks here, whatever `--working-namespace` says.
const NAMESPACE: &str = "kube-system";

/// The name under which the four controllers were once one.
const FAMILY_ALIAS: &str = "ravenl3";
