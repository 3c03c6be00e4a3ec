//! Installs and keeps KubeEdge CloudCore.

use yurt_runtime::Registration;

pub const CONTROLLERS: &[Registration] = &[];
