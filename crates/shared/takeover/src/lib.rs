//! Reads and writes the records of a takeover.
//!
//! A controller that starts in a cluster that another manager ran must not disturb what it finds there. All
//! controllers do that in the same way, and with the same words:
//!
//! 1. While there is no **record**, the controller is at **first sight**. It notes what differs from what it would
//!    have made itself.
//! 2. It **adopts** the objects by writing that down as the record. The record lives in the cluster, so a restart is
//!    never a first sight.
//! 3. It leaves alone what the record lists, until a user edits the object or gives an [`OptIn`].
//!
//! A record is kept in one of three places. Released versions have stored them, so no name or format may change.
//!
//! | Place | Use it when | Used by |
//! |---|---|---|
//! | [`ConfigMapRecord`] | there are too many objects to write to each | node pools, node conversion, service topology |
//! | [`AnnotationRecord`] | each object is adopted by itself | DaemonSets, revisions, static pods, PlatformAdmin, edge runtime |
//! | [`ConditionRecord`] | the object's status is ours, and users should see the result | YurtAppDaemon |
//!
//! Two things are adopted without this crate. The webhook server lies below it, and notes by itself that it has
//! shortened upstream's timeouts. Raven finds its Services by their labels, and so needs no record.

mod annotation;
mod condition;
mod config_map;
mod opt_in;

pub use annotation::AnnotationRecord;
pub use condition::ConditionRecord;
pub use config_map::{ConfigMapRecord, RecordEntries};
pub use opt_in::OptIn;
