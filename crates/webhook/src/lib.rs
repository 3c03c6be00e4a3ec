//! The TLS server behind admission and conversion, on every replica.
//!
//! [`WebhookServer`] answers reviews. [`CertificateManager`] gives it a certificate: `certificates` renews and stores
//! that, and `publish` keeps its CA and our [`WebhookEndpoint`] in our webhook configurations and CRDs.

pub mod reasons;

mod certificate_manager;
mod certificates;
mod endpoint;
mod publish;
mod serve;

pub use certificate_manager::{CertificateManager, WebhookReadiness};
pub use certificates::CertificateStorage;
pub use endpoint::{CONVERT_PATH, WebhookEndpoint};
pub use publish::FindUpstream;
pub use serve::{TrustedCallers, WebhookAccess, WebhookServer, serve_plain};
