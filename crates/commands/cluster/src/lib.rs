//! Creates, scales and upgrades clusters by running Kubespray's playbooks.
//!
//! A [`Cluster`] is the user's cluster file, with its `inventory` and `vars`. Together with an [`OperationRequest`] it
//! gives a [`ClusterPlan`], without touching anything. [`execute`] then inspects the hosts (`observed`), refuses what is
//! unsafe (`safety`, `drift`), and hands each [`PlaybookRun`] to a [`PlaybookRunner`]. What must outlast a run is kept in
//! the cluster's [`StateFolder`].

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
mod state_folder;
#[cfg(test)]
mod tests;
mod vars;
mod version;

pub use ansible::{AnsibleEvent, HostKeys, PlaybookResult, PlaybookRunner, RunOptions, TaskFailure};
pub use cluster::Cluster;
pub use console::Console;
pub use describe::{dry_run, next_steps};
pub use drift::CHANGES;
pub use execute::{Frontend, execute};
pub use host::{Host, HostRole, InheritedVars, Password};
pub use inventory::Inventory;
pub use plan::{ClusterOperation, ClusterPlan, OperationRequest, Playbook, PlaybookRun};
pub use release::KubesprayRelease;
pub use state_folder::StateFolder;
pub use vars::Vars;
pub use version::Version;
