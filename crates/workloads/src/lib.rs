//! Per-pool rendering and revisions, shared by the workload controllers.
