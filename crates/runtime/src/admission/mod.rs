//! Admission webhooks as pure functions from a request and a view to a response. The `yurt-webhook` crate serves them.

pub(crate) mod field_check;
mod hook;
mod request;
mod response;
mod review_client;
pub(crate) mod warning;

pub use hook::{AdmissionPhase, Hook, configuration};
pub use request::{AdmissionRequest, Operation, UserInfo};
pub use response::{AdmissionDenial, AdmissionResponse, DryRun, DryRunErrorMapper};
pub use review_client::{ReviewClient, Throttled};
