//! Makes keys, certificates and certificate requests.
//!
//! Generating a key and signing both use randomness, so this runs as a step of its own, outside the planner.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::ByteString;
use rcgen::{
    CertificateParams, DistinguishedName, DnType, DnValue, ExtendedKeyUsagePurpose, KeyIdMethod, SerialNumber,
};
use time::OffsetDateTime;
use x509_parser::{asn1_rs::Tag, certificate::X509Certificate, extensions::ParsedExtension, parse_x509_certificate};
use yurt_pki::{Authority, CLOCK_SKEW, PrivateKey};

use crate::{
    catalog::{
        ACCOUNT_KEY, ACCOUNT_PUBLIC_KEY, CA_CERTIFICATE, CA_KEY, CertificateUsage, LeafCertificate, NamePrefix,
        SecretRole,
    },
    kubeconfig::EmbeddedKubeconfig,
    objects::{CoordinatorObjects, CoordinatorSecrets, ServerAddress},
    tasks::CertificateTask,
};

const AUTHORITY_LIFE: SignedDuration = SignedDuration::from_hours(10 * 365 * 24);

/// Where new private keys come from.
pub(crate) type KeySource = fn() -> Result<PrivateKey>;

/// What the issuer made. It has no `Debug`, so that its keys cannot end up in a log.
#[derive(Default)]
pub(crate) struct IssuedMaterial {
    pub(crate) entries: BTreeMap<SecretRole, SecretEntries>,
    /// The PEM of each new certificate request, after its name.
    pub(crate) requests: Vec<(String, String)>,
}

/// The entries to set in one Secret. `None` removes one.
pub(crate) type SecretEntries = BTreeMap<String, Option<ByteString>>;

impl IssuedMaterial {
    fn set(&mut self, role: SecretRole, name: impl Into<String>, content: &str) {
        self.entries.entry(role).or_default().insert(name.into(), Some(ByteString(content.into())));
    }

    fn remove(&mut self, role: SecretRole, name: String) {
        self.entries.entry(role).or_default().insert(name, None);
    }
}

/// Has the runtime carry out `tasks`. The planner then runs again, and gets the same result however often it asks.
pub(crate) fn issue(
    coordinator: &CoordinatorObjects<'_>,
    tasks: Vec<CertificateTask>,
    keys: KeySource,
) -> Result<Arc<IssuedMaterial>> {
    let CoordinatorObjects { prefix, view, secrets, .. } = coordinator;
    // The time is left out, because it differs from one run of the planner to the next.
    let id = format!("{prefix:?} {:?} {tasks:?}", secrets.versions());
    let issuer = Issuer { prefix: *prefix, secrets: secrets.clone(), now: view.now(), keys };
    let result = view.run(&id, move || issuer.carry_out(&tasks).map(Arc::new))?;
    result.as_ref().as_ref().cloned().map_err(|error| anyhow!("{error:#}"))
}

/// It owns its inputs, and has no view of the cluster.
struct Issuer {
    prefix: NamePrefix,
    secrets: CoordinatorSecrets,
    now: Timestamp,
    keys: KeySource,
}

impl Issuer {
    fn carry_out(&self, tasks: &[CertificateTask]) -> Result<IssuedMaterial> {
        let mut issued = IssuedMaterial::default();
        for task in tasks {
            match task {
                CertificateTask::NewAuthority => self.new_authority(&mut issued)?,
                CertificateTask::LongerAuthority => {
                    issued.set(SecretRole::Authority, CA_CERTIFICATE, &self.longer_authority()?);
                }
                CertificateTask::CopyOfAuthority(role) => {
                    issued.set(*role, CA_CERTIFICATE, &self.authority_entry(CA_CERTIFICATE)?);
                }
                CertificateTask::AccountKeys => self.account_keys(&mut issued)?,
                CertificateTask::Leaf(leaf, endpoint) => self.leaf(leaf, endpoint.as_ref(), &mut issued)?,
                CertificateTask::NextKey(leaf) => {
                    issued.set(SecretRole::Authority, leaf.next_key_entry(), (self.keys)()?.pem());
                }
                CertificateTask::Request { leaf, name } => issued.requests.push((name.clone(), self.request(leaf)?)),
                CertificateTask::Install { leaf, certificate } => {
                    self.set_pair(leaf, certificate, &self.authority_entry(&leaf.next_key_entry())?, &mut issued);
                }
                CertificateTask::DropNextKey(leaf) => issued.remove(SecretRole::Authority, leaf.next_key_entry()),
            }
        }
        Ok(issued)
    }

    fn new_authority(&self, issued: &mut IssuedMaterial) -> Result<()> {
        let (name, now) = (self.prefix.organization(), self.now);
        let authority = Authority::create(&name, (self.keys)()?, now, now.checked_add(AUTHORITY_LIFE)?)?;
        issued.set(SecretRole::Authority, CA_CERTIFICATE, &authority.certificate.pem());
        issued.set(SecretRole::Authority, CA_KEY, authority.key.pem());
        Ok(())
    }

    /// Verifiers match an issuer by the bytes of its name and by its key identifier, so both are carried over.
    fn longer_authority(&self) -> Result<String> {
        let (authority, now) = (self.authority()?, self.now);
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
    fn account_keys(&self, issued: &mut IssuedMaterial) -> Result<()> {
        let stored =
            self.secrets.entry(SecretRole::Static, ACCOUNT_KEY).and_then(|pem| PrivateKey::from_pem(&pem).ok());
        let key = if let Some(key) = stored {
            key
        } else {
            let key = (self.keys)()?;
            issued.set(SecretRole::Static, ACCOUNT_KEY, key.pem());
            key
        };
        issued.set(SecretRole::Static, ACCOUNT_PUBLIC_KEY, &key.public_pem());
        Ok(())
    }

    fn leaf(
        &self,
        leaf: &LeafCertificate,
        endpoint: Option<&ServerAddress>,
        issued: &mut IssuedMaterial,
    ) -> Result<()> {
        let params = self.leaf_params(leaf, endpoint.map_or(&[], |endpoint| &endpoint.hosts))?;
        let key = (self.keys)()?;
        let certificate = self.authority()?.issue(params, &key, self.now)?.pem();
        if let (CertificateUsage::Kubeconfig, Some(endpoint)) = (leaf.usage, endpoint) {
            let prefix = self.prefix;
            let authority = self.authority_entry(CA_CERTIFICATE)?;
            let file = EmbeddedKubeconfig { server: endpoint.url(), authority, certificate, key: key.pem().to_owned() };
            issued.set(leaf.role, leaf.stem(prefix), &file.render(&leaf.subject(prefix).0)?);
        } else {
            self.set_pair(leaf, &certificate, key.pem(), issued);
        }
        Ok(())
    }

    fn set_pair(&self, leaf: &LeafCertificate, certificate: &str, key: &str, issued: &mut IssuedMaterial) {
        for (name, content) in leaf.pair_entries(self.prefix).into_iter().zip([certificate, key]) {
            issued.set(leaf.role, name, content);
        }
    }

    fn request(&self, leaf: &LeafCertificate) -> Result<String> {
        let key = PrivateKey::from_pem(&self.authority_entry(&leaf.next_key_entry())?)?;
        Ok(self.leaf_params(leaf, &[])?.serialize_request(&key)?.pem()?)
    }

    fn leaf_params(&self, leaf: &LeafCertificate, hosts: &[String]) -> Result<CertificateParams> {
        let (name, organization) = leaf.subject(self.prefix);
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
            .context("the CA cannot be read")
    }

    /// An entry of [`SecretRole::Authority`] that the tasks rely on.
    fn authority_entry(&self, name: &str) -> Result<String> {
        self.secrets.entry(SecretRole::Authority, name).with_context(|| format!("{name} is missing"))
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
