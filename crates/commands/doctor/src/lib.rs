//! `yurt-manager doctor`: what is wrong with an install, and the cure.
//!
//! [`examine`] reads the cluster once and then judges what it read. It sends nothing but GETs.
//!
//! - `gather` reads the manager's own objects into `facts`, and the lists that the controllers' checks ask for.
//! - `simulation` runs the real planners on a copy in memory, so the effect of a takeover is not guessed.
//! - `checks` has the checks of the install itself, and runs them together with those that the controllers declare.
//! - `report` prints the findings.

mod checks;
mod facts;
mod gather;
mod objects;
mod report;
mod simulation;
#[cfg(test)]
mod tests;

use yurt_install::{Install, deployed::DeployedManager};
use yurt_runtime::{checks::Check, client::ApiClient};

use self::facts::InstallFacts;
pub use self::{checks::own_check_names, facts::DoctorRequest, gather::grants, report::DoctorReport};

/// `install` is what this release makes of the manager's flags. `declared` has the checks of every controller, whether
/// or not it is on.
pub async fn examine(
    api: &ApiClient,
    manager: DeployedManager,
    mut install: Install,
    request: DoctorRequest,
    declared: &[Check],
) -> DoctorReport {
    let facts = InstallFacts::gather(api, manager, &mut install, request).await;
    let mut cluster = facts.snapshot();
    gather::read_declared_lists(api, declared, &mut cluster).await;
    cluster.simulated = simulation::run(api, install).await;
    checks::run(&facts, &cluster, declared)
}
