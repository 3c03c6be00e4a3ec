//! The checks that a controller adds to `yurt-manager doctor`.
//!
//! A [`Check`] names the objects that it reads and judges them in a pure function. `doctor` does the reading, and gives
//! every check the same [`ClusterSnapshot`]. A check also runs while its controller is off or OpenYurt's manager is
//! installed, unless its [`AppliesWhen`] says otherwise.

mod container_flags;
mod findings;
mod simulated_run;
mod snapshot;

pub use container_flags::{ContainerCommand, ContainerFlags};
pub use findings::{CheckFindings, Finding, FindingLevel};
pub use simulated_run::SimulatedRun;
pub use snapshot::{ClusterSnapshot, ListRequest, ManagerOrigin, decode};

/// Why a check could not see what it needs. Such a check is never counted as passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CannotCheck(pub String);

pub type CheckResult<T = ()> = Result<T, CannotCheck>;

/// One question that `doctor` asks about a cluster.
///
/// Several controllers may each declare a part of one check, under the same name and with consecutive orders.
#[derive(Clone, Copy)]
pub struct Check {
    /// The name in the report and in the manual.
    pub name: &'static str,
    /// Its place in the report. The 100s are about the install, the 200s about its Helm release, the 300s about what a
    /// takeover would disturb, the 400s about what it leaves alone, the 500s about what is adopted from other programs,
    /// and the 600s about going back.
    pub order: u16,
    pub when: AppliesWhen,
    /// Everything that `judge` asks [`ClusterSnapshot::list`] for.
    pub reads: &'static [ListRequest],
    pub judge: fn(&ClusterSnapshot, &mut CheckFindings) -> CheckResult,
}

impl Check {
    pub const fn new(
        name: &'static str,
        order: u16,
        when: AppliesWhen,
        judge: fn(&ClusterSnapshot, &mut CheckFindings) -> CheckResult,
    ) -> Self {
        Self { name, order, when, reads: &[], judge }
    }

    pub const fn reading(self, reads: &'static [ListRequest]) -> Self {
        Self { reads, ..self }
    }
}

/// When a check is made. One that does not apply is left out of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AppliesWhen {
    Always,
    /// While OpenYurt's manager is installed.
    BeforeTakeover,
    /// While this project's manager is installed.
    AfterTakeover,
    /// While this project's manager is installed, if the operator plans to go back to OpenYurt.
    RollbackPlanned,
    /// If the manager's flags switch on the controller with this name.
    ControllerRuns(&'static str),
}

impl AppliesWhen {
    /// It fails if that depends on whose manager is installed, and this could not be told.
    pub fn holds(self, cluster: &ClusterSnapshot) -> CheckResult<bool> {
        let is_installed = |wanted| cluster.origin.clone().map(|origin| origin == wanted);
        match self {
            Self::Always => Ok(true),
            Self::ControllerRuns(name) => Ok(cluster.controllers.contains(&name)),
            Self::RollbackPlanned if !cluster.rollback_planned => Ok(false),
            Self::BeforeTakeover => is_installed(ManagerOrigin::Upstream),
            Self::AfterTakeover | Self::RollbackPlanned => is_installed(ManagerOrigin::Ours),
        }
    }
}
