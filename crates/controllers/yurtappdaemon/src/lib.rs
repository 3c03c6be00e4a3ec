//! YurtAppDaemon and YurtAppOverrider.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
