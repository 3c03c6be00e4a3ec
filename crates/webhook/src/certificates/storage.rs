use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use yurt_api::{Key, Object};
use yurt_runtime::{Grant, Plan, View, cache::WatchSource};

use super::{
    CertificateFiles, folder,
    secret::{self, Secret},
};

/// Where the certificates are kept, under the six names that upstream uses.
#[derive(Clone, Debug)]
pub enum CertificateStorage {
    /// Shared by all replicas.
    Secret(Key),
    /// For a single process outside the cluster.
    Folder(PathBuf),
}

/// What was stored at one moment.
pub(crate) struct StoredCertificates {
    pub(crate) material: CertificateFiles,
    /// A write must be guarded by this one. While keys are made, the cache may learn of another replica's.
    secret: Option<Arc<Object<Secret>>>,
}

impl CertificateFiles {
    pub(super) fn from_files(read: impl Fn(&str) -> Result<String>) -> Result<Self> {
        Ok(Self {
            authorities: read("ca-cert.pem")?,
            authority_key: read("ca-key.pem")?,
            chain: read("cert.pem")?,
            key: read("key.pem")?,
        })
    }

    pub(super) fn files(&self) -> [(&'static str, &str); 6] {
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

impl CertificateStorage {
    pub(crate) fn source(&self) -> Option<WatchSource> {
        let Self::Secret(key) = self else { return None };
        Some(secret::source(key))
    }

    pub(crate) fn grants(&self) -> Vec<Grant> {
        let Self::Secret(key) = self else { return Vec::new() };
        secret::grants(key)
    }

    pub(crate) fn load(&self, view: &View<'_>) -> Result<StoredCertificates> {
        Ok(match self {
            Self::Secret(key) => {
                let secret = view.get::<Secret>(key);
                StoredCertificates { material: secret::read(secret.as_deref())?, secret }
            }
            Self::Folder(path) => StoredCertificates { material: folder::read(path)?, secret: None },
        })
    }

    /// The write that stores `material` in a Secret.
    pub(crate) fn plan(&self, loaded: &StoredCertificates, material: &CertificateFiles) -> Plan {
        let Self::Secret(key) = self else { return Plan::new() };
        secret::plan(key, loaded.secret.as_ref(), material)
    }

    /// Stores `material` in a folder.
    pub(crate) fn save(&self, material: &CertificateFiles) -> Result<()> {
        let Self::Folder(path) = self else { return Ok(()) };
        folder::write(path, material)
    }
}
