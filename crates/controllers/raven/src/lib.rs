//! The cloud side of Raven, which connects sites that share no network.
//!
//! ```text
//! Nodes → pickup → Gateway.status → public Services
//!                                 → internal Service → DNS
//! ```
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
    Registration::of::<pickup::Pickup>(),
    Registration::of::<dns::Dns>(),
    Registration::of::<internal_service::InternalService>(),
    Registration::of::<public_service::PublicService>(),
];

/// raven-agent looks here, whatever `--working-namespace` says.
const NAMESPACE: &str = "kube-system";

/// The name under which the four controllers were once one.
const FAMILY_ALIAS: &str = "ravenl3";
