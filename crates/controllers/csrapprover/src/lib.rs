//! Approves the certificate requests of edge components.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
