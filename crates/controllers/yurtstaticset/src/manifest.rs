//! The static pod's manifest, as nodes read it.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use yurt_api::{Key, json, keys::STATIC_POD_HASH, names};
use yurt_kubernetes::content;

use crate::admission::default_template;

/// As long as upstream's hashes.
const HASH_LENGTH: usize = 10;

/// A pod's metadata and spec, with a digest that is equal for equal content however it is spelled.
#[derive(Clone)]
pub(crate) struct StaticPodTemplate {
    pub(crate) pod: Value,
    pub(crate) digest: String,
}

impl StaticPodTemplate {
    pub(crate) fn new(written: &Value, set: &Key) -> Self {
        let mut pod = json!({"metadata": written["metadata"], "spec": written["spec"]});
        json::take(&mut pod, &["metadata", "annotations", STATIC_POD_HASH]);
        json::take(&mut pod, &["metadata", "creationTimestamp"]);
        let mut defaulted = pod.clone();
        default_template(&mut defaulted, set);
        default_host_ports(&mut defaulted);
        json::object_at(&mut pod, &[]).insert("metadata".into(), defaulted["metadata"].clone());
        Self { pod, digest: names::digest(content::normal_form(&defaulted).to_string(), 2 * HASH_LENGTH) }
    }

    /// The hash of a template that has never had one.
    pub(crate) fn own_hash(&self) -> &str {
        &self.digest[..HASH_LENGTH]
    }

    /// In block style, with one unfolded argument on each line: yurtadm edits it line by line.
    fn to_yaml(&self, hash: &str) -> Result<String> {
        let mut pod = self.pod.clone();
        json::object_at(&mut pod, &[]).extend([("apiVersion".into(), "v1".into()), ("kind".into(), "Pod".into())]);
        json::object_at(&mut pod, &["metadata", "annotations"]).insert(STATIC_POD_HASH.into(), hash.into());
        let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
        serde_saphyr::to_string_with_options(&pod, options).context("cannot write the template as YAML")
    }
}

/// A manifest, and the hash that pods made from it carry.
#[derive(Clone)]
pub(crate) struct StaticPodManifest {
    pub(crate) yaml: String,
    pub(crate) hash: String,
    pub(crate) template: StaticPodTemplate,
}

impl StaticPodManifest {
    pub(crate) fn new(template: StaticPodTemplate, hash: &str) -> Result<Self> {
        Ok(Self { yaml: template.to_yaml(hash)?, hash: hash.to_owned(), template })
    }

    /// `None` unless it is YAML and has a usable hash, its own or else `fallback`.
    pub(crate) fn parse(yaml: &str, fallback: Option<&str>, set: &Key) -> Option<Self> {
        let pod: Value = serde_saphyr::from_str(yaml).ok()?;
        let template = StaticPodTemplate::new(&pod, set);
        match pod["metadata"]["annotations"][STATIC_POD_HASH].as_str().filter(|hash| is_hash(hash)) {
            Some(hash) => Some(Self { yaml: yaml.to_owned(), hash: hash.to_owned(), template }),
            None => Self::new(template, fallback.filter(|hash| is_hash(hash))?).ok(),
        }
    }
}

/// A hash becomes part of names and arguments.
pub(crate) fn is_hash(text: &str) -> bool {
    names::is_dns_label(text)
}

/// Every container of a pod, init containers included.
pub(crate) fn containers(pod: &mut Value) -> impl Iterator<Item = &mut Value> {
    let spec = json::object_at(pod, &["spec"]).iter_mut();
    let lists = spec.filter(|(field, _)| matches!(field.as_str(), "containers" | "initContainers"));
    lists.filter_map(|(_, list)| list.as_array_mut()).flatten()
}

/// On the host's network a port is its own host port. Some releases of Kubernetes' defaulting write that down.
pub(crate) fn default_host_ports(pod: &mut Value) {
    if pod["spec"]["hostNetwork"] != true {
        return;
    }
    let ports = containers(pod).filter_map(|container| container.get_mut("ports")?.as_array_mut()).flatten();
    for port in ports.filter(|port| port["hostPort"].is_null() || port["hostPort"] == 0) {
        let number = port["containerPort"].clone();
        json::object_at(port, &[]).insert("hostPort".into(), number);
    }
}
