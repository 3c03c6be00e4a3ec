//! What a kubelet reports of one container.

use serde::Deserialize;
use smol_str::SmolStr;

/// A container that runs has neither part.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ContainerState {
    pub waiting: Option<ContainerStateWaiting>,
    pub terminated: Option<ContainerStateTerminated>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ContainerStateWaiting {
    pub reason: SmolStr,
    pub message: SmolStr,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStateTerminated {
    pub reason: SmolStr,
    pub message: SmolStr,
    pub exit_code: i32,
}
