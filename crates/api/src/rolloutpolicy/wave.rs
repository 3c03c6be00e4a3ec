//! What lies ahead of one wave of a rollout. It is worked out on request and never stored.

use jiff::Timestamp;

use crate::Reason;

/// A wave that has sites to update.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WaveSchedule {
    pub name: String,
    /// The pools that the change is for, sorted.
    pub pools: Vec<String>,
    /// What it has yet to wait for, in the order in which it meets them.
    pub gates: Vec<WaveGate>,
    pub start: WaveStart,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaveGate {
    pub reason: Reason,
    /// A few words, such as `a soak of 1h`.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WaveStart {
    Passed,
    Begun,
    /// If every site is ready at once and nobody keeps it waiting.
    NotBefore(Timestamp),
    /// No window opens for it, or for an earlier wave.
    #[default]
    Unknown,
}
