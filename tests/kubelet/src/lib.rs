//! A real kubelet with real containers, in namespaces of its own.
//!
//! [`isolated`] runs a whole test, control plane included, in a network that has no way out. It needs root, and
//! Debian's `containerd`, `runc`, `containernetworking-plugins`, `iptables`, `iproute2` and `busybox-static`. A
//! [`Registry`] needs `docker-registry` too.
//!
//! ```text
//! isolated(|inside| {
//!     let cluster = inside.cluster().start();
//!     let node = inside.node(&cluster);
//! });
//! ```

#![allow(
    clippy::expect_used,
    clippy::missing_panics_doc,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

mod image;
mod isolation;
mod node;
mod registry;
#[cfg(test)]
mod tests;

use std::process::Command;

pub use image::{BUSYBOX, Image};
pub use isolation::{Inside, isolated};
pub use node::RealNode;
pub use registry::Registry;

pub const NODE_NAME: &str = "real-node";
pub const NODE_ADDRESS: &str = "192.0.2.1";
/// The kubelet's folder of static pods. `/etc` is the test's own copy.
pub const STATIC_PODS: &str = "/etc/kubernetes/manifests";

/// What a command prints. It must succeed.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    try_run(command).unwrap_or_else(|error| panic!("{command:?} failed: {error}"))
}

/// What a command prints, or its complaint.
pub fn try_run(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| error.to_string())?;
    let [printed, complaint] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(printed) } else { Err(complaint + &printed) }
}
