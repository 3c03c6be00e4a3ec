//! The refusals that depend on what the hosts say. Those that need only the cluster file are made while planning.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use crate::{
    ClusterOperation, ClusterPlan, Host, HostRole, Playbook, Version, drift, observed::ObservedCluster,
    setting::VariableValue,
};

/// `resumed` is the number of finished steps, if this operation was begun before.
pub(crate) fn check(plan: &ClusterPlan, observed: &ObservedCluster, resumed: Option<usize>) -> Result<()> {
    let checks = SafetyChecks { plan, observed, is_resumed: resumed.is_some() };
    checks.hosts_answer(resumed.unwrap_or(0))?;
    match &plan.operation {
        // It is the way out of a cluster that cannot be read.
        ClusterOperation::Reset => return Ok(()),
        ClusterOperation::Create if observed.is_empty() => return checks.fresh(),
        _ => {}
    }
    let api_versions: BTreeSet<_> = observed.reports.values().filter_map(|report| report.api_version).collect();
    let Some(&running) = api_versions.last() else {
        // Half a cluster, left by this very command.
        if plan.operation == ClusterOperation::Create && checks.is_resumed {
            return Ok(());
        }
        bail!("the running version and the nodes cannot be read: no control-plane host has an API server that answers");
    };
    ensure!(!observed.members().is_empty(), "etcd's health cannot be read: no etcd host has a healthy member");
    checks.quorum()?;
    checks.membership()?;
    if plan.operation == ClusterOperation::Upgrade {
        return checks.upgrade(api_versions);
    }
    if drift::configures(plan) {
        let wanted = plan
            .kube_version
            .with_context(|| format!("set kube_version in vars to {running}, which the cluster runs"))?;
        ensure!(wanted >= running, "the cluster runs {running}, so kube_version {wanted} would be a downgrade");
        ensure!(
            api_versions.iter().all(|&version| version == wanted),
            "the control plane does not run kube_version {wanted} throughout; run upgrade by itself first"
        );
    }
    Ok(())
}

struct SafetyChecks<'a> {
    plan: &'a ClusterPlan,
    observed: &'a ObservedCluster,
    is_resumed: bool,
}

impl SafetyChecks<'_> {
    fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.plan.inventory.hosts().iter()
    }

    fn hosts_answer(&self, done: usize) -> Result<()> {
        let (removed, offline) = match &self.plan.operation {
            ClusterOperation::Remove { hosts, offline } => (hosts.as_slice(), *offline),
            _ => (&[][..], false),
        };
        let mut needed = BTreeSet::new();
        for (_, step) in self.plan.remaining(done) {
            if offline && step.playbook == Playbook::RemoveNode {
                // It gathers no facts, and works from these two.
                needed.extend(
                    [HostRole::ControlPlane, HostRole::Etcd]
                        .into_iter()
                        .filter_map(|it| step.inventory.members(it).first()),
                );
            } else {
                needed.extend(step.inventory.hosts().iter().map(|host| &host.name));
            }
        }
        let dead = needed.into_iter().filter(|&name| !self.observed.reports.contains_key(name)).map(|name| {
            let why = self.observed.silent.get(name).map_or("it gave no report", String::as_str);
            let hint = if removed.contains(name) { " (if it is gone for good, pass --offline)" } else { "" };
            format!("host {name} does not answer and would block the run{hint}: {why}")
        });
        let dead: Vec<_> = dead.collect();
        ensure!(dead.is_empty(), "{}", dead.join("\n"));
        if let Some(name) = removed.iter().find(|&name| offline && self.observed.reports.contains_key(name)) {
            bail!("host {name} answers; remove it without --offline, so that it is wiped and cannot rejoin");
        }
        Ok(())
    }

    fn fresh(&self) -> Result<()> {
        let members = self.plan.inventory.members(HostRole::Etcd).len();
        ensure!(!members.is_multiple_of(2), "a new cluster needs an odd number of etcd hosts, not {members}");
        self.hosts().try_for_each(|host| self.can_join(host))
    }

    fn can_join(&self, host: &Host) -> Result<()> {
        let (name, report) = (&host.name, self.observed.reports.get(&host.name));
        ensure!(
            self.is_resumed || self.observed.is_node(host) || !report.is_some_and(|report| report.has_joined),
            "host {name} has joined a cluster, but is not a node of one that this file's control plane serves"
        );
        // Kubespray checks this too, but not in the runs that need ignore_assert_errors.
        let least = if host.has(HostRole::ControlPlane) { 1500 } else { 1024 };
        if let Some(memory) = report.and_then(|report| report.memory_mib).filter(|_| host.is_node()) {
            let is_waived = VariableValue::of(host, &self.plan.vars, "ignore_assert_errors").is_on();
            ensure!(memory >= least || is_waived, "host {name} has {memory} MiB of memory and needs {least}");
        }
        Ok(())
    }

    fn quorum(&self) -> Result<()> {
        let is_healthy = |host: &Host| self.observed.says(&host.name, |report| report.is_etcd_healthy);
        let (mut members, mut healthy) =
            (self.observed.members().len(), self.hosts().filter(|it| is_healthy(it)).count());
        ensure!(healthy > members / 2, "etcd quorum is not certain: {healthy} of {members} members are seen healthy");
        let ClusterOperation::Remove { hosts, .. } = &self.plan.operation else { return Ok(()) };
        for host in self.hosts().filter(|host| hosts.contains(&host.name) && self.observed.is_member(host)) {
            members = members.saturating_sub(1);
            healthy -= usize::from(is_healthy(host));
            ensure!(
                healthy > members / 2,
                "removing {} would lose etcd quorum: {healthy} of the {members} members left would be healthy",
                host.name
            );
        }
        Ok(())
    }

    /// Keeps a change of hosts from riding along with another operation.
    fn membership(&self) -> Result<()> {
        let Self { plan, observed, is_resumed } = *self;
        let named = match &plan.operation {
            ClusterOperation::Scale(hosts) | ClusterOperation::Remove { hosts, .. } => hosts.as_slice(),
            _ => &[],
        };
        let is_removal = matches!(plan.operation, ClusterOperation::Remove { .. });
        if is_removal && !self.hosts().any(|host| host.is_core() && named.contains(&host.name)) {
            return Ok(());
        }
        let listed = self.hosts().filter(|host| host.has(HostRole::Etcd) && observed.is_member(host)).count();
        let members: Vec<_> = observed.members().iter().map(|member| member.name.as_str()).collect();
        ensure!(
            listed >= members.len(),
            "etcd has the members {}, and the file lists only {listed} of them",
            members.join(", ")
        );

        let is_create = plan.operation == ClusterOperation::Create;
        for host in self.hosts() {
            let (name, is_node) = (&host.name, observed.is_node(host));
            let lacks_etcd = host.has(HostRole::Etcd) && !observed.is_member(host);
            let lacks_api = host.has(HostRole::ControlPlane) && observed.says(name, |report| !report.is_control_plane);
            if !(lacks_etcd || lacks_api || host.is_node() && !is_node) || is_removal && named.contains(name) {
                continue;
            }
            let may_join = named.contains(name) || is_create && (is_resumed || !host.is_core());
            ensure!(
                !is_node || may_join && is_resumed,
                "host {name} is already in the cluster and cannot just gain a role; remove it, then add it again"
            );
            if may_join {
                self.can_join(host)?;
            } else if host.is_core() || plan.covers(name) && (is_removal || plan.operation == ClusterOperation::Upgrade)
            {
                bail!("host {name} is not in the cluster; add it with scale first, or delete it from the file");
            }
        }
        Ok(())
    }

    fn upgrade(&self, mut versions: BTreeSet<Version>) -> Result<()> {
        let wanted = self.plan.kube_version.context("kube_version is not set")?;
        if let Some(api) = self.observed.api() {
            versions.extend(self.hosts().filter_map(|host| *api.nodes.get(&host.node_name())?));
        }
        for running in versions {
            ensure!(wanted >= running, "going from {running} to {wanted} would be a downgrade");
            ensure!(
                wanted.minor <= running.minor.saturating_add(1),
                "going from {running} to {wanted} would skip a minor version; upgrade to 1.{} first",
                running.minor.saturating_add(1)
            );
        }
        if self.hosts().any(|host| !host.is_core() && self.plan.covers(&host.name)) {
            for name in self.plan.inventory.members(HostRole::ControlPlane) {
                let is_current = self.observed.says(name, |report| report.api_version == Some(wanted));
                ensure!(
                    is_current || self.plan.covers(name),
                    "workers cannot be upgraded before the control-plane host {name}"
                );
            }
        }
        Ok(())
    }
}
