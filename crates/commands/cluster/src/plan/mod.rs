//! Turns a request into playbook runs. It reads no file and asks no host.

mod operations;
mod step;
mod variables;

use std::{collections::BTreeSet, fmt, sync::Arc};

use anyhow::{Result, ensure};

pub use self::step::{Playbook, PlaybookRun};
use crate::{
    Cluster, Host, HostRole, Inventory, KubesprayRelease, Vars, Version, release::NEWEST, setting::VariableValue,
};

/// Hosts are given by name or alias.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClusterOperation {
    Create,
    Scale(Vec<String>),
    Remove { hosts: Vec<String>, offline: bool },
    UpgradeConfig,
    Upgrade,
    Reset,
}

impl ClusterOperation {
    pub fn is_destructive(&self) -> bool {
        !matches!(self, Self::Create | Self::Scale(_))
    }
}

impl fmt::Display for ClusterOperation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Create => f.write_str("create"),
            Self::Scale(hosts) => write!(f, "scale {}", hosts.join(" ")),
            Self::Remove { hosts, .. } => write!(f, "remove-node {}", hosts.join(" ")),
            Self::UpgradeConfig => f.write_str("upgrade-config"),
            Self::Upgrade => f.write_str("upgrade"),
            Self::Reset => f.write_str("reset"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct OperationRequest {
    pub operation: ClusterOperation,
    /// Hosts, aliases, roles or groups to which every step is narrowed.
    pub limit: Vec<String>,
    /// Added to the tags of the operation's steps.
    pub tags: Vec<String>,
}

impl From<ClusterOperation> for OperationRequest {
    fn from(operation: ClusterOperation) -> Self {
        Self { operation, limit: Vec::new(), tags: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub struct ClusterPlan {
    pub cluster: String,
    pub release: KubesprayRelease,
    /// With every alias replaced by its host's name.
    pub operation: ClusterOperation,
    pub inventory: Arc<Inventory>,
    /// What every step gets, before the operation's own variables.
    pub vars: Vars,
    pub steps: Vec<PlaybookRun>,
    pub warnings: Vec<String>,
    /// From `vars`, or else from the inventory.
    pub(crate) kube_version: Option<Version>,
    pub(crate) once_lost: BTreeSet<String>,
    limit: Option<BTreeSet<String>>,
    tags: Vec<String>,
}

impl ClusterPlan {
    pub fn new(cluster: &Cluster, release: &KubesprayRelease, request: &OperationRequest) -> Result<Self> {
        Self::with_hook(cluster, release, request, |_| Ok(()))
    }

    /// `hook` may change the variables after the defaults are in. What it sets is checked like the rest.
    pub fn with_hook(
        cluster: &Cluster,
        release: &KubesprayRelease,
        request: &OperationRequest,
        hook: impl FnOnce(&mut Vars) -> Result<()>,
    ) -> Result<Self> {
        let (mut inventory, mut vars) = (cluster.inventory.clone(), cluster.vars.clone());
        let mut operation = request.operation.clone();
        if let ClusterOperation::Scale(hosts) | ClusterOperation::Remove { hosts, .. } = &mut operation {
            let named = words(hosts).map(|name| Ok(inventory.host(name)?.name.clone()));
            let named = named.collect::<Result<BTreeSet<_>>>()?;
            ensure!(!named.is_empty(), "name at least one host");
            *hosts = inventory.names(|host| named.contains(&host.name));
        }
        if operation == ClusterOperation::Create {
            variables::ask_for_kubeconfig(&inventory, &mut vars);
        }
        hook(&mut vars)?;
        vars.spell_versions_for(release);
        inventory.first_control_plane().map_or(Ok(()), |host| vars.check_networks(host))?;
        let kube_version = variables::kube_version(&inventory, &mut vars, release)?;
        if let Some(version) = kube_version {
            release.check_kubernetes(version)?;
        }
        variables::keep_pool_labels(&mut inventory, &mut vars)?;
        let mut once_lost = cluster.once_lost.clone();
        once_lost.extend(variables::once_stripped(&vars, release));
        // Its default is the only value that is moved, and that changes nothing on a host that could use it.
        once_lost.extend(variables::propose(&mut inventory, &mut vars, release).filter(|name| name != "bin_dir"));

        let limit = words(&request.limit).map(|word| inventory.select(word)).collect::<Result<Vec<_>>>()?;
        let mut plan = Self {
            cluster: cluster.name.clone(),
            release: release.clone(),
            operation,
            warnings: [cluster.warnings.clone(), warnings(&inventory, &vars, release)].concat(),
            inventory: Arc::new(inventory),
            vars,
            steps: Vec::new(),
            kube_version,
            once_lost,
            limit: (!limit.is_empty()).then(|| limit.into_iter().flatten().collect()),
            tags: words(&request.tags).map(str::to_owned).collect(),
        };
        plan.add_steps()?;
        Ok(plan)
    }

    /// Whether the request's limit lets the operation touch this host.
    pub(crate) fn covers(&self, host: &str) -> bool {
        self.limit.as_ref().is_none_or(|limit| limit.contains(host))
    }

    /// The steps that are left after `done` of them, with their places. Facts do not outlive a run.
    pub(crate) fn remaining(&self, done: usize) -> impl Iterator<Item = (usize, &PlaybookRun)> {
        self.steps.iter().enumerate().filter(move |(index, step)| *index >= done || step.playbook == Playbook::Facts)
    }
}

fn words(lists: &[String]) -> impl Iterator<Item = &str> {
    lists.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|word| !word.is_empty())
}

fn warnings(inventory: &Inventory, vars: &Vars, release: &KubesprayRelease) -> Vec<String> {
    let unread = vars.unread(release).into_iter();
    let mut warnings: Vec<_> = unread.map(|name| format!("Kubespray {release} does not read {name}")).collect();
    if release.minor > NEWEST {
        warnings.push(format!("Kubespray {release} is newer than this program, and is treated as v2.{NEWEST}"));
    }
    let is_asserted = |host: &&Host| !VariableValue::of(host, vars, "ignore_assert_errors").is_on();
    if let Some(host) = inventory.hosts().iter().filter(is_asserted).find(|host| host.name.contains(char::is_uppercase))
    {
        warnings.push(format!("Kubespray stops at the capitals in {} unless ignore_assert_errors is true", host.name));
    }
    let members = inventory.members(HostRole::Etcd).len();
    if members.is_multiple_of(2) {
        warnings.push(format!("{members} etcd hosts are a passing state: a cluster needs an odd number"));
    }
    warnings
}
