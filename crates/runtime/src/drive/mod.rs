//! From keys to writes. Deciding and executing are shared with the simulator; the rest serves a real cluster.

mod backoff;
mod decide;
mod execute;
mod memo;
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
