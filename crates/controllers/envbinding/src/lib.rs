//! EnvBinding: one application, patched per environment, delivered to many clusters.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
