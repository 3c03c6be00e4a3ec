//! Upgrades of daemon pods, and image preheating.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
