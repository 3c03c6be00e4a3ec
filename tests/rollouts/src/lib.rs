//! Black-box tests of rollouts. The real controllers run in memory, and the tests play Kubernetes and the operator.
//!
//! The tests see only objects, their statuses and Events. They ask the engine for nothing but where to store readings.

#[cfg(test)]
mod fleet;
#[cfg(test)]
mod kubernetes;
#[cfg(test)]
mod model;
#[cfg(test)]
mod rules;
