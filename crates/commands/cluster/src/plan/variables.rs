//! Which variables are sent as extra variables, which outrank everything, and which are left to the inventory.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{
    Inventory, KubesprayRelease, Vars, Version,
    setting::{self, STATE_FOLDER, VariableValue},
    vars::value,
};

/// Has `create` fetch the kubeconfig, unless the user has decided on that.
pub(super) fn ask_for_kubeconfig(inventory: &Inventory, vars: &mut Vars) {
    if inventory.sets("kubeconfig_localhost") || vars.get("kubeconfig_localhost").is_some() {
        return;
    }
    let wants_kubectl =
        inventory.first_control_plane().is_some_and(|host| VariableValue::of(host, vars, "kubectl_localhost").is_on());
    if inventory.source().is_some() && !inventory.sets("artifacts_dir") {
        if wants_kubectl {
            return;
        }
        // An inventory's folder is often a repository, and nobody asked for credentials there.
        vars.suggest("artifacts_dir", format!("{STATE_FOLDER}/artifacts"));
    }
    vars.force("kubeconfig_localhost", true);
}

/// An inventory's version is sent only if the release needs it spelt otherwise.
pub(super) fn kube_version(
    inventory: &Inventory,
    vars: &mut Vars,
    release: &KubesprayRelease,
) -> Result<Option<Version>> {
    if vars.kube_version().is_some() {
        return Ok(vars.kube_version());
    }
    let Some(text) = setting::inherited_kube_version(inventory.hosts())? else { return Ok(None) };
    vars.set("kube_version", text).context("in the inventory")?;
    vars.spell_versions_for(release);
    let version = vars.kube_version();
    if vars.get("kube_version").is_some_and(|spelt| spelt == text) {
        vars.remove("kube_version");
    }
    Ok(version)
}

/// As an extra variable, `node_labels` would replace each host's pool label.
pub(super) fn keep_pool_labels(inventory: &mut Inventory, vars: &mut Vars) -> Result<()> {
    if inventory.hosts().iter().any(|host| host.pool.is_some())
        && let Some(labels) = vars.remove("node_labels").filter(|labels| !labels.is_null())
    {
        let labels = value::as_json(&labels);
        let labels = labels.as_object().context("node_labels must be a map when hosts have a pool")?;
        if inventory.source().is_some() {
            // Nothing but an extra variable outranks the files in host_vars.
            inventory.set_labels("yurt_node_labels", labels);
            vars.force("node_labels", "{{ yurt_node_labels }}");
        } else {
            inventory.set_labels("node_labels", labels);
        }
    }
    Ok(())
}

/// Moves to the hosts what Kubespray must be able to replace, unless it is there to outrank the inventory.
pub(super) fn propose(
    inventory: &mut Inventory,
    vars: &mut Vars,
    release: &KubesprayRelease,
) -> impl Iterator<Item = String> + use<> {
    let mut names = vars.proposals(release);
    names.retain(|name| !inventory.sets(name));
    for name in &names {
        inventory.set_on_every_host(name, &value::as_json(&vars.remove(name).unwrap_or_default()));
    }
    names.into_iter()
}

/// Earlier versions of this program took the `v` from every version, not only from Kubespray's own.
pub(super) fn once_stripped<'v>(vars: &'v Vars, release: &'v KubesprayRelease) -> impl Iterator<Item = String> {
    let has_prefix = |value: &Value| {
        let rest = value.as_str().and_then(|text| text.strip_prefix(['v', 'V']));
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let versions = vars.iter().filter(|(name, _)| name.ends_with("_version") && !release.prefixes_versions());
    versions.filter(move |(_, value)| has_prefix(value)).map(|(name, _)| name.clone())
}
