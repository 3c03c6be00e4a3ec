//! Elects and configures the leader hubs of each pool.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
