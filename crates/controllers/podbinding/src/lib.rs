//! Autonomy for nodes and sites.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
