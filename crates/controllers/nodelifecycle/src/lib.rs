//! Node heartbeats, conditions, taints and eviction.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
