//! The hosts of a cluster and their groups, in an order that never changes by accident.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use yurt_api::keys::NODE_POOL;

use crate::{Host, Password, Role, secrets};

pub(crate) const CLUSTER_GROUP: &str = "k8s_cluster";
const MOST_HOSTS: usize = 10_000;
/// Besides the roles' groups, these mean something else in a host pattern.
const RESERVED: [&str; 8] =
    ["all", "ungrouped", "localhost", "bastion", "k8s-cluster", "kube-master", "kube-node", "calico-rr"];

#[derive(Clone, Debug)]
pub struct Inventory {
    hosts: Vec<Host>,
    groups: BTreeMap<String, Vec<String>>,
}

impl Inventory {
    pub fn new(mut hosts: Vec<Host>) -> Result<Self> {
        for host in &mut hosts {
            ensure!(host.user.is_some(), "host {}: it needs a user", host.name);
            if host.has(Role::Etcd) {
                // Kubespray would otherwise name members by their position.
                host.vars.entry("etcd_member_name").or_insert_with(|| json!(host.name));
            }
        }
        let members = |role| hosts.iter().filter(|host| host.has(role)).map(|host| host.name.clone()).collect();
        let groups = Role::ALL.map(|role| (role.group().to_owned(), members(role))).into();
        Self::with_groups(hosts, groups)
    }

    pub(crate) fn with_groups(hosts: Vec<Host>, groups: BTreeMap<String, Vec<String>>) -> Result<Self> {
        ensure!(!hosts.is_empty(), "there are no hosts");
        ensure!(hosts.len() <= MOST_HOSTS, "there are more than {MOST_HOSTS} hosts");
        let (mut names, mut endpoints) = (BTreeSet::new(), BTreeMap::new());
        for host in &hosts {
            host.validate().with_context(|| format!("host {}", host.name))?;
            for name in [&host.name].into_iter().chain(host.alias.iter().filter(|&alias| *alias != host.name)) {
                ensure!(names.insert(name.to_lowercase()), "host {}: the name {name} is used twice", host.name);
                let is_group = RESERVED.contains(&name.as_str()) || groups.contains_key(name);
                ensure!(!is_group, "host {}: {name} is the name of a group", host.name);
            }
            if let Some(other) = endpoints.insert((&host.address, host.port.unwrap_or(22)), &host.name) {
                bail!("host {}: {other} has the same address and port", host.name);
            }
        }
        ensure!(hosts.iter().any(|host| host.has(Role::ControlPlane)), "no host has the role control-plane");
        ensure!(hosts.iter().any(|host| host.has(Role::Etcd)), "no host has the role etcd");
        Ok(Self { hosts, groups })
    }

    pub fn hosts(&self) -> &[Host] {
        &self.hosts
    }

    pub fn members(&self, role: Role) -> &[String] {
        self.groups.get(role.group()).map_or(&[], Vec::as_slice)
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
            (_, CLUSTER_GROUP | "k8s-cluster") => self.names(|host| host.is_node() || host.has(Role::CalicoRr)),
            _ => self.groups.get(word).with_context(|| format!("{word} is not a host, a role or a group"))?.clone(),
        })
    }

    pub(crate) fn without(&self, names: &[String]) -> Self {
        let mut rest = self.clone();
        rest.hosts.retain(|host| !names.contains(&host.name));
        for members in rest.groups.values_mut() {
            members.retain(|name| !names.contains(name));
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

    /// Each password, with its host and the environment variable through which Ansible gets it.
    pub(crate) fn passwords(&self) -> impl Iterator<Item = (&Host, String, &Password)> {
        let hosts = self.hosts.iter();
        hosts.flat_map(|host| host.passwords().map(move |(key, password)| (host, carrier(host, key), password)))
    }

    /// The file for Ansible's `--inventory`.
    pub fn to_json(&self) -> Result<String> {
        self.render(|_| {})
    }

    pub(crate) fn to_json_without_secrets(&self) -> Result<String> {
        self.render(|vars| drop(secrets::hide(vars)))
    }

    fn render(&self, edit: impl Fn(&mut Value)) -> Result<String> {
        let described = self.hosts.iter().map(|host| {
            let mut vars = Value::Object(variables(host));
            edit(&mut vars);
            (host.name.as_str(), vars)
        });
        let mut groups = vec![("all", Group::Hosts(InOrder(described.collect())))];
        groups.extend(self.groups.iter().map(|(group, members)| (group.as_str(), Group::Hosts(bare(members)))));
        let children = [Role::ControlPlane, Role::Node, Role::CalicoRr].map(|role| (role.group(), json!({})));
        groups.push((CLUSTER_GROUP, Group::Children(InOrder(children.into()))));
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

/// A DNS name has neither underscores nor capitals, so two hosts never share a variable.
fn carrier(host: &Host, variable: &str) -> String {
    format!("YURT_{}_{}", variable.to_uppercase(), host.name.replace('-', "_").replace('.', "D"))
}

fn variables(host: &Host) -> Map<String, Value> {
    let literal = |text: &str| if text.contains('{') { json!({"__ansible_unsafe": text}) } else { json!(text) };
    let fields = [
        ("ansible_host", Some(json!(host.address))),
        ("ansible_port", host.port.map(Value::from)),
        ("ansible_user", host.user.as_deref().map(literal)),
        ("ansible_ssh_private_key_file", host.key_file.as_ref().map(|file| literal(&file.to_string_lossy()))),
        ("ip", host.ip.map(|ip| json!(ip))),
        ("access_ip", host.access_ip.map(|ip| json!(ip))),
    ];
    let mut vars: Map<_, _> = fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
    for (key, _) in host.passwords() {
        // Ansible never evaluates what a lookup returns, and the password stays out of every file.
        vars.insert(key.to_owned(), json!(format!("{{{{ lookup('env', '{}') | string }}}}", carrier(host, key))));
    }
    vars.extend(host.vars.clone());
    if let Some(pool) = &host.pool
        && let Value::Object(labels) = vars.entry("node_labels").or_insert_with(|| json!({}))
    {
        labels.insert(NODE_POOL.to_owned(), json!(pool));
    }
    vars
}
