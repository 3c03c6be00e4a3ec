//! The fleet's API: custom resources, their conversions, well-known keys, and the small pieces of Kubernetes' own API
//! that they are made of. Nothing here does I/O.
//!
//! A decoded resource is an [`Object`]: common [`Meta`] plus a body that holds only what we read. Such a value is never
//! written back whole, so a field we do not know is never dropped.
//!
//! Each custom resource has a module named for its kind. [`crd`] builds its definition, and [`conversion`] moves it
//! between versions. [`keys`] lists the labels and annotations, and [`reason`] the causes that conditions and Events name.

pub mod address;
pub mod clusterconfiguration;
pub mod condition;
pub mod conversion;
pub mod crd;
pub mod device;
pub mod deviceprofile;
pub mod deviceservice;
pub mod envbinding;
pub mod extent;
pub mod field;
pub mod field_names;
pub mod gateway;
pub mod json;
pub mod keys;
pub mod kind;
pub mod names;
pub mod node_conversion;
pub mod nodebucket;
pub mod nodepool;
pub mod openapi;
pub mod platformadmin;
pub mod poolservice;
pub mod protobuf;
pub mod reason;
pub mod rolloutaction;
pub mod rolloutpolicy;
pub mod selector;
pub mod spelling;
pub mod taint;
pub mod text;
pub mod time;
pub mod yurtappdaemon;
pub mod yurtappoverrider;
pub mod yurtappset;
pub mod yurtstaticset;

mod index;
mod key;
mod labels;
mod meta;
mod object;
mod record;

pub use index::Index;
pub use key::Key;
pub use kind::Kind;
pub use labels::Labels;
pub use meta::{Meta, Owner, Uid};
pub use object::{DecodeError, Object};
pub use reason::{ConditionType, Reason, Severity};
pub use record::{NotCompared, Record};
