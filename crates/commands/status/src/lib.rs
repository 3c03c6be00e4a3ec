//! `yurt-manager status`: the fleet at a glance.
//!
//! ```text
//! StatusQuery ─► StatusWatcher (watches, and what the planners say) ─► StatusReport ─► text, JSON or YAML
//! ```
//!
//! This crate knows no controller. `catalog` holds the kinds and reasons that the controllers declare, and `planners`
//! finds the reconcilers that explain a kind. `sites` adds what only pods and Events know of a workload's sites, and
//! `rollout` what people have asked of it and can ask next.
//!
//! Nothing here writes to the cluster. Health is read from the objects themselves, so it is right whoever leads.

mod catalog;
mod explanation;
mod fail_on;
mod leader;
mod planners;
mod query;
mod report;
mod rollout;
mod sites;
#[cfg(test)]
mod tests;
mod text;
mod watcher;

pub use catalog::StatusCatalog;
pub use fail_on::FailOnResult;
pub use query::StatusQuery;
pub use report::StatusReport;
pub use text::{StatusPrinter, printable};
pub use watcher::StatusWatcher;
