//! Which pools may move now, for every kind of workload.
//!
//! A controller describes its workload as [`Unit`]s: one for each pool if it runs a Deployment or StatefulSet there,
//! one for each node if it runs a pod there. [`Rollout::decide`] answers which units go to which revision.
//!
//! ```text
//! if let Some(rollout) = Rollout::of(view, KIND, &workload.meta, &mut plan) {
//!     let decision = rollout.decide(&target, &units, |unit| own_budget.take(unit), &mut plan);
//!     plan.then_all(decision.moves.iter().map(carry_out));
//! }
//! ```
//!
//! Progress is kept in a [`ledger`], which the plan writes before any unit is touched. So a crash or a new leader can
//! repeat a move, and can never forget one.

pub mod ledger;

mod decide;
mod policy;
mod progress;
mod rollout;
mod summary;
#[cfg(test)]
mod tests;
mod trial;
mod unit;
mod window;

pub use policy::Policy;
pub use progress::Progress;
pub use rollout::{Rollout, declare, watch};
pub use unit::{Decision, Health, Target, Unit};
