//! Certificates for a pool coordinator.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
