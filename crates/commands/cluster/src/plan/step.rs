//! One run of `ansible-playbook`.

use std::{path::Path, sync::Arc};

use crate::{Inventory, KubesprayRelease, Vars};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Playbook {
    Facts,
    Cluster,
    Scale,
    RemoveNode,
    Upgrade,
    Reset,
    /// This and those below are part of this crate, not of Kubespray.
    Inspect,
    RestartProxy,
    CheckEtcdServers,
}

impl Playbook {
    pub fn file(self, release: &KubesprayRelease) -> &'static str {
        match self {
            Self::Facts if release.minor < 22 => "facts.yml",
            Self::Facts => "playbooks/facts.yml",
            Self::Cluster => "cluster.yml",
            Self::Scale => "scale.yml",
            Self::RemoveNode => "remove-node.yml",
            Self::Upgrade => "upgrade-cluster.yml",
            Self::Reset => "reset.yml",
            Self::Inspect => "inspect.yml",
            Self::RestartProxy => "restart-proxy.yml",
            Self::CheckEtcdServers => "check-etcd-servers.yml",
        }
    }

    /// The text of a playbook that is not Kubespray's.
    pub fn source(self) -> Option<&'static str> {
        match self {
            Self::Inspect => Some(include_str!("../ansible/inspect.yml")),
            Self::RestartProxy => Some(include_str!("../ansible/restart-proxy.yml")),
            Self::CheckEtcdServers => Some(include_str!("../ansible/check-etcd-servers.yml")),
            _ => None,
        }
    }
}

/// One run of `ansible-playbook`, which the output calls a step.
#[derive(Clone, Debug)]
pub struct PlaybookRun {
    pub title: String,
    pub playbook: Playbook,
    pub inventory: Arc<Inventory>,
    pub limit: Vec<String>,
    pub tags: Vec<String>,
    pub vars: Vars,
}

impl PlaybookRun {
    /// The arguments of `ansible-playbook`, which runs in the checkout. `scratch` holds this crate's own files.
    pub fn arguments(&self, release: &KubesprayRelease, inventory: &Path, scratch: &Path, debug: bool) -> Vec<String> {
        let own = self.inventory.source().map(|source| source.path.as_path());
        let inventories = own.into_iter().chain([inventory]);
        let mut arguments: Vec<_> =
            inventories.flat_map(|it| ["--inventory".to_owned(), it.display().to_string()]).collect();
        let vars = format!("@{}/vars.json", scratch.display());
        arguments.extend(["--extra-vars", &vars, "--become", "--become-user", "root"].map(str::to_owned));
        for (flag, words) in [("--limit", &self.limit), ("--tags", &self.tags)] {
            if !words.is_empty() {
                arguments.extend([flag.to_owned(), words.join(",")]);
            }
        }
        arguments.extend(debug.then(|| "-vvv".to_owned()));
        let file = self.playbook.file(release);
        let is_ours = self.playbook.source().is_some();
        arguments.push(if is_ours { scratch.join(file).display().to_string() } else { file.to_owned() });
        arguments
    }
}
