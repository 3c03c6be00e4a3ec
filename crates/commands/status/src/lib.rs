//! The fleet at a glance, for `yurt-manager status`.
//!
//! ```text
//! Query ─► Survey (watches, and the planners' opinions) ─► Report ─► Screen, JSON or YAML
//! ```
//!
//! Nothing here writes to the cluster. Readiness is read from the objects themselves, so it holds whoever leads.

mod consultation;
mod explanation;
mod items;
mod leader;
mod outcome;
mod query;
mod report;
mod screen;
mod sites;
mod survey;
#[cfg(test)]
mod tests;
mod text;
mod topic;

pub use outcome::Outcome;
pub use query::Query;
pub use report::{Health, Report};
pub use screen::Screen;
pub use survey::Survey;
pub use text::printable;
pub use topic::planner_names;
