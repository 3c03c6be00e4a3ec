//! Kubernetes' own rules, each stated once, and the forms in which its kinds are cached. Nothing here does I/O.
//!
//! - Reading a manifest: [`quantity`], [`selector`] and [`toleration`], from which [`placement`] works out the nodes
//!   that a DaemonSet runs on.
//! - What the API server does to a write: [`merge`] and [`defaults`].
//! - Comparing two objects: [`content`] says whether they mean the same, and [`disruption`] what the difference does
//!   to pods.
//! - Caching: [`cached`] holds the few fields that controllers read of each built-in kind, and [`protobuf`] decodes
//!   just those fields.

pub mod cached;
pub mod container;
pub mod content;
pub mod defaults;
pub mod disruption;
pub mod merge;
pub mod placement;
pub mod protobuf;
pub mod quantity;
pub mod selector;
pub mod toleration;
