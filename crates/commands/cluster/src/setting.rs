//! The few variables whose values the checks need, wherever they are set.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::{Host, HostRole, Vars};

/// Ansible evaluates these when it reads an inventory.
pub(crate) const EVALUATED: [&str; 24] = [
    "access_ip",
    "ansible_host",
    "ansible_port",
    "ansible_ssh_host",
    "ansible_ssh_port",
    "artifacts_dir",
    "cluster_name",
    "container_manager",
    "credentials_dir",
    "dns_domain",
    "etcd_deployment_type",
    "etcd_kubeadm_enabled",
    "etcd_member_name",
    "ignore_assert_errors",
    "inventory_dir",
    "ip",
    "kube_config_dir",
    "kube_network_plugin",
    "kube_override_hostname",
    "kube_pods_subnet",
    "kube_service_addresses",
    "kube_version",
    "kubeconfig_localhost",
    "kubectl_localhost",
];

/// The cluster's state folder, as a template. Our own inventory file lies in it and comes last.
pub(crate) const STATE_FOLDER: &str = "{{ ansible_inventory_sources | last | dirname }}";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum VariableValue<'a> {
    Unset,
    /// Only a playbook can tell.
    Unknown,
    Is(&'a Value),
}

impl<'a> VariableValue<'a> {
    pub(crate) fn of(host: &'a Host, vars: &'a Vars, name: &str) -> Self {
        let is_literal = |value: &Value| !value.is_object() && !value.as_str().is_some_and(|text| text.contains('{'));
        match (vars.get(name).or_else(|| host.vars.get(name)), host.inherited.settings.get(name)) {
            (Some(value), _) if is_literal(value) => Self::Is(value),
            (None, None) => Self::Unset,
            (_, None | Some(Value::Null)) => Self::Unknown,
            (_, Some(value)) => Self::Is(value),
        }
    }

    /// `default` is Kubespray's.
    pub(crate) fn text_or(self, default: &'a str) -> Option<&'a str> {
        match self {
            Self::Unset => Some(default),
            Self::Unknown => None,
            Self::Is(value) => value.as_str(),
        }
    }

    pub(crate) fn is_on(self) -> bool {
        let Self::Is(value) = self else { return false };
        *value == true || value.as_str().is_some_and(|text| ["true", "yes"].contains(&text.to_lowercase().as_str()))
    }
}

/// Whether kubeadm runs etcd on this host. Nothing if that cannot be told.
pub(crate) fn uses_kubeadm_etcd(host: &Host, vars: &Vars) -> Option<bool> {
    let by_old_name = VariableValue::of(host, vars, "etcd_kubeadm_enabled").is_on();
    Some(by_old_name || VariableValue::of(host, vars, "etcd_deployment_type").text_or("host")? == "kubeadm")
}

/// Gives the control-plane hosts the role etcd if kubeadm runs etcd on them, and says whether it did.
pub(crate) fn kubeadm_runs_etcd(hosts: &mut [Host], vars: &Vars) -> bool {
    let leaders: Vec<_> = hosts.iter_mut().filter(|host| host.has(HostRole::ControlPlane)).collect();
    let does = leaders.iter().all(|host| uses_kubeadm_etcd(host, vars) == Some(true));
    for host in leaders.into_iter().filter(|_| does) {
        host.roles.insert(HostRole::Etcd);
    }
    does
}

/// The `kube_version` that an inventory gives its nodes, as it is spelt there.
pub(crate) fn inherited_kube_version(hosts: &[Host]) -> Result<Option<&str>> {
    let mut versions = hosts.iter().filter(|it| it.is_node()).map(|it| (it, it.inherited.settings.get("kube_version")));
    let Some((first, version)) = versions.next() else { return Ok(None) };
    if let Some((other, _)) = versions.find(|(_, other)| *other != version) {
        bail!("the inventory gives {} and {} different values of kube_version; set it in vars", first.name, other.name);
    }
    let text = version.map(|version| {
        version.as_str().context("the inventory's kube_version is not a literal such as 1.34.3; set it in vars")
    });
    text.transpose()
}

/// Where Kubespray keeps `credentials` or `artifacts`. Nothing stands for the state folder.
pub(crate) fn folder(host: &Host, vars: &Vars, kind: &str) -> Option<PathBuf> {
    let name = format!("{kind}_dir");
    let inventory = VariableValue::of(host, vars, "inventory_dir").text_or("").filter(|folder| !folder.is_empty());
    match (VariableValue::of(host, vars, &name), vars.get(&name).and_then(Value::as_str)) {
        (_, Some(text)) if text.starts_with(STATE_FOLDER) => None,
        (VariableValue::Is(Value::String(text)), _) => Some(text.into()),
        (_, Some(text)) => Some(text.replace("{{ inventory_dir }}", inventory?).into()),
        _ => Some(PathBuf::from(inventory?).join(kind)),
    }
}

/// The first few of many names.
pub(crate) fn abridged(names: &[String]) -> String {
    match names {
        [a, b, c, _, _, ..] => format!("{a}, {b}, {c} and {} more", names.len() - 3),
        _ => names.join(", "),
    }
}
