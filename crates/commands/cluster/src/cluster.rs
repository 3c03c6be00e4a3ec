//! The cluster file.

use std::{
    collections::BTreeSet,
    env, fmt,
    fs::File,
    io::{self, Read},
    net::IpAddr,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::{Map, Value, json};

use crate::{Host, HostRole, Inventory, KubesprayRelease, Password, Vars, ansible::import, host::is_dns_name, setting};

const MOST_BYTES: u64 = 4 << 20;
/// Keys count too. It is room for every field of the most hosts.
const MOST_VALUES: usize = 500_000;

#[derive(Clone, Debug)]
pub struct Cluster {
    pub name: String,
    pub inventory: Inventory,
    pub vars: Vars,
    pub warnings: Vec<String>,
    /// The variables that earlier versions of this program did not pass on as they are written.
    pub once_lost: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClusterFile {
    name: Option<String>,
    hosts: Option<Vec<Option<HostEntry>>>,
    inventory: Option<InventoryReference>,
    /// They follow Ansible's rules and are read apart. Here they only count towards the limits.
    #[serde(rename = "vars")]
    _vars: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct PlainVars {
    vars: Map<String, Value>,
}

/// A path alone, or a path with a login.
struct InventoryReference(ExistingInventory);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ExistingInventory {
    path: String,
    user: Option<String>,
    key_file: Option<String>,
    password_env: Option<String>,
    sudo_password_env: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct HostEntry {
    name: String,
    alias: Option<String>,
    address: Option<String>,
    port: Option<String>,
    user: Option<String>,
    key_file: Option<String>,
    password_env: Option<String>,
    sudo_password_env: Option<String>,
    ip: Option<String>,
    access_ip: Option<String>,
    roles: Option<Vec<Option<String>>>,
    pool: Option<String>,
}

impl Cluster {
    /// Reads the file for the newest release of Kubespray.
    pub fn load(file: &Path) -> Result<Self> {
        Self::load_for(file, &KubesprayRelease::default())
    }

    /// The release decides which groups, and so which variables, the hosts of an `inventory` have.
    pub fn load_for(file: &Path, release: &KubesprayRelease) -> Result<Self> {
        let load = || {
            let text = io::read_to_string(File::open(file)?.take(MOST_BYTES + 1))?;
            ensure!(text.len() as u64 <= MOST_BYTES, "it is larger than {} MiB", MOST_BYTES >> 20);
            Self::parse_for(&text, path::absolute(file)?.parent().unwrap_or(file), release)
        };
        load().with_context(|| file.display().to_string())
    }

    /// Paths in the text are relative to `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        Self::parse_for(text, folder, &KubesprayRelease::default())
    }

    fn parse_for(text: &str, folder: &Path, release: &KubesprayRelease) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        ensure!(!text.trim().is_empty(), "it is empty");
        let mut options = serde_saphyr::Options::default();
        // A snippet could show a secret from a neighbouring line.
        options.with_snippet = false;
        options.non_finite_float_policy = serde_saphyr::NonFiniteFloatPolicy::AsString;
        if let Some(budget) = &mut options.budget {
            // Hosts that share their settings use one anchor very often. The count of values still bounds what aliases add.
            (budget.enforce_alias_anchor_ratio, budget.max_merge_keys, budget.max_nodes) =
                (false, MOST_VALUES, MOST_VALUES);
        }
        let document: ClusterFile =
            serde_saphyr::from_str_with_options(text, options.clone()).map_err(|error| anyhow!("{error}"))?;
        let (name, mut vars) = (filled(document.name).context("the cluster needs a name")?, Vars::read(text)?);
        let plainly = vars.iter().next().and_then(|_| serde_saphyr::from_str_with_options(text, options).ok());
        let plainly: PlainVars = plainly.unwrap_or_default();
        let mut once_lost: BTreeSet<_> = vars.once_misread(&plainly.vars).cloned().collect();
        ensure!(is_dns_name(&name), "the cluster's name {name:?} must be a lower-case DNS name");

        let inventory = match (document.hosts, document.inventory.filter(|it| !it.0.path.trim().is_empty())) {
            (Some(entries), None) => own_inventory(entries, &mut vars, folder)?,
            (
                None,
                Some(InventoryReference(ExistingInventory { path, user, key_file, password_env, sudo_password_env })),
            ) => {
                let login = HostEntry { user, key_file, password_env, sudo_password_env, ..HostEntry::default() };
                import(&locate(path.trim(), folder)?, &login.into_host(folder)?, &vars, release)?
            }
            _ => bail!("it needs either hosts or inventory"),
        };
        once_lost.extend(inventory.source().into_iter().flat_map(|source| source.once_lost.iter().cloned()));
        let warnings = vars.misspelt().map(|(name, meant)| {
            let line = text.lines().position(|line| line.contains(name)).unwrap_or_default() + 1;
            format!("{name} at line {line} is passed on as it is; did you mean {meant}?")
        });
        let warnings = warnings.collect();
        Ok(Self { name, inventory, vars, warnings, once_lost })
    }
}

fn own_inventory(entries: Vec<Option<HostEntry>>, vars: &mut Vars, folder: &Path) -> Result<Inventory> {
    let hosts = entries.into_iter().flatten().map(|entry| {
        let name = entry.name.clone();
        entry.into_host(folder).with_context(|| format!("host {name}"))
    });
    let mut hosts = hosts.collect::<Result<Vec<_>>>()?;
    if !hosts.iter().any(|host| host.has(HostRole::Etcd)) {
        setting::kubeadm_runs_etcd(&mut hosts, vars);
    }
    let mut inventory = Inventory::new(hosts)?;
    ensure!(!vars.mention("inventory_file"), "vars uses inventory_file, but with hosts there is none; write the path");
    if vars.mention("inventory_dir") {
        // This file is the inventory. What Kubespray keeps beside one by default stays in the state folder.
        let folder = folder.to_string_lossy();
        ensure!(!folder.contains('{'), "vars uses inventory_dir, and Ansible would evaluate the braces in {folder}");
        inventory.set_on_every_host("inventory_dir", &json!(folder));
        for kind in ["credentials", "artifacts"] {
            vars.suggest(&format!("{kind}_dir"), format!("{}/{kind}", setting::STATE_FOLDER));
        }
    }
    Ok(inventory)
}

impl<'de> Deserialize<'de> for InventoryReference {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(ExistingInventory::default()))
    }
}

impl<'de> Visitor<'de> for InventoryReference {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a path, or a map with path, user and keyFile")
    }

    fn visit_str<E>(self, path: &str) -> Result<Self, E> {
        Ok(Self(ExistingInventory { path: path.to_owned(), ..self.0 }))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        ExistingInventory::deserialize(MapAccessDeserializer::new(map)).map(Self)
    }
}

impl HostEntry {
    fn into_host(self, folder: &Path) -> Result<Host> {
        let ip = |text: Option<String>| {
            let parse = |text: String| text.parse::<IpAddr>().map_err(|_| anyhow!("{text:?} is not an IP address"));
            filled(text).map(parse).transpose()
        };
        let password = |variable: Option<String>| match filled(variable) {
            // It is not repeated, since it may be the password itself.
            Some(name) if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                bail!("passwordEnv and sudoPasswordEnv take the name of an environment variable")
            }
            name => Ok(name.map(Password::Env)),
        };
        let port = filled(self.port).map(|text| text.parse().map_err(|_| anyhow!("{text:?} is not a port")));
        let roles = self.roles.into_iter().flatten().filter_map(filled).map(|role| role.parse());
        Ok(Host {
            name: self.name.trim().to_owned(),
            alias: filled(self.alias),
            address: filled(self.address).unwrap_or_default(),
            port: port.transpose()?,
            user: filled(self.user),
            key_file: filled(self.key_file).map(|file| locate(&file, folder)).transpose()?,
            password: password(self.password_env)?,
            sudo_password: password(self.sudo_password_env)?,
            ip: ip(self.ip)?,
            access_ip: ip(self.access_ip)?,
            roles: roles.collect::<Result<_>>()?,
            pool: filled(self.pool),
            ..Host::default()
        })
    }
}

fn filled(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn locate(path: &str, folder: &Path) -> Result<PathBuf> {
    match path.strip_prefix("~/") {
        Some(rest) => Ok(env::home_dir().context("there is no home folder for ~")?.join(rest)),
        None => Ok(folder.join(path)),
    }
}
