//! The keys, certificates and tokens of one control plane.

use std::{fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use serde_json::{Value, json};

pub(crate) struct Credentials {
    pub(crate) ca: String,
    pub(crate) admin_token: String,
}

impl Credentials {
    /// Writes the files that the control plane's flags name. `address` is one more name for the API server.
    pub(crate) fn write(folder: &Path, address: &str) -> anyhow::Result<Self> {
        let (ca_key, server_key, account_key) = (KeyPair::generate()?, KeyPair::generate()?, KeyPair::generate()?);
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "testbed-ca");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let ca = authority.self_signed(&ca_key)?.pem();

        let names = ["localhost", "127.0.0.1", address, "10.96.0.1", "kubernetes.default.svc"];
        let mut server = CertificateParams::new(names.map(String::from))?;
        server.distinguished_name.push(DnType::CommonName, "kube-apiserver");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let server = server.signed_by(&server_key, &Issuer::from_params(&authority, &ca_key))?;

        // The end of a fresh public key is as unguessable as a token needs to be.
        let admin_token = BASE64_STANDARD.encode(&KeyPair::generate()?.public_key_raw()[32..]);
        for (file, content) in [
            ("ca.crt", ca.clone()),
            ("ca.key", ca_key.serialize_pem()),
            ("server.crt", server.pem()),
            ("server.key", server_key.serialize_pem()),
            ("accounts.key", account_key.serialize_pem()),
            ("accounts.pub", account_key.public_key_pem()),
            ("tokens.csv", format!("{admin_token},admin,admin,system:masters\n")),
        ] {
            fs::write(folder.join(file), content)?;
        }
        Ok(Self { ca, admin_token })
    }
}

pub(crate) fn kubeconfig(url: &str, ca: &str, user: &Value) -> Value {
    let cluster = json!({"server": url, "certificate-authority-data": BASE64_STANDARD.encode(ca)});
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "testbed", "cluster": cluster}],
        "users": [{"name": "testbed", "user": user}],
        "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "testbed"}}],
        "current-context": "testbed",
    })
}
