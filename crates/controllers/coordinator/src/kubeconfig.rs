//! A kubeconfig with one cluster and one user, everything embedded.

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use serde_json::json;

use crate::objects::decode;

pub(crate) struct EmbeddedKubeconfig {
    pub(crate) server: String,
    pub(crate) authority: String,
    pub(crate) certificate: String,
    pub(crate) key: String,
}

#[derive(Deserialize)]
struct KubeconfigFile {
    clusters: Vec<NamedCluster>,
    users: Vec<NamedAuthInfo>,
}

#[derive(Deserialize)]
struct NamedCluster {
    #[serde(default)]
    cluster: KubeconfigCluster,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct KubeconfigCluster {
    server: String,
    certificate_authority_data: String,
}

#[derive(Deserialize)]
struct NamedAuthInfo {
    #[serde(default)]
    user: AuthInfo,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct AuthInfo {
    client_certificate_data: String,
    client_key_data: String,
}

impl EmbeddedKubeconfig {
    pub(crate) fn parse(yaml: &str) -> Option<Self> {
        let file: KubeconfigFile = serde_saphyr::from_str(yaml).ok()?;
        let (cluster, user) = (&file.clusters.first()?.cluster, &file.users.first()?.user);
        Some(Self {
            server: cluster.server.clone(),
            authority: decode(&cluster.certificate_authority_data)?,
            certificate: decode(&user.client_certificate_data)?,
            key: decode(&user.client_key_data)?,
        })
    }

    pub(crate) fn render(&self, user: &str) -> Result<String> {
        let [authority, certificate, key] =
            [&self.authority, &self.certificate, &self.key].map(|pem| STANDARD.encode(pem));
        let context = format!("{user}@cluster");
        Ok(serde_saphyr::to_string(&json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "cluster", "cluster": {"server": self.server, "certificate-authority-data": authority}}],
            "users": [{"name": user, "user": {"client-certificate-data": certificate, "client-key-data": key}}],
            "contexts": [{"name": context, "context": {"cluster": "cluster", "user": user}}],
            "current-context": context,
        }))?)
    }
}
