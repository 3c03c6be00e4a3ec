//! A kubeconfig with one cluster and one user, everything embedded.

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use yurt_api::json::text;

use crate::objects::decode;

pub(crate) struct EmbeddedKubeconfig {
    pub(crate) server: String,
    pub(crate) authority: String,
    pub(crate) certificate: String,
    pub(crate) key: String,
}

impl EmbeddedKubeconfig {
    pub(crate) fn parse(yaml: &str) -> Option<Self> {
        let file: Value = serde_saphyr::from_str(yaml).ok()?;
        let (cluster, user) = (&file["clusters"][0]["cluster"], &file["users"][0]["user"]);
        Some(Self {
            server: text(&cluster["server"]).to_owned(),
            authority: decode(text(&cluster["certificate-authority-data"]))?,
            certificate: decode(text(&user["client-certificate-data"]))?,
            key: decode(text(&user["client-key-data"]))?,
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
