//! The hosts of a cluster and their groups, in an order that never changes by accident.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use yurt_api::keys::NODE_POOL;

use crate::{Host, HostRole, Password, secrets, vars::value::UNSAFE};

pub(crate) const CLUSTER_GROUP: &str = "k8s_cluster";
/// The roles whose hosts form that group.
pub(crate) const NODE_ROLES: [HostRole; 3] = [HostRole::ControlPlane, HostRole::Node, HostRole::CalicoRr];
const MOST_HOSTS: usize = 10_000;
/// Besides the roles' groups, these mean something else in a host pattern.
const RESERVED: [&str; 8] =
    ["all", "ungrouped", "localhost", "bastion", "k8s-cluster", "kube-master", "kube-node", "calico-rr"];

#[derive(Clone, Debug)]
pub struct Inventory {
    hosts: Vec<Host>,
    groups: BTreeMap<String, Vec<String>>,
    source: Option<UserInventory>,
}

/// The user's own inventory. Ansible reads it in every run, and our file only adjusts it.
#[derive(Clone, Debug, Default)]
pub(crate) struct UserInventory {
    pub(crate) path: PathBuf,
    /// It has no etcd hosts, and kubeadm runs etcd on the control plane.
    pub(crate) implies_etcd: bool,
    /// What earlier versions of this program did not pass on as it is written.
    pub(crate) once_lost: BTreeSet<String>,
    /// The hosts that earlier steps have removed.
    pub(crate) gone: Vec<String>,
}

impl Inventory {
    pub fn new(mut hosts: Vec<Host>) -> Result<Self> {
        for host in &mut hosts {
            ensure!(host.user.is_some(), "host {}: it needs a user", host.name);
            if host.has(HostRole::Etcd) {
                // Kubespray would otherwise name members by their position.
                host.vars.entry("etcd_member_name").or_insert_with(|| json!(host.name));
            }
            if host.name != host.node_name() {
                // Kubespray would otherwise look for a Node with the capitals, and skip its drain.
                let name = host.node_name();
                host.vars.entry("kube_override_hostname").or_insert_with(|| json!(name));
            }
        }
        let members = |role| hosts.iter().filter(|host| host.has(role)).map(|host| host.name.clone()).collect();
        let groups = HostRole::ALL.map(|role| (role.group().to_owned(), members(role))).into();
        Self::with_groups(hosts, groups, None)
    }

    pub(crate) fn with_groups(
        hosts: Vec<Host>,
        groups: BTreeMap<String, Vec<String>>,
        source: Option<UserInventory>,
    ) -> Result<Self> {
        ensure!(!hosts.is_empty(), "there are no hosts");
        ensure!(hosts.len() <= MOST_HOSTS, "there are more than {MOST_HOSTS} hosts");
        let (mut names, mut endpoints) = (BTreeSet::new(), BTreeMap::new());
        for host in &hosts {
            host.validate().with_context(|| format!("host {}", host.name))?;
            for name in [&host.name].into_iter().chain(host.alias.iter().filter(|&alias| *alias != host.name)) {
                ensure!(names.insert(name.to_lowercase()), "host {}: the name {name} is used twice", host.name);
                let is_role = HostRole::ALL.iter().any(|role| role.group().eq_ignore_ascii_case(name));
                let is_group = is_role || RESERVED.contains(&name.to_lowercase().as_str()) || groups.contains_key(name);
                ensure!(!is_group, "host {}: {name} is the name of a group", host.name);
            }
            if let Some(other) = endpoints.insert((&host.address, host.port.unwrap_or(22)), &host.name) {
                bail!("host {}: {other} has the same address and port", host.name);
            }
        }
        ensure!(hosts.iter().any(|host| host.has(HostRole::ControlPlane)), "no host has the role control-plane");
        ensure!(
            hosts.iter().any(|host| host.has(HostRole::Etcd)),
            "no host has the role etcd, and etcd_deployment_type is not kubeadm"
        );
        Ok(Self { hosts, groups, source })
    }

    pub fn hosts(&self) -> &[Host] {
        &self.hosts
    }

    pub fn members(&self, role: HostRole) -> &[String] {
        self.groups.get(role.group()).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn source(&self) -> Option<&UserInventory> {
        self.source.as_ref()
    }

    /// The first control-plane host, whose variables shape the cluster.
    pub(crate) fn first_control_plane(&self) -> Option<&Host> {
        self.host(self.members(HostRole::ControlPlane).first()?).ok()
    }

    /// Whether the user's own inventory sets this variable for any host.
    pub(crate) fn sets(&self, variable: &str) -> bool {
        self.hosts.iter().any(|host| host.inherited.vars.contains_key(variable))
    }

    /// Finds a host by its name or alias.
    pub fn host(&self, name: &str) -> Result<&Host> {
        let is_named =
            |host: &&Host| [&host.name].into_iter().chain(&host.alias).any(|it| it.eq_ignore_ascii_case(name));
        self.hosts.iter().find(is_named).with_context(|| format!("the cluster file has no host {name}"))
    }

    pub(crate) fn names(&self, is_wanted: impl Fn(&Host) -> bool) -> Vec<String> {
        self.hosts.iter().filter(|host| is_wanted(host)).map(|host| host.name.clone()).collect()
    }

    /// The hosts that a name, an alias, a role or a group stands for.
    pub(crate) fn select(&self, word: &str) -> Result<Vec<String>> {
        if let Ok(host) = self.host(word) {
            return Ok(vec![host.name.clone()]);
        }
        Ok(match (word.parse(), word) {
            (Ok(role), _) => self.members(role).to_vec(),
            (_, "all") => self.names(|_| true),
            (_, CLUSTER_GROUP | "k8s-cluster") => self.names(|host| host.is_node() || host.has(HostRole::CalicoRr)),
            _ => self.groups.get(word).with_context(|| format!("{word} is not a host, a role or a group"))?.clone(),
        })
    }

    pub(crate) fn without(&self, names: &[String]) -> Self {
        let mut rest = self.clone();
        rest.hosts.retain(|host| !names.contains(&host.name));
        for members in rest.groups.values_mut() {
            members.retain(|name| !names.contains(name));
        }
        if let Some(source) = &mut rest.source {
            source.gone.extend_from_slice(names);
        }
        rest
    }

    pub(crate) fn move_last(&mut self, names: &[String]) {
        for members in self.groups.values_mut() {
            members.sort_by_key(|name| names.contains(name));
        }
    }

    pub(crate) fn set_on_every_host(&mut self, variable: &str, value: &Value) {
        for host in &mut self.hosts {
            host.vars.insert(variable.to_owned(), value.clone());
        }
    }

    /// Gives every host these labels and its pool's, in the named variable.
    pub(crate) fn set_labels(&mut self, variable: &str, labels: &Map<String, Value>) {
        for host in &mut self.hosts {
            let pool = host.pool.iter().map(|pool| (NODE_POOL.to_owned(), json!(pool)));
            host.vars.insert(variable.to_owned(), labels.clone().into_iter().chain(pool).collect());
        }
    }

    /// Each password, with its host and the environment variable through which Ansible gets it.
    pub(crate) fn passwords(&self) -> impl Iterator<Item = (&Host, String, &Password)> {
        let hosts = self.hosts.iter();
        hosts.flat_map(|host| {
            host.passwords().map(move |(key, password)| (host, password_variable(host, key), password))
        })
    }

    /// Ansible hands only a `.yml` file to a plugin.
    pub(crate) fn file_name(&self) -> &'static str {
        if self.source.is_some() { "inventory.yml" } else { "inventory.json" }
    }

    /// The file for Ansible's `--inventory`. After the user's own inventory, it holds only what we adjust.
    pub fn to_json(&self) -> Result<String> {
        let Some(source) = &self.source else { return self.render(variables) };
        // Kubespray makes these groups only in some playbooks, and only of the hosts within the limit.
        let made = HostRole::ALL.map(HostRole::group).into_iter().chain([CLUSTER_GROUP]);
        let groups = made.filter(|&group| group != "etcd" || !source.implies_etcd);
        let groups: BTreeMap<_, _> =
            groups.map(|it| (it, self.groups.get(it).map_or(&[][..], Vec::as_slice))).collect();
        let added = self.hosts.iter().map(|host| (&host.name, additions(host))).filter(|(_, vars)| !vars.is_empty());
        let adjust = json!({"groups": groups, "without": source.gone, "hosts": added.collect::<BTreeMap<_, _>>()});
        Ok(format!("{:#}", json!({"plugin": "yurt_inventory", "adjust": adjust})))
    }

    /// The groups, and every host with all of its variables but their secrets.
    pub(crate) fn describe(&self) -> Result<String> {
        self.render(|host| {
            let own = if self.source.is_some() { additions(host) } else { variables(host) };
            let mut vars: Map<_, _> = host.inherited.vars.clone().into_iter().chain(own).collect();
            for (name, value) in &mut vars {
                secrets::hide_variable(host, name, value);
            }
            vars
        })
    }

    fn render(&self, variables: impl Fn(&Host) -> Map<String, Value>) -> Result<String> {
        let described = self.hosts.iter().map(|host| (host.name.as_str(), Value::Object(variables(host))));
        let mut groups = vec![("all", Group::Hosts(InOrder(described.collect())))];
        let is_implied = |group: &str| group == "etcd" && self.source().is_some_and(|source| source.implies_etcd);
        let declared = self.groups.iter().filter(|(group, _)| !is_implied(group));
        groups.extend(declared.map(|(group, members)| (group.as_str(), Group::Hosts(bare(members)))));
        if self.source.is_none() {
            let children = NODE_ROLES.map(|role| (role.group(), json!({})));
            groups.push((CLUSTER_GROUP, Group::Children(InOrder(children.into()))));
        }
        Ok(serde_json::to_string_pretty(&InOrder(groups))?)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Group<'a> {
    Hosts(InOrder<'a, Value>),
    Children(InOrder<'a, Value>),
}

struct InOrder<'a, T>(Vec<(&'a str, T)>);

impl<T: Serialize> Serialize for InOrder<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

fn bare(names: &[String]) -> InOrder<'_, Value> {
    InOrder(names.iter().map(|name| (name.as_str(), json!({}))).collect())
}

/// No two names differ in their capitals alone, so two hosts never share a variable.
fn password_variable(host: &Host, variable: &str) -> String {
    let name = host.name.to_lowercase().replace('_', "U").replace('-', "_").replace('.', "D");
    format!("YURT_{}_{name}", variable.to_uppercase())
}

/// The login and the further variables: all that we add to a host of the user's own inventory.
fn additions(host: &Host) -> Map<String, Value> {
    let literal = |text: &str| if text.contains('{') { json!({UNSAFE: text}) } else { json!(text) };
    let mut vars = present([
        ("ansible_user", host.user.as_deref().map(literal)),
        ("ansible_ssh_private_key_file", host.key_file.as_ref().map(|file| literal(&file.to_string_lossy()))),
    ]);
    for (key, _) in host.passwords() {
        // Ansible never evaluates what a lookup returns, and the password stays out of every file.
        vars.insert(
            key.to_owned(),
            json!(format!("{{{{ lookup('env', '{}') | string }}}}", password_variable(host, key))),
        );
    }
    vars.extend(host.vars.clone());
    vars
}

fn variables(host: &Host) -> Map<String, Value> {
    let mut vars = present([
        ("ansible_host", Some(json!(host.address))),
        ("ansible_port", host.port.map(Value::from)),
        ("ip", host.ip.map(|ip| json!(ip))),
        ("access_ip", host.access_ip.map(|ip| json!(ip))),
    ]);
    vars.extend(additions(host));
    if let Some(pool) = &host.pool
        && let Value::Object(labels) = vars.entry("node_labels").or_insert_with(|| json!({}))
    {
        labels.insert(NODE_POOL.to_owned(), json!(pool));
    }
    vars
}

fn present<const N: usize>(fields: [(&str, Option<Value>); N]) -> Map<String, Value> {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}
