//! Changing what runs in a live cluster: upgrading CRDs, sharing the webhook Service with upstream, and leaving.

mod crds;
mod definition;
mod dependents;
mod rights;
mod upstream;

#[cfg(test)]
mod tests;

pub use crds::{CrdUpgrade, Crds};
pub use definition::{converts, is_established, serves, storage_version};
pub use dependents::Dependents;
pub use rights::{RbacRule, are_upstreams, refuse_image_swap};
pub use upstream::{WebhookService, foreign_pod};
