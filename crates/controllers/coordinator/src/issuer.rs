//! Makes the keys, certificates and requests that were found wanting.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::SignedDuration;
use rcgen::{
    CertificateParams, DistinguishedName, DnType, DnValue, ExtendedKeyUsagePurpose, KeyIdMethod, SerialNumber,
};
use serde_json::{Map, Value, json};
use time::OffsetDateTime;
use x509_parser::{asn1_rs::Tag, certificate::X509Certificate, extensions::ParsedExtension, parse_x509_certificate};
use yurt_api::{
    keys::COORDINATOR,
    kind::{CERTIFICATE_SIGNING_REQUEST as CSR, SECRET},
};
use yurt_pki::{Authority, CLOCK_SKEW, PrivateKey};
use yurt_runtime::Change;

use crate::{
    catalog::{ACCOUNT_KEY, ACCOUNT_PUBLIC_KEY, CA_CERTIFICATE, CA_KEY, CertificateUsage, LeafCertificate, SecretRole},
    kubeconfig::EmbeddedKubeconfig,
    objects::{CoordinatorObjects, ServerAddress},
    tasks::CertificateTask,
};

const AUTHORITY_LIFE: SignedDuration = SignedDuration::from_hours(10 * 365 * 24);

/// Where new private keys come from.
pub(crate) type KeySource = fn() -> Result<PrivateKey>;

pub(crate) struct Issuer<'a> {
    pub(crate) coordinator: &'a CoordinatorObjects<'a>,
    pub(crate) keys: KeySource,
}

/// Entries to set or remove, by Secret. Each Secret takes one write, so a key never parts from its certificate.
#[derive(Default)]
struct SecretEdits(BTreeMap<SecretRole, Map<String, Value>>);

impl SecretEdits {
    fn set(&mut self, role: SecretRole, name: impl Into<String>, content: &str) {
        self.0.entry(role).or_default().insert(name.into(), STANDARD.encode(content).into());
    }

    fn remove(&mut self, role: SecretRole, name: String) {
        self.0.entry(role).or_default().insert(name, Value::Null);
    }
}

impl Issuer<'_> {
    pub(crate) fn fulfil(&self, tasks: &[CertificateTask]) -> Result<Vec<Change>> {
        let (mut edits, mut changes) = (SecretEdits::default(), Vec::new());
        for task in tasks {
            match task {
                CertificateTask::NewAuthority => self.new_authority(&mut edits)?,
                CertificateTask::LongerAuthority => {
                    edits.set(SecretRole::Authority, CA_CERTIFICATE, &self.longer_authority()?)
                }
                CertificateTask::CopyOfAuthority(role) => {
                    edits.set(*role, CA_CERTIFICATE, &self.authority_entry(CA_CERTIFICATE)?);
                }
                CertificateTask::AccountKeys => self.account_keys(&mut edits)?,
                CertificateTask::Leaf(leaf, endpoint) => self.leaf(leaf, endpoint.as_ref(), &mut edits)?,
                CertificateTask::NextKey(leaf) => {
                    edits.set(SecretRole::Authority, leaf.next_key_entry(), (self.keys)()?.pem())
                }
                CertificateTask::Request { leaf, name } => changes.push(self.request(leaf, name)?),
                CertificateTask::Install { leaf, certificate } => {
                    self.set_pair(leaf, certificate, &self.authority_entry(&leaf.next_key_entry())?, &mut edits);
                }
                CertificateTask::DropNextKey(leaf) => edits.remove(SecretRole::Authority, leaf.next_key_entry()),
            }
        }
        changes.extend(edits.0.into_iter().map(|(role, data)| self.write(role, &data)));
        Ok(changes)
    }

    fn write(&self, role: SecretRole, data: &Map<String, Value>) -> Change {
        let CoordinatorObjects { prefix, namespace, .. } = self.coordinator;
        let entries: Vec<&str> = data.keys().map(String::as_str).collect();
        let reason = format!("these entries are missing or stale: {}", entries.join(", "));
        if let Some(secret) = self.coordinator.secret(role) {
            return Change::merge(&secret, json!({"data": data}), reason);
        }
        let metadata = json!({"namespace": namespace, "name": prefix.secret(role)});
        Change::create_by_name(SECRET, json!({"metadata": metadata, "type": "Opaque", "data": data}), reason)
    }

    fn new_authority(&self, edits: &mut SecretEdits) -> Result<()> {
        let (name, now) = (self.coordinator.prefix.organization(), self.coordinator.view.now());
        let authority = Authority::create(&name, (self.keys)()?, now, now.checked_add(AUTHORITY_LIFE)?)?;
        edits.set(SecretRole::Authority, CA_CERTIFICATE, &authority.certificate.pem());
        edits.set(SecretRole::Authority, CA_KEY, authority.key.pem());
        Ok(())
    }

    /// Verifiers match an issuer by the bytes of its name and by its key identifier, so both are carried over.
    fn longer_authority(&self) -> Result<String> {
        let (authority, now) = (self.authority()?, self.coordinator.view.now());
        let (_, old) = parse_x509_certificate(&authority.certificate.der)?;
        let mut params = named(common_name_as_encoded(&old)?, &[])?;
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.key_usages = vec![rcgen::KeyUsagePurpose::DigitalSignature, rcgen::KeyUsagePurpose::KeyCertSign];
        params.not_before = OffsetDateTime::from_unix_timestamp(now.checked_sub(CLOCK_SKEW)?.as_second())?;
        params.not_after = OffsetDateTime::from_unix_timestamp(now.checked_add(AUTHORITY_LIFE)?.as_second())?;
        for extension in old.extensions() {
            if let ParsedExtension::SubjectKeyIdentifier(identifier) = extension.parsed_extension() {
                params.key_identifier_method = KeyIdMethod::PreSpecified(identifier.0.to_vec());
            }
        }
        // The default serial number follows from the key, and would repeat.
        params.serial_number = Some(SerialNumber::from(now.as_second().unsigned_abs()));
        Ok(params.self_signed(&authority.key)?.pem())
    }

    /// A private key that is there is kept, since tokens signed with it are in use.
    fn account_keys(&self, edits: &mut SecretEdits) -> Result<()> {
        let stored =
            self.coordinator.entry(SecretRole::Static, ACCOUNT_KEY).and_then(|pem| PrivateKey::from_pem(&pem).ok());
        let key = if let Some(key) = stored {
            key
        } else {
            let key = (self.keys)()?;
            edits.set(SecretRole::Static, ACCOUNT_KEY, key.pem());
            key
        };
        edits.set(SecretRole::Static, ACCOUNT_PUBLIC_KEY, &key.public_pem());
        Ok(())
    }

    fn leaf(&self, leaf: &LeafCertificate, endpoint: Option<&ServerAddress>, edits: &mut SecretEdits) -> Result<()> {
        let params = self.leaf_params(leaf, endpoint.map_or(&[], |endpoint| &endpoint.hosts))?;
        let key = (self.keys)()?;
        let certificate = self.authority()?.issue(params, &key, self.coordinator.view.now())?.pem();
        if let (CertificateUsage::Kubeconfig, Some(endpoint)) = (leaf.usage, endpoint) {
            let prefix = self.coordinator.prefix;
            let authority = self.authority_entry(CA_CERTIFICATE)?;
            let file = EmbeddedKubeconfig { server: endpoint.url(), authority, certificate, key: key.pem().to_owned() };
            edits.set(leaf.role, leaf.stem(prefix), &file.render(&leaf.subject(prefix).0)?);
        } else {
            self.set_pair(leaf, &certificate, key.pem(), edits);
        }
        Ok(())
    }

    fn set_pair(&self, leaf: &LeafCertificate, certificate: &str, key: &str, edits: &mut SecretEdits) {
        for (name, content) in leaf.pair_entries(self.coordinator.prefix).into_iter().zip([certificate, key]) {
            edits.set(leaf.role, name, content);
        }
    }

    fn request(&self, leaf: &LeafCertificate, name: &str) -> Result<Change> {
        let key = PrivateKey::from_pem(&self.authority_entry(&leaf.next_key_entry())?)?;
        let spec = json!({
            "signerName": "kubernetes.io/kube-apiserver-client",
            "usages": ["digital signature", "key encipherment", "client auth"],
            "request": STANDARD.encode(self.leaf_params(leaf, &[])?.serialize_request(&key)?.pem()?),
        });
        let metadata = json!({"name": name, "labels": {COORDINATOR: self.coordinator.prefix.0}});
        let reason = "the coordinator needs a client certificate from the cluster";
        Ok(Change::create(CSR, json!({"metadata": metadata, "spec": spec}), reason))
    }

    fn leaf_params(&self, leaf: &LeafCertificate, hosts: &[String]) -> Result<CertificateParams> {
        let (name, organization) = leaf.subject(self.coordinator.prefix);
        let mut params = named(name.into(), hosts)?;
        params.distinguished_name.push(DnType::OrganizationName, organization);
        params.extended_key_usages.push(match leaf.usage {
            CertificateUsage::Serving(_) => ExtendedKeyUsagePurpose::ServerAuth,
            _ => ExtendedKeyUsagePurpose::ClientAuth,
        });
        Ok(params)
    }

    fn authority(&self) -> Result<Authority> {
        Authority::from_pem(&self.authority_entry(CA_CERTIFICATE)?, &self.authority_entry(CA_KEY)?)
            .context("the CA has just changed")
    }

    /// An entry of [`SecretRole::Authority`] that the assessment saw.
    fn authority_entry(&self, name: &str) -> Result<String> {
        self.coordinator.entry(SecretRole::Authority, name).with_context(|| format!("{name} has just gone"))
    }
}

fn named(common_name: DnValue, hosts: &[String]) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    Ok(params)
}

fn common_name_as_encoded(certificate: &X509Certificate<'_>) -> Result<DnValue> {
    let name = certificate.subject().iter_common_name().next().context("the CA has no common name")?;
    let text = name.as_str()?;
    Ok(if name.attr_value().tag() == Tag::PrintableString {
        DnValue::PrintableString(text.try_into()?)
    } else {
        text.into()
    })
}
