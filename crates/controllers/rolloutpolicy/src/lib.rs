//! RolloutPolicy: its admission and status.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
