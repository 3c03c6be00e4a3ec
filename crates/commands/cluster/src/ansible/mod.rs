//! Everything that starts one of Ansible's programs.

mod events;
mod host_keys;
mod import;
mod plugin;
mod runner;

use std::{
    collections::BTreeSet,
    fs::Permissions,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

pub use self::{
    events::{AnsibleEvent, PlaybookResult, TaskFailure},
    host_keys::HostKeys,
    runner::{PlaybookRunner, RunOptions},
};
pub(crate) use self::{host_keys::check_known, import::import, plugin::open_vaults};
use crate::{Inventory, KubesprayRelease, Version};

fn private_folder() -> Result<TempDir> {
    Ok(tempfile::Builder::new().prefix("yurt-").permissions(Permissions::from_mode(0o700)).tempdir()?)
}

/// Runs a quick, local command.
fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {program}; is it on PATH?"))?;
    ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub(crate) fn check_version(release: &KubesprayRelease) -> Result<()> {
    let banner = output(Command::new("ansible-playbook").arg("--version"))?;
    let found = banner.split_whitespace().find_map(Version::reported).context("ansible-playbook gave no version")?;
    ensure!(
        release.ansible.contains(&found),
        "Kubespray {release} needs ansible-core from {} to below {}, and PATH has {found}; install the checkout's \
         requirements.txt in a virtual environment",
        release.ansible.start,
        release.ansible.end
    );
    Ok(())
}

pub(crate) fn check_keys(inventory: &Inventory) -> Result<()> {
    let mut seen = BTreeSet::new();
    for host in inventory.hosts() {
        if let Some(file) = host.key_file.as_ref().filter(|&file| seen.insert(file)) {
            output(Command::new("ssh-keygen").args(["-y", "-P", "", "-f"]).arg(file)).with_context(|| {
                format!("host {}: {} is not a usable private key without a passphrase", host.name, file.display())
            })?;
        }
    }
    Ok(())
}
