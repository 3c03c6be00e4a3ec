//! Makes sure that the flags name the manager that is installed. Any other would not be paused, and would be left
//! running without its newest API versions.

use anyhow::{Result, bail, ensure};
use yurt_api::{Key, json, kind::LEASE};
use yurt_runtime::{
    Grant, Verb,
    admission::{AdmissionPhase, configuration},
    client::ApiClient,
};

pub(super) fn grant() -> Grant {
    let (kind, name) = configuration(AdmissionPhase::Validating);
    Grant::new(&[Verb::Get], kind).named(name)
}

pub(super) async fn check(api: &ApiClient, lease: &Key) -> Result<()> {
    let (kind, name) = configuration(AdmissionPhase::Validating);
    let Some(installed) = api.get(kind, &Key::cluster(name)).await? else { return Ok(()) };
    let clients = || json::items(&installed["webhooks"]).iter().map(|entry| &entry["clientConfig"]);
    let mut namespaces = clients().filter_map(|client| client["service"]["namespace"].as_str());
    if let Some(other) = namespaces.find(|namespace| *namespace != lease.namespace()) {
        bail!("the manager is installed in namespace {other}; add --working-namespace={other}");
    }
    let has_run = clients().any(|client| client["caBundle"].is_string());
    ensure!(
        !has_run || api.get(LEASE, lease).await?.is_some(),
        "a manager is installed, and there is no Lease {lease} through which to pause it; give this command the \
         manager's --working-namespace and --leader-elect-resource-name"
    );
    Ok(())
}
