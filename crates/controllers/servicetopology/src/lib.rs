//! Resends endpoints when the topology of a Service changes.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
