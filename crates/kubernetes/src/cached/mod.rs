//! What the cache keeps of the Kubernetes kinds that several controllers read. Sharing a record shares its watch.
//!
//! A kind that only one controller reads has its record in that controller's crate.

pub mod config_map;
pub mod endpoints;
pub mod lease;
pub mod node;
pub mod pod;
pub mod service;

mod field_numbers;
