//! Installs and removes yurthub as nodes join and leave pools.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
