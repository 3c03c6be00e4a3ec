//! The cluster file.

use std::{
    env,
    fs::File,
    io::{self, Read},
    net::IpAddr,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use crate::{Host, Inventory, Password, Vars, ansible::import, host::is_dns_name};

const MOST_BYTES: u64 = 4 << 20;
/// Keys count too. It is room for every field of the most hosts.
const MOST_VALUES: usize = 500_000;

#[derive(Clone, Debug)]
pub struct Cluster {
    pub name: String,
    pub inventory: Inventory,
    pub vars: Vars,
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    name: Option<String>,
    hosts: Option<Vec<Option<Entry>>>,
    inventory: Option<String>,
    vars: Option<Vars>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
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
    pub fn load(file: &Path) -> Result<Self> {
        let load = || {
            let text = io::read_to_string(File::open(file)?.take(MOST_BYTES + 1))?;
            ensure!(text.len() as u64 <= MOST_BYTES, "it is larger than {} MiB", MOST_BYTES >> 20);
            Self::parse(&text, path::absolute(file)?.parent().unwrap_or(file))
        };
        load().with_context(|| file.display().to_string())
    }

    /// Paths in the text are relative to `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "it is empty");
        let mut options = serde_saphyr::Options::default();
        // A snippet could show a secret from a neighbouring line.
        options.with_snippet = false;
        if let Some(budget) = &mut options.budget {
            // Hosts that share their settings use one anchor very often. The count of values still bounds what aliases add.
            (budget.enforce_alias_anchor_ratio, budget.max_merge_keys, budget.max_nodes) =
                (false, MOST_VALUES, MOST_VALUES);
        }
        let document: Document = serde_saphyr::from_str_with_options(text.trim_start_matches('\u{feff}'), options)
            .map_err(|error| anyhow!("{error}"))?;
        let (name, mut vars) =
            (filled(document.name).context("the cluster needs a name")?, document.vars.unwrap_or_default());
        ensure!(is_dns_name(&name), "the cluster's name {name:?} must be a lower-case DNS name");

        let inventory = match (document.hosts, filled(document.inventory)) {
            (Some(entries), None) => {
                let hosts = entries.into_iter().flatten().map(|entry| {
                    let name = entry.name.clone();
                    entry.into_host(folder).with_context(|| format!("host {name}"))
                });
                Inventory::new(hosts.collect::<Result<_>>()?)?
            }
            (None, Some(source)) => {
                let inventory = import(&locate(&source, folder)?)?;
                let inherited = inventory.hosts().iter().find_map(|host| host.vars.get("kube_version"));
                if let (None, Some(version)) = (vars.kube_version(), inherited) {
                    vars.set("kube_version", version.clone())?;
                }
                inventory
            }
            _ => bail!("it needs either hosts or inventory"),
        };
        let warnings = vars.misspelt().map(|(name, meant)| {
            let line = text.lines().position(|line| line.contains(name)).unwrap_or_default() + 1;
            format!("{name} at line {line} is passed on as it is; did you mean {meant}?")
        });
        let warnings = warnings.collect();
        Ok(Self { name, inventory, vars, warnings })
    }
}

impl Entry {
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
            vars: serde_json::Map::new(),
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
