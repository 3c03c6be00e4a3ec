//! One machine of a cluster.

use std::{collections::BTreeSet, env, fmt, net::IpAddr, path::PathBuf, str::FromStr, sync::Arc};

use anyhow::{Context, Error, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostRole {
    ControlPlane,
    Etcd,
    Node,
    CalicoRr,
}

impl HostRole {
    pub const ALL: [Self; 4] = [Self::ControlPlane, Self::Etcd, Self::Node, Self::CalicoRr];

    pub fn group(self) -> &'static str {
        match self {
            Self::ControlPlane => "kube_control_plane",
            Self::Etcd => "etcd",
            Self::Node => "kube_node",
            Self::CalicoRr => "calico_rr",
        }
    }
}

impl FromStr for HostRole {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.trim().to_lowercase().replace('_', "-").as_str() {
            "control-plane" | "kube-control-plane" | "master" | "kube-master" => Self::ControlPlane,
            "etcd" => Self::Etcd,
            "node" | "kube-node" | "worker" => Self::Node,
            "calico-rr" => Self::CalicoRr,
            _ => bail!("{text:?} is not a role; the roles are control-plane, etcd, node and calico-rr"),
        })
    }
}

#[derive(Clone)]
pub enum Password {
    /// The name of the environment variable that holds it.
    Env(String),
    Text(String),
}

impl Password {
    pub(crate) fn reveal(&self) -> Result<String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Env(name) => env::var(name)
                .ok()
                .filter(|text| !text.is_empty())
                .with_context(|| format!("the environment variable {name} holds no password")),
        }
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(crate::secrets::HIDDEN)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Host {
    /// In lower case, it becomes the name of the Node.
    pub name: String,
    pub alias: Option<String>,
    pub address: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub key_file: Option<PathBuf>,
    /// Not used if there is a key.
    pub password: Option<Password>,
    pub sudo_password: Option<Password>,
    pub ip: Option<IpAddr>,
    pub access_ip: Option<IpAddr>,
    pub roles: BTreeSet<HostRole>,
    pub pool: Option<String>,
    /// Further variables of this host, in which Ansible evaluates `{{ }}`.
    pub vars: Map<String, Value>,
    pub inherited: Arc<InheritedVars>,
}

/// What an existing inventory gives a host inside Kubespray's playbooks. It is for our checks, and is not passed on.
#[derive(Clone, Default, Deserialize)]
pub struct InheritedVars {
    pub(crate) vars: Map<String, Value>,
    /// A few of them and of the cluster file's, evaluated. Null where only a playbook can tell.
    pub(crate) settings: Map<String, Value>,
    /// The names of those that an encrypted file sets.
    pub(crate) encrypted: BTreeSet<String>,
}

impl fmt::Debug for InheritedVars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.vars.keys()).finish()
    }
}

impl Host {
    pub fn has(&self, role: HostRole) -> bool {
        self.roles.contains(&role)
    }

    /// Whether the cluster's existence rests on it.
    pub(crate) fn is_core(&self) -> bool {
        self.has(HostRole::ControlPlane) || self.has(HostRole::Etcd)
    }

    pub(crate) fn is_node(&self) -> bool {
        self.has(HostRole::ControlPlane) || self.has(HostRole::Node)
    }

    pub(crate) fn all_vars(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.inherited.vars.iter().chain(&self.vars)
    }

    /// A variable of this host alone, if its text is known.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.vars.get(name).or_else(|| self.inherited.settings.get(name))?.as_str().filter(|text| !text.is_empty())
    }

    /// The name under which Kubespray looks for the Node.
    pub(crate) fn hostname(&self) -> &str {
        self.text("kube_override_hostname").unwrap_or(&self.name)
    }

    /// The kubelet registers in lower case.
    pub(crate) fn node_name(&self) -> String {
        self.hostname().to_lowercase()
    }

    /// Each password with the Ansible variable that takes it.
    pub(crate) fn passwords(&self) -> impl Iterator<Item = (&'static str, &Password)> {
        let login = self.password.as_ref().filter(|_| self.key_file.is_none());
        [("ansible_password", login), ("ansible_become_password", self.sudo_password.as_ref())]
            .into_iter()
            .filter_map(|(variable, password)| Some((variable, password?)))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            self.name.is_ascii() && is_word(&self.name, "._-") && is_dns_name(&self.node_name()),
            "the name must be a DNS name"
        );
        ensure!(!self.roles.is_empty(), "it needs at least one role");
        ensure!(!self.address.is_empty(), "it needs an address");
        ensure!(
            self.address.parse::<IpAddr>().is_ok() || is_word(&self.address, "._-"),
            "the address {:?} is neither an IP address nor a host name",
            self.address
        );
        ensure!(self.port != Some(0), "the port must be from 1 to 65535");
        if let Some(user) = &self.user {
            ensure!(is_word(user, "._-@\\$"), "{user:?} is not a user name");
        }
        if let Some(alias) = &self.alias {
            ensure!(!alias.contains(','), "an alias cannot hold a comma");
        }
        if let Some(pool) = &self.pool {
            ensure!(
                is_dns_name(pool) && pool.len() <= 63,
                "the pool must be a lower-case DNS name of at most 63 characters"
            );
            ensure!(self.is_node(), "only a node or a control-plane host can be in a pool");
        }
        Ok(())
    }
}

fn is_word(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && !text.starts_with('-') && text.chars().all(|c| c.is_alphanumeric() || punctuation.contains(c))
}

pub(crate) fn is_dns_name(name: &str) -> bool {
    let is_label = |label: &str| {
        is_word(label, "-") && label.is_ascii() && !label.ends_with('-') && !label.contains(char::is_uppercase)
    };
    name.len() <= 253 && name.split('.').all(is_label)
}
