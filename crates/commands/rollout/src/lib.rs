//! `yurt-manager rollout`: follows one workload's rollout, and asks the manager to act on it.
//!
//! ```text
//! WorkloadArgument ─► Workload ─► WorkloadSnapshot ─┬─► ProgressReport
//!                                                   ├─► HistoryReport
//!                                   ActionRequest ──┴─► RolloutAction ─► the manager's answer ─► ActionReport
//! ```
//!
//! `workload` finds the workload and reads what is reported of it. `progress` judges that, and `follow` does so until
//! there is a result. `action` holds the verbs that create a RolloutAction. No decision about a rollout is made here.
//!
//! Everything is read by polling a few small objects. That needs no right to watch or to list ConfigMaps, and a broken
//! connection loses nothing. The JSON form of each report is an interface: add fields, and never rename one.

mod action;
mod follow;
mod history;
mod poll;
mod progress;
mod table;
#[cfg(test)]
mod tests;
mod workload;

pub use self::{
    action::{ActionOutcome, ActionReport, ActionRequest},
    follow::{FollowEvent, ProgressReader},
    history::HistoryReport,
    poll::Deadline,
    progress::{ProgressOutcome, ProgressReport},
    workload::{NamespaceSearch, Workload, WorkloadArgument, short_names},
};
