//! EdgeX in each pool.

pub const CONTROLLERS: &[yurt_runtime::Registration] = &[];
