//! What to do, as pure functions of the cached objects and of what was read from EdgeX.
//!
//! Nothing here can reach EdgeX. A write to it is a value, [`entry::EntryWrite`] or [`desired::PropertyWrite`], which
//! [`crate::reconcile`] has carried out before it asks what follows from the result.

pub(crate) mod desired;
pub(crate) mod entry;
pub(crate) mod import;
pub(crate) mod properties;
pub(crate) mod sync_action;
mod teardown;
