//! YurtStaticSet: upgrades of static pods.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
