//! From keys to writes. Deciding and executing are shared with the overlay; the rest serves a real cluster.

mod decide;
mod execute;
mod queue;
mod recorder;
mod worker;
mod writer;

pub use decide::Panicked;
pub(crate) use decide::{Decision, Reader, decide};
pub(crate) use execute::{Sink, execute};
pub(crate) use recorder::Recorder;
pub(crate) use worker::Worker;
pub use writer::{RateLimit, Writer};
