//! A real control plane with simulated nodes, for tests, the demo and the benchmark. See docs/design/testing.md.
//!
//! It knows the manager only as a program, and objects only as JSON, so it sees what a user would see.

#![allow(
    clippy::expect_used,
    clippy::missing_panics_doc,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

mod audit;
mod barrier;
mod client;
mod cluster;
mod control_plane;
mod credentials;
mod install;
mod kubelet;
mod manager;
mod net;
mod node;
pub mod page;
mod process;
pub mod programs;
mod recording;
mod resource;
mod service;
pub mod terminal;
#[cfg(test)]
mod tests;
mod wait;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use audit::{Audit, Request};
pub use client::{ApiError, Client, Reply, Watch};
pub use cluster::{Cluster, ClusterSetup};
pub use control_plane::EtcdBackup;
pub use install::wait_in_force;
pub use manager::{Manager, ManagerSetup};
pub use net::{free_port, http_get};
pub use node::{Node, NodeSetup};
pub use process::{Process, scratch_dir};
pub use recording::recorded_line;
pub use resource::Resource;
pub use rustix::process::Signal;
pub use service::Service;
pub use wait::{PATIENCE, consistently, eventually, eventually_eq, eventually_within, outlast, wait_until};

/// `prefix`, a dash and five random letters.
pub fn unique(prefix: &str) -> String {
    let suffix: String = std::iter::repeat_with(fastrand::lowercase).take(5).collect();
    format!("{prefix}-{suffix}")
}

/// A path in the repository, such as `config/samples`.
pub fn repository(path: &str) -> PathBuf {
    let package = needed("CARGO_MANIFEST_DIR");
    let root = package.ancestors().find(|folder| folder.join("Cargo.lock").is_file());
    root.expect("CARGO_MANIFEST_DIR is outside the repository").join(path)
}

/// The path in an environment variable that the test cannot do without.
#[track_caller]
pub fn needed(variable: &str) -> PathBuf {
    std::env::var_os(variable).filter(|path| !path.is_empty()).unwrap_or_else(|| panic!("set {variable}")).into()
}

/// The binary under test.
pub fn manager_binary() -> PathBuf {
    needed("CARGO_BIN_EXE_yurt-manager")
}

/// The documents of a YAML stream, without the empty ones.
#[track_caller]
pub fn documents(yaml: &str) -> Vec<Value> {
    let mut options = serde_saphyr::Options::default();
    options.budget = None;
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(yaml, options).unwrap_or_else(|error| panic!("bad YAML: {error}"));
    documents.into_iter().filter(|document| !document.is_null()).collect()
}

/// The text of a file.
#[track_caller]
pub fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    let bytes = std::fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// An object's name.
pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

/// A string, or nothing for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of an array, or none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An object's status condition of that type, or null.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    items(&object["status"]["conditions"]).iter().find(|entry| entry["type"] == kind).unwrap_or(&Value::Null)
}

/// The time, as Kubernetes writes it.
pub fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
