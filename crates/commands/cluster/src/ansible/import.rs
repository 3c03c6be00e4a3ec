//! Reads an existing inventory as Kubespray's playbooks will see it. Runs use the inventory itself, never a copy.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::keys::NODE_POOL;

use super::plugin::PluginRequest;
use crate::{
    Host, HostRole, InheritedVars, Inventory, KubesprayRelease, Vars,
    inventory::{CLUSTER_GROUP, NODE_ROLES, UserInventory},
    setting,
};

#[derive(Deserialize)]
struct InventoryContents {
    groups: BTreeMap<String, Vec<String>>,
    hosts: BTreeMap<String, InheritedVars>,
    /// What the groups that Kubespray makes at run time bring.
    restored: Vec<GroupVariables>,
    /// What the groups that only we would make bring.
    unread: Vec<GroupVariables>,
}

#[derive(Deserialize)]
struct GroupVariables {
    group: String,
    host: String,
    names: Vec<String>,
}

/// `login` holds the user, key and passwords of the hosts that name none.
pub(crate) fn import(path: &Path, login: &Host, vars: &Vars, release: &KubesprayRelease) -> Result<Inventory> {
    ensure!(path.exists(), "the inventory {} does not exist", path.display());
    let InventoryContents { mut groups, hosts: mut inherited, restored, unread } = read(path, vars, release)?;
    ensure!(
        !groups.get("all").is_some_and(|hosts| hosts.iter().any(|host| host == "bastion"))
            && groups.get("bastion").is_none_or(Vec::is_empty),
        "a bastion host is not supported; set ProxyJump in ansible_ssh_common_args"
    );
    if let Some(GroupVariables { group, host, names }) = unread.first() {
        bail!(
            "Kubespray {release} does not put {host} in the group {group}, so it would not read that group's variables \
             ({}); add the host to {group} in the inventory",
            setting::abridged(names)
        );
    }
    groups.retain(|name, _| !["all", "ungrouped"].contains(&name.as_str()));

    let mut source = UserInventory { path: path.to_owned(), ..UserInventory::default() };
    source.once_lost.extend(restored.into_iter().flat_map(|change| change.names));
    let members = |group: &str| groups.get(group).into_iter().flatten();
    let roles = HostRole::ALL.map(|role| (role, members(role.group()).collect::<BTreeSet<_>>()));
    let mut hosts = Vec::new();
    for name in HostRole::ALL.map(HostRole::group).into_iter().chain([CLUSTER_GROUP]).flat_map(members) {
        let Some(inherited) = inherited.remove(name) else { continue };
        let mut host = host(name, inherited, login).with_context(|| format!("host {name}"))?;
        host.roles.extend(roles.iter().filter(|(_, members)| members.contains(name)).map(|(role, _)| *role));
        if host.roles.is_empty() {
            // Kubespray makes a node of every host in k8s_cluster.
            host.roles.insert(HostRole::Node);
            source.once_lost.insert(format!("the host {name}"));
        }
        let by_place = host.inherited.vars.iter().filter(|(_, value)| once_meant_the_state_folder(value));
        source.once_lost.extend(by_place.map(|(name, _)| name.clone()));
        hosts.push(host);
    }
    check_login_is_used(&hosts, login)?;

    // The inventory may describe other machines too, which stay out of every limit.
    let known: BTreeSet<_> = hosts.iter().map(|host| &host.name).collect();
    for members in groups.values_mut() {
        members.retain(|name| known.contains(name));
    }
    if groups.get("etcd").is_none_or(Vec::is_empty) && setting::kubeadm_runs_etcd(&mut hosts, vars) {
        source.implies_etcd = true;
        groups.insert("etcd".to_owned(), groups.get(HostRole::ControlPlane.group()).cloned().unwrap_or_default());
    }
    Inventory::with_groups(hosts, groups, Some(source))
}

fn read(path: &Path, vars: &Vars, release: &KubesprayRelease) -> Result<InventoryContents> {
    let nodes = NODE_ROLES.map(HostRole::group);
    let question = PluginRequest::new()?;
    let request = json!({
        "source": path,
        "vars": question.attach("vars.json", &vars.to_file())?,
        "settings": setting::EVALUATED,
        "nodes": nodes,
        "made": {
            "kube_control_plane": ["kube-master"],
            "kube_node": ["kube-node"],
            "calico_rr": ["calico-rr"],
            "no_floating": ["no-floating"],
            CLUSTER_GROUP: if release.derives_cluster_group() { &nodes[..] } else { &["k8s-cluster"] },
        },
        "spellings": {
            "kube_control_plane": ["control-plane", "kube-control-plane", "kube-master"],
            "etcd": ["etcd"],
            "kube_node": ["kube-node"],
            "calico_rr": ["calico-rr"],
        },
    });
    question.ask(release, "read", &request).map_err(|error| match error.to_string().to_lowercase() {
        text if text.contains("vault secrets") => {
            error.context("set ANSIBLE_VAULT_PASSWORD_FILE to the vault's password file")
        }
        text if text.contains("no inventory was parsed") && path.is_dir() => {
            error.context("name the file that lists the hosts, since Ansible skips .ini files in a folder")
        }
        _ => error,
    })
}

/// Runs once used a copy of the inventory, and corrected only the plain `{{ inventory_dir }}` in it.
fn once_meant_the_state_folder(value: &Value) -> bool {
    let text = value.to_string().replace("{{ inventory_dir }}", "");
    text.contains("inventory_dir") || text.contains("inventory_file")
}

const USER: &[&str] = &["ansible_ssh_user", "ansible_user"];
const KEY: &[&str] = &["ansible_ssh_private_key_file", "ansible_private_key_file"];
const PASSWORD: &[&str] = &["ansible_password", "ansible_ssh_pass", "ansible_ssh_password"];
const SUDO_PASSWORD: &[&str] = &["ansible_become_password", "ansible_become_pass", "ansible_sudo_pass"];

fn host(name: &str, inherited: InheritedVars, login: &Host) -> Result<Host> {
    let text = |names: &[&str]| {
        names.iter().find_map(|&name| match inherited.settings.get(name)? {
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        })
    };
    let lacks = |names: &[&str]| names.iter().all(|&name| inherited.vars.get(name).is_none_or(Value::is_null));
    let port = text(&["ansible_ssh_port", "ansible_port"]);
    let pool = inherited.vars.get("node_labels").and_then(|labels| labels.get(NODE_POOL)?.as_str());
    Ok(Host {
        name: name.to_owned(),
        address: text(&["ansible_ssh_host", "ansible_host"]).unwrap_or_else(|| name.to_owned()),
        port: port.map(|text| text.parse().ok().with_context(|| format!("{text:?} is not a port"))).transpose()?,
        user: login.user.clone().filter(|_| lacks(USER)),
        key_file: login.key_file.clone().filter(|_| lacks(KEY)),
        password: login.password.clone().filter(|_| lacks(PASSWORD)),
        sudo_password: login.sudo_password.clone().filter(|_| lacks(SUDO_PASSWORD)),
        ip: text(&["ip"]).and_then(|text| text.parse().ok()),
        access_ip: text(&["access_ip"]).and_then(|text| text.parse().ok()),
        pool: pool.filter(|pool| !pool.contains("{{")).map(str::to_owned),
        inherited: Arc::new(inherited),
        ..Host::default()
    })
}

fn check_login_is_used(hosts: &[Host], login: &Host) -> Result<()> {
    let fields = |host: &Host| {
        [host.user.is_some(), host.key_file.is_some(), host.password.is_some(), host.sudo_password.is_some()]
    };
    for (index, field) in ["user", "keyFile", "passwordEnv", "sudoPasswordEnv"].into_iter().enumerate() {
        ensure!(
            !fields(login)[index] || hosts.is_empty() || hosts.iter().any(|host| fields(host)[index]),
            "{field} would have no effect, since every host of the inventory has its own; remove one of the two"
        );
    }
    Ok(())
}
