//! The connection to the API server: kubeconfigs, proxies, trust, credentials and throttling.

mod kubeconfigs;
mod relays;
mod renewal;
mod throttling;
mod trust;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use rcgen::{CertificateParams, DnType, Issuer, KeyPair};
use serde_json::{Value, json};
use yurt_testbed::{Cluster, manager_binary, read};

/// A kubeconfig with one context.
fn kubeconfig(cluster: &Value, user: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    })
}

/// Writes a file in one step, as a rotation does.
fn put(folder: &Path, name: &str, content: &(impl ToString + ?Sized)) -> PathBuf {
    fs::write(folder.join("new"), content.to_string()).unwrap();
    fs::rename(folder.join("new"), folder.join(name)).unwrap();
    folder.join(name)
}

/// A kubeconfig's entry for `cluster`.
fn server(cluster: &Cluster) -> Value {
    json!({"server": cluster.url(), "certificate-authority": cluster.folder().join("ca.crt")})
}

/// A kubeconfig's entry for the administrator.
fn admin(cluster: &Cluster) -> Value {
    serde_json::from_str::<Value>(&read(cluster.kubeconfig())).unwrap()["users"][0]["user"].take()
}

/// A certificate for `user` and its key, as PEM.
fn certificate(cluster: &Cluster, user: &str, last_year: i32) -> (String, String) {
    let authority = KeyPair::from_pem(&read(cluster.folder().join("ca.key"))).unwrap();
    let issuer = Issuer::from_ca_cert_pem(cluster.ca(), authority).unwrap();
    let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    params.distinguished_name.push(DnType::CommonName, user);
    params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
    (params.signed_by(&key, &issuer).unwrap().pem(), key.serialize_pem())
}

/// The binary, with none of the variables that choose a server or a proxy.
fn program(arguments: &[&str]) -> Command {
    let mut command = Command::new(manager_binary());
    for variable in ["KUBECONFIG", "KUBERNETES_SERVICE_HOST", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"] {
        command.env_remove(variable);
    }
    command.args(arguments);
    command
}
