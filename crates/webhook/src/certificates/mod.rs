//! Our CA and serving certificate: when they are renewed, and where they are kept.

mod folder;
mod ownership;
mod secret;
mod storage;
#[cfg(test)]
mod tests;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use rcgen::{CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose};
use yurt_pki::{Authority, CLOCK_SKEW, Certificate, PrivateKey};

pub use storage::CertificateStorage;

const AUTHORITY_NAME: &str = "webhook-cert-ca";
const AUTHORITY_LIFETIME: SignedDuration = SignedDuration::from_hours(24 * 3650);
/// An authority with less time left signs nothing more.
const AUTHORITY_MARGIN: SignedDuration = SignedDuration::from_hours(24 * 365);
/// A certificate with less time left is replaced.
const LEAF_MARGIN: SignedDuration = SignedDuration::from_hours(24 * 183);
/// How long a replaced authority stays trusted, so that every replica can move off it.
const OVERLAP: SignedDuration = SignedDuration::from_mins(10);

/// The stored PEM texts, any of which may be empty or broken. It has no `Debug`, because it holds keys.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct CertificateFiles {
    /// What the API server is told to trust: the signing authority, then any that it recently replaced.
    pub(crate) authorities: String,
    pub(crate) authority_key: String,
    pub(crate) chain: String,
    pub(crate) key: String,
}

/// A certificate that can be served, and the authority that vouches for it.
pub(crate) struct ServingCertificate {
    pub(crate) chain: Vec<Certificate>,
    pub(crate) key: PrivateKey,
    pub(crate) authority: Certificate,
}

impl CertificateFiles {
    /// `None` unless the parts belong together, are for `name` and are valid at `time`.
    pub(crate) fn identity(&self, name: &str, time: Timestamp) -> Option<ServingCertificate> {
        let (chain, key) = (Certificate::all_in(&self.chain), PrivateKey::from_pem(&self.key).ok()?);
        let (leaf, top) = (chain.first()?, chain.last()?);
        let authority = Certificate::all_in(&self.authorities).into_iter().find(|found| top.is_signed_by(found))?;
        let in_date = chain.iter().chain([&authority]).all(|certificate| time < certificate.not_after);
        (in_date && leaf.belongs_to(&key) && leaf.is_for(name)).then_some(ServingCertificate { chain, key, authority })
    }

    /// What should be stored: the same, unless something is missing, wrong or near its end.
    ///
    /// `trusted` is the bundle that the API server has. A new authority is stored beside it and never in place of it,
    /// so replicas that still serve the old certificate fail no call, even if the store was emptied.
    pub(crate) fn renewed(&self, name: &str, trusted: &str, now: Timestamp) -> Result<Self> {
        if let Some(identity) = self.identity(name, now.checked_add(LEAF_MARGIN)?) {
            let made_at = identity.authority.not_before.checked_add(CLOCK_SKEW)?;
            let all = Certificate::all_in(&self.authorities);
            let ours = all.iter().all(|authority| authority.common_name == AUTHORITY_NAME);
            let overlap_is_over = ours && all.len() > 1 && now.duration_since(made_at) > OVERLAP;
            let authorities = if overlap_is_over { identity.authority.pem() } else { self.authorities.clone() };
            return Ok(Self { authorities, ..self.clone() });
        }

        let signer = Authority::from_pem(&self.authorities, &self.authority_key);
        let signer = signer.filter(|signer| signer.certificate.not_after.duration_since(now) > AUTHORITY_MARGIN);
        let (signer, authorities) = if let Some(signer) = signer {
            (signer, self.authorities.clone())
        } else {
            let signer =
                Authority::create(AUTHORITY_NAME, PrivateKey::generate()?, now, now.checked_add(AUTHORITY_LIFETIME)?)?;
            let mut bundle = vec![signer.certificate.clone()];
            for earlier in Certificate::all_in(&self.authorities).into_iter().chain(Certificate::all_in(trusted)) {
                if now < earlier.not_after && earlier.common_name == AUTHORITY_NAME && !bundle.contains(&earlier) {
                    bundle.push(earlier);
                }
            }
            (signer, bundle.iter().map(Certificate::pem).collect())
        };

        let mut params = CertificateParams::new([name.to_owned(), "localhost".to_owned()])?;
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, name);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = PrivateKey::generate()?;
        let chain = signer.issue(params, &key, now)?.pem();
        Ok(Self { authorities, authority_key: signer.key.pem().into(), chain, key: key.pem().into() })
    }
}
