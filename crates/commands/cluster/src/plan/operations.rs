//! The steps of each operation.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{ClusterOperation, ClusterPlan, Playbook, PlaybookRun};
use crate::{Host, HostRole};

const CORE: [&str; 2] = ["etcd", "kube_control_plane"];

impl ClusterPlan {
    pub(super) fn add_steps(&mut self) -> Result<()> {
        let mut gone = Vec::new();
        let mut steps = match self.operation.clone() {
            ClusterOperation::Create => vec![self.step("Install the cluster", Playbook::Cluster)],
            ClusterOperation::Scale(hosts) => self.scale(&hosts)?,
            ClusterOperation::Remove { hosts, offline } => {
                gone = hosts;
                self.remove(&gone, offline)?
            }
            ClusterOperation::UpgradeConfig => {
                let step = self.on_core("Apply the control plane's settings", Playbook::Upgrade);
                vec![PlaybookRun { tags: vec!["control-plane".to_owned()], ..step }]
            }
            ClusterOperation::Upgrade => self.upgrade()?,
            ClusterOperation::Reset => vec![self.reset()?],
        };
        steps.retain_mut(|step| self.narrow(step));
        ensure!(!steps.is_empty(), "the limit leaves no host for {}", self.operation);
        if steps.iter().any(|step| !step.limit.is_empty()) {
            // A limited run needs the facts of the hosts that it leaves out.
            steps.insert(0, self.step_without("Gather facts", Playbook::Facts, &gone));
        }
        self.steps = steps;
        Ok(())
    }

    fn scale(&mut self, new: &[String]) -> Result<Vec<PlaybookRun>> {
        self.check_named(new, "is new and cannot be the first", "list it after the others")?;
        Arc::make_mut(&mut self.inventory).move_last(new);
        let added =
            |is_wanted: fn(&Host) -> bool| self.inventory.names(|host| new.contains(&host.name) && is_wanted(host));
        let mut steps = Vec::new();
        if !added(Host::is_core).is_empty() {
            steps.push(self.on_core("Join control-plane and etcd hosts", Playbook::Cluster));
        }
        if !added(|host| host.has(HostRole::Etcd)).is_empty() {
            steps.push(self.on_core("Tell the control plane of the new etcd members", Playbook::Upgrade));
            steps.push(self.step("Check the API servers' etcd addresses", Playbook::CheckEtcdServers));
        }
        if !added(|host| host.has(HostRole::ControlPlane)).is_empty() {
            let old = self.inventory.names(|host| {
                host.has(HostRole::Node) && !host.has(HostRole::ControlPlane) && !new.contains(&host.name)
            });
            let rewrite = self.on_hosts("Tell the nodes of the new API servers", Playbook::Cluster, old.clone());
            steps.extend(
                rewrite.map(|step| PlaybookRun { tags: vec!["nginx".to_owned(), "haproxy".to_owned()], ..step }),
            );
            steps.extend(self.on_hosts("Restart the nodes' API server proxies", Playbook::RestartProxy, old));
        }
        // scale.yml passes over a host that is not in kube_node.
        let is_plain =
            |host: &Host| !host.has(HostRole::CalicoRr) && self.inventory.members(HostRole::Node).contains(&host.name);
        let rest = self.inventory.hosts().iter().filter(|host| new.contains(&host.name) && !host.is_core());
        let (workers, others): (Vec<_>, Vec<_>) = rest.partition(|host| is_plain(host));
        let are_reflectors = others.iter().all(|host| host.has(HostRole::CalicoRr));
        let [workers, others] = [workers, others].map(|hosts| hosts.iter().map(|host| host.name.clone()).collect());
        let title = if are_reflectors { "Join route reflectors" } else { "Join other hosts" };
        steps.extend(self.on_hosts(title, Playbook::Cluster, others));
        steps.extend(self.on_hosts("Join workers", Playbook::Scale, workers));
        Ok(steps)
    }

    fn remove(&self, hosts: &[String], offline: bool) -> Result<Vec<PlaybookRun>> {
        for (role, label) in LEADING_ROLES {
            let some_stay = self.inventory.members(role).iter().any(|name| !hosts.contains(name));
            ensure!(some_stay, "removing {} would remove the last {label} host; that is a reset", hosts.join(", "));
        }
        self.check_named(
            hosts,
            "cannot be removed while it is the first",
            "move it down the list and run create first",
        )?;
        self.check_removable(hosts)?;
        let core = self.inventory.names(|host| host.is_core() && hosts.contains(&host.name));
        let workers: Vec<_> = hosts.iter().filter(|name| !core.contains(name)).cloned().collect();

        let (mut steps, mut gone) = (Vec::new(), Vec::new());
        // Workers go together, and etcd members one in each run.
        for batch in [workers.as_slice()].into_iter().chain(core.chunks(1)).filter(|batch| !batch.is_empty()) {
            let mut step = self.step_without(&format!("Remove {}", batch.join(", ")), Playbook::RemoveNode, &gone);
            step.vars.force("node", batch.join(","));
            step.vars.force("reset_nodes", !offline);
            if offline {
                step.vars.force("allow_ungraceful_removal", true);
            }
            if self.release.minor < 17 {
                step.vars.force("delete_nodes_confirmation", "yes");
            } else {
                step.vars.force("skip_confirmation", true);
            }
            steps.push(step);
            gone.extend_from_slice(batch);
        }
        if !core.is_empty() {
            steps.push(self.step_without("Reconfigure the remaining hosts", Playbook::Cluster, hosts));
        }
        if self.inventory.members(HostRole::Etcd).iter().any(|name| hosts.contains(name)) {
            steps.push(self.step_without("Check the API servers' etcd addresses", Playbook::CheckEtcdServers, hosts));
        }
        Ok(steps)
    }

    /// In these cases Kubespray would wipe the host, and pass over a part of its removal in silence.
    fn check_removable(&self, hosts: &[String]) -> Result<()> {
        for host in self.inventory.hosts().iter().filter(|host| hosts.contains(&host.name)) {
            let (name, node) = (&host.name, host.node_name());
            ensure!(
                !host.has(HostRole::Etcd) || self.inventory.source().is_none_or(|source| !source.implies_etcd),
                "Kubespray would leave {name} a member of etcd; first put the control-plane hosts in the group etcd"
            );
            ensure!(
                !host.is_node() || host.hostname() == node,
                "Kubespray would not drain {name}, whose Node is called {node}; first set kube_override_hostname to that"
            );
        }
        Ok(())
    }

    fn upgrade(&self) -> Result<Vec<PlaybookRun>> {
        ensure!(self.kube_version.is_some(), "set kube_version in vars to the version to upgrade to");
        let core = self.step("Upgrade the control plane and etcd", Playbook::Upgrade);
        let mut steps = vec![PlaybookRun { limit: CORE.map(str::to_owned).into(), ..core }];
        if self.inventory.hosts().iter().any(|host| !host.is_core()) {
            let limit = ["k8s_cluster", "!kube_control_plane", "!etcd"].map(str::to_owned).into();
            steps.push(PlaybookRun { limit, ..self.step("Upgrade the workers", Playbook::Upgrade) });
        }
        Ok(steps)
    }

    fn reset(&self) -> Result<PlaybookRun> {
        let wiped = self.inventory.names(|host| host.is_core() && self.covers(&host.name));
        ensure!(
            wiped.is_empty() || wiped == self.inventory.names(Host::is_core),
            "resetting {} but not the other control-plane and etcd hosts would break the cluster; use remove-node",
            wiped.join(", ")
        );
        let mut step = self.step("Wipe Kubernetes and its data from the hosts", Playbook::Reset);
        step.vars.force("reset_confirmation", "yes");
        Ok(step)
    }

    /// Kubespray joins, drains and removes from the first host of a group, so that host must be there before and after.
    fn check_named(&self, hosts: &[String], fault: &str, remedy: &str) -> Result<()> {
        for name in hosts {
            ensure!(self.covers(name), "the limit leaves out {name}");
            for (role, label) in LEADING_ROLES {
                ensure!(self.inventory.members(role).first() != Some(name), "{name} {fault} {label} host; {remedy}");
            }
        }
        Ok(())
    }

    pub(crate) fn step(&self, title: &str, playbook: Playbook) -> PlaybookRun {
        self.step_without(title, playbook, &[])
    }

    fn step_without(&self, title: &str, playbook: Playbook, gone: &[String]) -> PlaybookRun {
        let inventory = if gone.is_empty() { self.inventory.clone() } else { Arc::new(self.inventory.without(gone)) };
        let mut vars = self.vars.clone();
        if inventory.members(HostRole::Etcd).len().is_multiple_of(2) {
            vars.force("ignore_assert_errors", true);
        }
        PlaybookRun { title: title.to_owned(), playbook, inventory, limit: Vec::new(), tags: Vec::new(), vars }
    }

    fn on_core(&self, title: &str, playbook: Playbook) -> PlaybookRun {
        let mut step = PlaybookRun { limit: CORE.map(str::to_owned).into(), ..self.step(title, playbook) };
        step.vars.force("ignore_assert_errors", true);
        if !self.inventory.sets("etcd_retries") {
            step.vars.suggest("etcd_retries", 20);
        }
        step
    }

    fn on_hosts(&self, title: &str, playbook: Playbook, limit: Vec<String>) -> Option<PlaybookRun> {
        (!limit.is_empty()).then(|| PlaybookRun { limit, ..self.step(title, playbook) })
    }

    /// Applies the request's tags and limit, and says whether any host is left.
    fn narrow(&self, step: &mut PlaybookRun) -> bool {
        if step.playbook.source().is_none() {
            step.tags.extend(self.tags.iter().cloned());
        }
        for tag in step.tags.iter_mut().filter(|tag| ["master", "control-plane"].contains(&tag.as_str())) {
            self.release.control_plane_tag(step.playbook).clone_into(tag);
        }
        if self.limit.is_none() {
            return true;
        }
        let (excluded, included): (Vec<_>, Vec<_>) = step.limit.iter().partition(|word| word.starts_with('!'));
        let hosts = |words: &[&String]| -> Vec<String> {
            words.iter().flat_map(|word| step.inventory.select(word.trim_start_matches('!'))).flatten().collect()
        };
        let (excluded, included) = (hosts(&excluded), hosts(&included));
        let was_selected = |name| step.limit.is_empty() || included.contains(name) && !excluded.contains(name);
        let names = step.inventory.hosts().iter().map(|host| &host.name);
        step.limit = names.filter(|&name| self.covers(name) && was_selected(name)).cloned().collect();
        !step.limit.is_empty()
    }
}

const LEADING_ROLES: [(HostRole, &str); 2] = [(HostRole::ControlPlane, "control-plane"), (HostRole::Etcd, "etcd")];
