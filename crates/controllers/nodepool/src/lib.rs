//! Node pools: membership, attributes, buckets and their webhooks.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
