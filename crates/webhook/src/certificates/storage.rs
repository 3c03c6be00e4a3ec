use std::{
    collections::BTreeMap,
    fs::DirBuilder,
    io::{ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::json;
use yurt_api::{Key, Kind, Object, Record, json::merge_diff, kind::SECRET};
use yurt_runtime::{Change, Grant, Plan, Selection, Verb, View, Watch, cache::Source};

use super::Material;

/// Where the certificates are kept, under the six names that upstream uses.
#[derive(Clone, Debug)]
pub enum Storage {
    /// Shared by all replicas.
    Secret(Key),
    /// For a single process outside the cluster.
    Folder(PathBuf),
}

#[derive(PartialEq, Deserialize)]
struct Secret {
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl Record for Secret {
    const KIND: &'static Kind = SECRET;
}

/// What was stored at one moment.
pub(crate) struct Loaded {
    pub(crate) material: Material,
    /// A write must be guarded by this one. While keys are made, the cache may learn of another replica's.
    secret: Option<Arc<Object<Secret>>>,
}

impl Material {
    fn from_files(read: impl Fn(&str) -> Result<String>) -> Result<Self> {
        Ok(Self {
            authorities: read("ca-cert.pem")?,
            authority_key: read("ca-key.pem")?,
            chain: read("cert.pem")?,
            key: read("key.pem")?,
        })
    }

    fn files(&self) -> [(&'static str, &str); 6] {
        [
            ("ca-key.pem", &self.authority_key),
            ("ca-cert.pem", &self.authorities),
            ("key.pem", &self.key),
            ("cert.pem", &self.chain),
            ("tls.key", &self.key),
            ("tls.crt", &self.chain),
        ]
    }
}

impl Storage {
    pub(crate) fn source(&self) -> Option<Source> {
        let Self::Secret(key) = self else { return None };
        Some(Watch::<Secret>::only(Selection::all().in_namespace(key.namespace()).named(key.name())).into())
    }

    pub(crate) fn grants(&self) -> Vec<Grant> {
        let Self::Secret(key) = self else { return Vec::new() };
        let grant = |verbs: &[Verb]| Grant::new(verbs, SECRET).in_namespace(key.namespace());
        vec![grant(&[Verb::List, Verb::Watch, Verb::Patch]).named(key.name()), grant(&[Verb::Create])]
    }

    pub(crate) fn load(&self, view: &View<'_>) -> Result<Loaded> {
        let secret = if let Self::Secret(key) = self { view.get::<Secret>(key) } else { None };
        let material = match self {
            Self::Secret(_) => Material::from_files(|name| {
                let bytes = secret.as_ref().and_then(|secret| BASE64_STANDARD.decode(secret.data.get(name)?).ok());
                Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
            }),
            Self::Folder(folder) => Material::from_files(|name| match std::fs::read(folder.join(name)) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
                other => {
                    Ok(String::from_utf8_lossy(&other.with_context(|| format!("cannot read {name}"))?).into_owned())
                }
            }),
        }?;
        Ok(Loaded { material, secret })
    }

    /// The write that stores `material` in a Secret. It is guarded, so of two replicas one wins and both use its result.
    pub(crate) fn plan(&self, loaded: &Loaded, material: &Material) -> Plan {
        let Self::Secret(key) = self else { return Plan::new() };
        let files = material.files().map(|(name, text)| (name.to_owned(), BASE64_STANDARD.encode(text)));
        let reason = "the webhook certificate is missing or due";
        Plan::of(if let Some(secret) = &loaded.secret {
            let mut data = secret.data.clone();
            data.extend(files);
            Change::merge(secret, merge_diff(&json!({"data": secret.data}), &json!({"data": data})), reason)
        } else {
            let metadata = json!({"namespace": key.namespace(), "name": key.name()});
            Change::create(SECRET, json!({"metadata": metadata, "data": BTreeMap::from(files)}), reason)
        })
    }

    /// Stores `material` in a folder.
    pub(crate) fn save(&self, material: &Material) -> Result<()> {
        let Self::Folder(folder) = self else { return Ok(()) };
        write_files(folder, material).with_context(|| format!("cannot write the certificates to {}", folder.display()))
    }
}

fn write_files(folder: &Path, material: &Material) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    for (name, text) in material.files() {
        // A temporary file is readable by its owner alone, and replaces the old one in one step.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.persist(folder.join(name))?;
    }
    Ok(())
}
