//! What differs from one Kubespray release to the next.

use std::{
    collections::BTreeSet,
    fmt, fs,
    ops::Range,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::{Playbook, Version};

const OLDEST: u16 = 16;
pub(crate) const NEWEST: u16 = 31;
/// Kubespray 2.N installs Kubernetes 1.(N + 4) by default, and supports the two minor versions before it.
const KUBERNETES_LEAD: u16 = 4;

#[derive(Clone, Debug)]
pub struct KubesprayRelease {
    /// The 31 of v2.31.
    pub minor: u16,
    pub ansible: Range<Version>,
    /// The versions of Kubernetes that have checksums. Empty if the checkout was not read.
    pub kubernetes: BTreeSet<Version>,
    /// Where it was read from.
    pub checkout: Option<PathBuf>,
}

impl Default for KubesprayRelease {
    fn default() -> Self {
        Self {
            minor: NEWEST,
            ansible: Version::new(2, 18, 0)..Version::new(2, 19, 0),
            kubernetes: BTreeSet::new(),
            checkout: None,
        }
    }
}

impl KubesprayRelease {
    pub fn detect(checkout: &Path) -> Result<Self> {
        let read = |files: &[&str]| {
            files.iter().find_map(|file| fs::read_to_string(checkout.join(file)).ok()).unwrap_or_default()
        };
        // galaxy.yml is missing or out of date before v2.24.
        let declared = setting(&read(&["galaxy.yml"]), "version").map(|it| it.minor).filter(|&minor| minor >= 24);
        let inferred = setting(&read(&["roles/kubespray-defaults/defaults/main.yaml"]), "kube_version");
        let minor = declared.or_else(|| inferred?.minor.checked_sub(KUBERNETES_LEAD));
        let minor = minor.with_context(|| format!("{} is not a checkout of Kubespray", checkout.display()))?;
        ensure!(minor >= OLDEST, "Kubespray v2.{minor} is too old: v2.{OLDEST} is the oldest that is supported");

        let bounds = read(&["playbooks/ansible_version.yml", "ansible_version.yml"]);
        let bound =
            |key| setting(&bounds, key).with_context(|| format!("the checkout's ansible_version.yml has no {key}"));
        let checksums = read(&[
            "roles/kubespray_defaults/vars/main/checksums.yml",
            "roles/kubespray-defaults/defaults/main/checksums.yml",
            "roles/download/defaults/main/checksums.yml",
            "roles/download/defaults/main.yml",
        ]);
        let kubelets = checksums.lines().skip_while(|line| !line.starts_with("kubelet_checksums:")).skip(1);
        let kubelets = kubelets.take_while(|line| !line.starts_with(char::is_alphabetic));
        Ok(Self {
            minor,
            ansible: bound("minimal_ansible_version")?..bound("maximal_ansible_version")?,
            kubernetes: kubelets.filter_map(Version::reported).collect(),
            checkout: Some(path::absolute(checkout)?),
        })
    }

    pub(crate) fn check_kubernetes(&self, version: Version) -> Result<()> {
        let newest = self.minor.saturating_add(KUBERNETES_LEAD);
        let (oldest, newest) = (newest - 2, self.kubernetes.last().map_or(newest, |it| it.minor));
        ensure!(
            version.major == 1 && (oldest..=newest).contains(&version.minor),
            "Kubespray {self} installs Kubernetes 1.{oldest} to 1.{newest}, not {version}"
        );
        let nearest = self.kubernetes.range(..=version).next_back();
        if let Some(nearest) = nearest.or(self.kubernetes.first()) {
            ensure!(
                *nearest == version,
                "Kubespray {self} has no checksums for Kubernetes {version}; it has {nearest}"
            );
        }
        Ok(())
    }

    pub(crate) fn prefixes_versions(&self) -> bool {
        self.minor < 28
    }

    /// Whether the playbooks make `k8s_cluster` from the roles' groups, and not from `k8s-cluster`.
    pub(crate) fn derives_cluster_group(&self) -> bool {
        self.minor >= 27
    }

    pub(crate) fn control_plane_tag(&self, playbook: Playbook) -> &'static str {
        let renamed_in = if playbook == Playbook::Upgrade { 30 } else { 29 };
        if self.minor < renamed_in { "master" } else { "control-plane" }
    }
}

impl fmt::Display for KubesprayRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v2.{}", self.minor)
    }
}

/// The version after `key:`, wherever in a playbook it is nested.
fn setting(yaml: &str, key: &str) -> Option<Version> {
    yaml.lines().find_map(|line| Version::reported(line.trim().strip_prefix(key)?.strip_prefix(':')?))
}
