//! Raven gateways, their DNS and their Services.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
