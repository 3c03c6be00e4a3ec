//! Talks to `yurt_inventory.py`.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{self, Path},
    process::Command,
};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{output, private_folder};
use crate::{ClusterPlan, Host, KubesprayRelease, vars::value};

const MARK: &str = "@yurt-answer ";
const DEFAULT_PLUGINS: &str = "~/.ansible/plugins/inventory:/usr/share/ansible/plugins/inventory";

/// Writes the plugin into `scratch`, and returns the environment of an Ansible that uses it.
pub(super) fn install(scratch: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let folder = scratch.join("inventory_plugins");
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("yurt_inventory.py"), include_str!("yurt_inventory.py"))?;
    let mut search = folder.into_os_string();
    search.push(":");
    search.push(env::var_os("ANSIBLE_INVENTORY_PLUGINS").unwrap_or_else(|| DEFAULT_PLUGINS.into()));
    let mut environment =
        vec![("ANSIBLE_INVENTORY_PLUGINS", search), ("ANSIBLE_INVENTORY_UNPARSED_FAILED", "1".into())];
    // Ansible runs in the checkout, and the user meant the folder that they are in.
    if let Some(file) = env::var_os("ANSIBLE_VAULT_PASSWORD_FILE").filter(|file| Path::new(file).is_file()) {
        environment.push(("ANSIBLE_VAULT_PASSWORD_FILE", path::absolute(file)?.into()));
    }
    Ok(environment)
}

/// One question to the plugin, asked with the configuration that the playbooks will have.
pub(super) struct PluginRequest(TempDir);

impl PluginRequest {
    pub(super) fn new() -> Result<Self> {
        Ok(Self(private_folder()?))
    }

    /// Returns the file's path.
    pub(super) fn attach(&self, name: &str, content: &str) -> Result<String> {
        let file = self.0.path().join(name);
        fs::write(&file, content)?;
        Ok(file.display().to_string())
    }

    pub(super) fn ask<T: DeserializeOwned>(self, release: &KubesprayRelease, verb: &str, request: &Value) -> Result<T> {
        let file = self.attach("request.yml", &json!({"plugin": "yurt_inventory", verb: request}).to_string())?;
        let mut command = Command::new("ansible-inventory");
        command.args(["--list", "--inventory", &file, "--playbook-dir"]).envs(install(self.0.path())?);
        if let Some(checkout) = &release.checkout {
            let playbooks = Some(checkout.join("playbooks")).filter(|folder| folder.is_dir());
            command.arg(playbooks.as_ref().unwrap_or(checkout));
            command.current_dir(checkout).env("ANSIBLE_CONFIG", checkout.join("ansible.cfg"));
        } else {
            // Kubespray's configuration has these two.
            command.arg(self.0.path()).env("ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "ignore");
            command.env("ANSIBLE_INVENTORY_IGNORE_REGEX", "artifacts,credentials");
        }
        // Kubespray's cache holds the facts of any cluster whose hosts have the same names.
        command.env("ANSIBLE_CACHE_PLUGIN", "memory").env("ANSIBLE_NOCOLOR", "1").env_remove("ANSIBLE_LOG_PATH");
        let printed = output(&mut command)?;
        let answer = printed.lines().find_map(|line| line.strip_prefix(MARK));
        serde_json::from_str(answer.context("ansible-inventory gave no answer")?)
            .context("cannot read ansible-inventory's answer")
    }
}

/// What the plan's `!vault` values hold. Ansible itself would miss the password only in the middle of a run.
pub(crate) fn open_vaults(plan: &ClusterPlan) -> Result<Vec<String>> {
    let of_hosts = plan.inventory.hosts().iter().flat_map(Host::all_vars);
    let vaults = value::vaults(plan.vars.iter().chain(of_hosts));
    if vaults.is_empty() {
        return Ok(Vec::new());
    }
    let mut names: Vec<_> = vaults.values().copied().collect();
    names.sort_unstable();
    names.dedup();
    let request = vaults.keys().map(|text| json!({value::VAULT: text})).collect();
    PluginRequest::new()?.ask(&plan.release, "decrypt", &request).with_context(|| {
        format!("cannot decrypt {}; set ANSIBLE_VAULT_PASSWORD_FILE to the vault's password file", names.join(", "))
    })
}
