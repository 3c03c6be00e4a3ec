//! Per-pool rendering and revisions, shared by the workload controllers.

pub mod content;
pub mod revision;
