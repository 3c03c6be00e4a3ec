//! From keys to writes. A `worker` takes a key from its `queue`, has `decide` run the planner, and has `execute` send the
//! plan through the `writer`. Deciding and executing are shared with the simulator; the rest serves a real cluster.

mod backoff;
mod decide;
mod execute;
mod last_plan;
mod plan_sender;
mod queue;
mod recorder;
mod sweep;
mod turn;
mod worker;
mod writer;

pub(crate) use decide::decide;
pub use decide::{Decision, Panicked, QueryReader, plan_for};
pub use execute::{ChangeSender, ChangeSink, ExecutionReport, execute};
pub(crate) use recorder::Recorder;
pub use sweep::SweepSummary;
pub(crate) use worker::Worker;
pub use writer::{RateLimit, Writer};
