//! Decides which sites get a workload's new version now, for every kind of workload. It follows a RolloutPolicy if the
//! workload names one.
//!
//! ```text
//! desired content of each site → observed evidence → holds → the sites that move now
//! ```
//!
//! A controller describes its workload as [`RolloutTarget`]s: one for each pool if it runs a Deployment or StatefulSet
//! there, one for each node if it runs a pod there. Each has the [`SiteContent`] that it should get, the content that
//! was last applied, and the [`Evidence`] of what runs. Sites are compared by content alone, so it makes no difference
//! whether a change came from the spec, an overrider or a pool's labels.
//!
//! ```text
//! let rollout = Rollout::of(view, KIND, &workload.meta, checkpoint);
//! let decision = rollout.decide(&described, |target, _| own_budget.take(target), &mut plan);
//! plan.then_all(decision.moves.iter().map(carry_out));
//! ```
//!
//! Progress is kept in a [`RolloutRecord`], which the plan writes before any site is touched. So a crash or a new leader
//! can repeat a move, and can never forget one.
//!
//! `rollout` is the entry point. It reads the policy (`policy`, `window`, `freeze`, `check`, `query`), what people have asked
//! (`action`) and the stored `progress` and `history` (`record`). It calls the pure `planner`, and adds the record's
//! writes, the `events` and the answers to actions to the plan. `target` is what goes in, and `decision` what comes out.
//! Each cause of waiting is a `hold`, which has one of the `reasons`.

pub mod action;
mod check;
mod clock;
mod decision;
mod events;
mod freeze;
mod history;
mod hold;
mod planner;
mod policy;
mod progress;
mod query;
pub mod reasons;
pub mod record;
pub mod refusal;
mod rollout;
mod target;
#[cfg(test)]
mod tests;
mod user_text;
mod watch;
mod window;

pub use check::ParsedCheck;
pub use decision::{MoveDirection, RetainedRevisions, RolloutDecision, TargetMove};
pub use history::{AppliedAction, HistoryEntry, RolloutOutcome};
pub use policy::ParsedPolicy;
pub use query::QueryTemplate;
pub use record::{RolloutRecord, RolloutSummary};
pub use rollout::Rollout;
pub use target::{
    AppliedContent, Digest, Evidence, NoEvidence, PullEvidence, ReadyPods, RolloutTarget, RolloutWorkload, SiteContent,
    WorkloadLayout,
};
pub use watch::{declare, watch};
pub use window::time_zone;
