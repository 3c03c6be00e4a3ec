//! Kubernetes' own rules, each stated once, and the forms in which its kinds are cached. Nothing here does I/O.

pub mod cached;
pub mod protobuf;
