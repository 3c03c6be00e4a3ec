//! The TLS server behind admission and conversion, on every replica.
//!
//! [`Server`] answers reviews. [`Keeper`] gives it a certificate, and keeps that certificate's CA and our address in
//! our webhook configurations and CRDs.

pub mod reasons;

mod certificates;
mod endpoint;
mod keeper;
mod publish;
mod serve;

pub use certificates::Storage;
pub use endpoint::{CONVERT_PATH, Endpoint};
pub use keeper::{Keeper, Readiness};
pub use publish::FindUpstream;
pub use serve::{Access, Server, TrustedCallers, serve_plain};
pub use yurt_runtime::admission::configuration;
