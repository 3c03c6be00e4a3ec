//! Turns what the issuer made into writes.

use k8s_openapi::{
    ByteString,
    api::{
        certificates::v1::{CertificateSigningRequest, CertificateSigningRequestSpec},
        core::v1::Secret,
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::json;
use yurt_api::{
    keys::COORDINATOR,
    kind::{CERTIFICATE_SIGNING_REQUEST as CSR, SECRET},
};
use yurt_runtime::Change;

use crate::{
    catalog::{NamePrefix, SecretRole},
    issuer::{IssuedMaterial, SecretEntries},
    objects::CoordinatorObjects,
};

/// Each Secret takes one write, so a key is never stored without its certificate.
pub(crate) fn changes(coordinator: &CoordinatorObjects<'_>, issued: &IssuedMaterial) -> Vec<Change> {
    let requests = issued.requests.iter().map(|(name, pem)| create_request(coordinator.prefix, name, pem));
    requests.chain(issued.entries.iter().map(|(role, entries)| write_secret(coordinator, *role, entries))).collect()
}

fn write_secret(coordinator: &CoordinatorObjects<'_>, role: SecretRole, entries: &SecretEntries) -> Change {
    let names: Vec<&str> = entries.keys().map(String::as_str).collect();
    let reason = format!("these entries are missing or stale: {}", names.join(", "));
    if let Some(stored) = coordinator.secrets.get(role) {
        return Change::merge(stored, json!({"data": entries}), reason);
    }
    let (namespace, name) = (Some(coordinator.namespace.into()), Some(coordinator.prefix.secret(role)));
    let secret = Secret {
        metadata: ObjectMeta { namespace, name, ..ObjectMeta::default() },
        type_: Some("Opaque".into()),
        data: Some(entries.iter().filter_map(|(name, content)| Some((name.clone(), content.clone()?))).collect()),
        ..Secret::default()
    };
    Change::create_by_name(SECRET, json!(secret), reason)
}

fn create_request(prefix: NamePrefix, name: &str, pem: &str) -> Change {
    let labels = Some([(COORDINATOR.into(), prefix.0.into())].into());
    let spec = CertificateSigningRequestSpec {
        signer_name: "kubernetes.io/kube-apiserver-client".into(),
        usages: Some(["digital signature", "key encipherment", "client auth"].map(Into::into).into()),
        request: ByteString(pem.into()),
        ..CertificateSigningRequestSpec::default()
    };
    let metadata = ObjectMeta { name: Some(name.into()), labels, ..ObjectMeta::default() };
    let request = CertificateSigningRequest { metadata, spec, status: None };
    Change::create(CSR, json!(request), "the coordinator needs a client certificate from the cluster")
}
