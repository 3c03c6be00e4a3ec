//! Creates, scales and upgrades clusters by running Kubespray's playbooks.
//!
//! A [`Cluster`] and a [`Request`] give a [`Plan`], without touching anything. [`execute`] reads the hosts, refuses
//! what is unsafe, and hands the plan's steps to a [`Runner`].

mod ansible;
mod cluster;
mod console;
mod describe;
mod drift;
mod execute;
mod host;
mod inventory;
mod observed;
mod plan;
mod redactor;
mod release;
mod safety;
mod secrets;
mod setting;
mod store;
#[cfg(test)]
mod tests;
mod vars;
mod version;

pub use ansible::{Event, Failure, HostKeys, Outcome, RunOptions, Runner};
pub use cluster::Cluster;
pub use console::Console;
pub use describe::{dry_run, next_steps};
pub use drift::CHANGES;
pub use execute::{Frontend, execute};
pub use host::{Host, Inherited, Password, Role};
pub use inventory::Inventory;
pub use plan::{Operation, Plan, Playbook, Request, Step};
pub use release::Release;
pub use store::Store;
pub use vars::Vars;
pub use version::Version;
