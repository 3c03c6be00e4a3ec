//! Black-box tests of rollouts. The real controllers run in memory, and the tests play Kubernetes and the operator.
//!
//! Nothing here uses a type of the engine: only objects, their statuses and Events.

#[cfg(test)]
mod fleet;
#[cfg(test)]
mod kubernetes;
#[cfg(test)]
mod model;
#[cfg(test)]
mod rules;
