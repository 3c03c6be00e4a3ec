//! End-to-end tests: the real binary, as its shipped ServiceAccount, against real control planes.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a test fails by panicking")]

mod autonomy;
mod bad_input;
mod certificates;
mod chart;
mod client;
mod conversion;
mod demo;
mod devices;
mod doctor;
mod edge_upgrades;
mod edgeruntime;
mod envbinding;
mod faults;
mod gitops;
mod hub_leaders;
mod kubectl_plugin;
mod kubespray;
mod lifecycle;
mod network;
mod plan;
mod platform;
mod pools;
mod rights;
mod rollouts;
mod runtime;
mod status;
mod takeover;
mod upstream;
mod versions;
mod workloads;
