//! YurtAppSet: a tweaked workload in each pool.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
