//! Kubespray's variables: typed where the name is known, and passed through where it is not.

mod catalog;
pub(crate) mod value;
mod yaml;

use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::{Map, Value, json};

use self::catalog::VariableType;
use crate::{Host, KubesprayRelease, Version, setting::VariableValue};

/// The ranges of addresses, with Kubespray's defaults.
pub(crate) const PODS: (&str, &str) = ("kube_pods_subnet", "10.233.64.0/18");
pub(crate) const SERVICES: (&str, &str) = ("kube_service_addresses", "10.233.0.0/18");

#[derive(Clone, Debug, Default, Serialize)]
pub struct Vars(Map<String, Value>);

impl Vars {
    /// The `vars` of a cluster file.
    pub(crate) fn read(file: &str) -> Result<Self> {
        let mut vars = Self::default();
        for yaml::Variable { name, line, value, spelling } in yaml::variables(file)? {
            let is_text = catalog::kind(&name) == Some(VariableType::Text);
            let printed = value.as_number().map(ToString::to_string);
            let loses_digits = catalog::keeps_its_digits(&name) && printed != spelling;
            let is_numeric = value.is_number() || value::is_tagged(&value);
            let as_typed = spelling.filter(|_| is_numeric && (is_text || loses_digits));
            vars.insert(&name, as_typed.map_or(value, Value::String)).with_context(|| format!("line {line}"))?;
        }
        Ok(vars)
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// Sets a variable, in the type that Kubespray expects. Null unsets it.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result<()> {
        self.insert(name, value.into())?;
        if self.get(name) == Some(&Value::Null) {
            self.remove(name);
        }
        Ok(())
    }

    fn insert(&mut self, name: &str, value: Value) -> Result<()> {
        ensure!(!catalog::is_reserved(name), "{name} cannot be set in vars: the operation or a host's fields set it");
        // A blank value replaces Kubespray's default, as it does in an inventory. These few cannot be blank.
        if is_blank(&value) && (name == "kube_version" || !catalog::choices(name).is_empty()) {
            self.remove(name);
        } else {
            self.force(name, typed(name, value).with_context(|| name.to_owned())?);
        }
        Ok(())
    }

    /// The file for Ansible's `--extra-vars`.
    pub fn to_file(&self) -> String {
        value::to_file(&json!(self))
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.0.remove(name)
    }

    pub fn kube_version(&self) -> Option<Version> {
        self.get("kube_version")?.as_str()?.parse().ok()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter()
    }

    /// Whether a template among the values uses this variable.
    pub(crate) fn mention(&self, name: &str) -> bool {
        self.0.values().any(|value| mentions(value, name))
    }

    /// The variables that must rank as an inventory's do, so that Kubespray can replace them.
    pub(crate) fn proposals(&self, release: &KubesprayRelease) -> Vec<String> {
        let is_proposal = |name: &str, value: &Value| match name {
            // It is read-only on Flatcar. Any other folder is the user's own choice.
            "bin_dir" => value == "/usr/local/bin",
            "etcd_deployment_type" => self.get("etcd_kubeadm_enabled") == Some(&json!(true)),
            "kube_apiserver_enable_admission_plugins" | "kube_feature_gates" => release.minor < 24,
            _ => catalog::is_only_proposed(name),
        };
        self.iter().filter(|(name, value)| is_proposal(name, value)).map(|(name, _)| name.clone()).collect()
    }

    /// The variables that earlier versions of this program read otherwise. `plainly` has them as YAML 1.2 reads them.
    pub(crate) fn once_misread<'v>(&'v self, plainly: &'v Map<String, Value>) -> impl Iterator<Item = &'v String> {
        let differs = |name: &str, value: &Value| match catalog::kind(name) {
            _ if value.is_null() || mentions(value, "inventory_dir") => true,
            Some(_) if is_blank(value) => name != "docker_rh_repo_gpgkey",
            Some(VariableType::Map) => {
                value.as_object().into_iter().flatten().any(|(_, it)| it.is_boolean() || it.is_object())
            }
            Some(VariableType::Text) => !value.is_string(),
            Some(VariableType::Flag | VariableType::Count) => value.is_object(),
            None if catalog::keeps_its_digits(name) => value.is_boolean() || value.is_object(),
            Some(VariableType::List) | None => plainly.get(name) != Some(&value::as_json(value)),
        };
        self.iter().filter(move |(name, value)| differs(name, value)).map(|(name, _)| name)
    }

    /// Sets one of an operation's own variables.
    pub(crate) fn force(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }

    pub(crate) fn suggest(&mut self, name: &str, value: impl Into<Value>) {
        self.0.entry(name).or_insert(value.into());
    }

    /// Pairs each name that looks misspelt with the name it resembles.
    pub(crate) fn misspelt(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.0.keys().filter_map(|name| Some((name.as_str(), catalog::probably_meant(name)?)))
    }

    /// The variables that neither the release nor a template among the others reads.
    pub(crate) fn unread(&self, release: &KubesprayRelease) -> Vec<&str> {
        let names = self.0.keys().map(String::as_str).filter(|name| !catalog::is_read(name, release.minor));
        names.filter(|&name| !self.mention(name)).collect()
    }

    pub(crate) fn spell_versions_for(&mut self, release: &KubesprayRelease) {
        for (name, value) in self.0.iter_mut().filter(|(name, _)| catalog::is_component_version(name)) {
            let Some(bare) = value.as_str().map(|text| text.trim_start_matches(['v', 'V'])) else { continue };
            if !bare.starts_with(|c: char| c.is_ascii_digit()) {
                continue;
            }
            if !release.prefixes_versions() {
                *value = json!(bare);
            } else if ["kube_version", "cni_version", "etcd_version", "calico_version"].contains(&name.as_str()) {
                *value = json!(format!("v{bare}"));
            }
        }
    }

    /// Kubespray checks this too, but not in the runs that need `ignore_assert_errors`.
    pub(crate) fn check_networks(&self, host: &Host) -> Result<()> {
        let range = |(name, default)| {
            let (address, length) = VariableValue::of(host, self, name).text_or(default)?.split_once('/')?;
            Some((address.parse::<Ipv4Addr>().ok()?.to_bits(), length.parse::<u32>().ok()?))
        };
        if let Some((pods, pod_bits)) = range(PODS)
            && let Some((services, service_bits)) = range(SERVICES)
        {
            let shared_bits = (pods ^ services).leading_zeros();
            ensure!(shared_bits < pod_bits.min(service_bits), "kube_pods_subnet and kube_service_addresses overlap");
        }
        Ok(())
    }
}

fn mentions(value: &Value, name: &str) -> bool {
    let text = value.to_string();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    (text.contains("{{") || text.contains("{%")) && words.any(|word| word == name)
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn typed(name: &str, value: Value) -> Result<Value> {
    let Some(kind) = catalog::kind(name) else { return Ok(value) };
    let is_free = name != "kube_version" && catalog::choices(name).is_empty();
    let text = match (&value, kind) {
        _ if is_blank(&value) || value::is_tagged(&value) && name != "kube_version" => return Ok(value),
        (Value::Array(_), VariableType::List) | (Value::Object(_), VariableType::Map) => return Ok(value),
        (Value::Bool(_), VariableType::Text) if is_free => return Ok(value),
        (Value::Array(_) | Value::Object(_), _) => bail!("the value is of the wrong type"),
        (Value::String(text), _) => text.clone(),
        (other, _) => other.to_string(),
    };
    let (word, choices) = (text.trim().to_lowercase(), catalog::choices(name));
    Ok(match kind {
        // The safety checks must know it, so it cannot be a template.
        _ if name == "kube_version" => json!(text.parse::<Version>()?.to_string()),
        _ if text.contains("{{") || text.contains("{%") => json!(text),
        VariableType::Text if choices.is_empty() => json!(text),
        VariableType::Text if choices.contains(&word.as_str()) => json!(word),
        VariableType::Text => bail!("{text:?} is not one of {}", choices.join(", ")),
        VariableType::Flag if ["true", "yes", "on", "1"].contains(&word.as_str()) => json!(true),
        VariableType::Flag if ["false", "no", "off", "0"].contains(&word.as_str()) => json!(false),
        VariableType::Flag => bail!("{text:?} is neither true nor false"),
        VariableType::Count => {
            json!(word.parse::<u32>().ok().with_context(|| format!("{text:?} is not a whole number"))?)
        }
        VariableType::List => bail!("it must be a list"),
        VariableType::Map => bail!("it must be a map"),
    })
}
