//! A load balancer in each pool.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
