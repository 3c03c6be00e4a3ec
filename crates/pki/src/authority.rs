use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use rcgen::{BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, Issuer, KeyUsagePurpose};
use time::OffsetDateTime;

use crate::{Certificate, PrivateKey};

/// Certificates are valid from this long before they are made, for readers whose clocks are behind.
pub const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);

/// A certificate that can sign others, with its key.
pub struct Authority {
    pub certificate: Certificate,
    pub key: PrivateKey,
}

impl Authority {
    /// A new self-signed authority.
    pub fn create(common_name: &str, key: PrivateKey, now: Timestamp, until: Timestamp) -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, common_name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyCertSign];
        let certificate = parsed(&valid_for(params, now, until)?.self_signed(&key)?)?;
        Ok(Self { certificate, key })
    }

    /// The certificate in `certificates_pem` that the key belongs to.
    pub fn from_pem(certificates_pem: &str, key_pem: &str) -> Option<Self> {
        let key = PrivateKey::from_pem(key_pem).ok()?;
        let certificate = Certificate::all_in(certificates_pem).into_iter().find(|found| found.belongs_to(&key))?;
        Some(Self { certificate, key })
    }

    /// Signs a certificate with the subject, hosts and extended usages of `params`. It lasts as long as the authority.
    pub fn issue(&self, mut params: CertificateParams, key: &PrivateKey, now: Timestamp) -> Result<Certificate> {
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.use_authority_key_identifier_extension = true;
        let issuer = Issuer::from_ca_cert_der(&self.certificate.der, &self.key)?;
        parsed(&valid_for(params, now, self.certificate.not_after)?.signed_by(key, &issuer)?)
    }
}

fn valid_for(mut params: CertificateParams, now: Timestamp, until: Timestamp) -> Result<CertificateParams> {
    params.not_before = OffsetDateTime::from_unix_timestamp(now.checked_sub(CLOCK_SKEW)?.as_second())?;
    params.not_after = OffsetDateTime::from_unix_timestamp(until.as_second())?;
    Ok(params)
}

fn parsed(certificate: &rcgen::Certificate) -> Result<Certificate> {
    Certificate::from_der(certificate.der().clone()).context("the new certificate does not parse")
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn keys_in_every_form_that_go_writes_can_sign() {
        let now = Timestamp::now();
        let until = now + SignedDuration::from_hours(24);
        let stranger = Authority::create("ca", PrivateKey::generate().unwrap(), now, until).unwrap();
        for (arguments, label) in [
            ("genrsa -traditional 2048", "BEGIN RSA PRIVATE KEY"),
            ("ecparam -genkey -noout -name prime256v1", "BEGIN EC PRIVATE KEY"),
            ("genpkey -algorithm RSA", "BEGIN PRIVATE KEY"),
        ] {
            let pem =
                String::from_utf8(Command::new("openssl").args(arguments.split(' ')).output().unwrap().stdout).unwrap();
            assert!(pem.contains(label), "{arguments}");
            let made = Authority::create("ca", PrivateKey::from_pem(&pem).unwrap(), now, until).unwrap();
            let authority = Authority::from_pem(&(stranger.certificate.pem() + &made.certificate.pem()), &pem).unwrap();

            let key = PrivateKey::generate().unwrap();
            let params = CertificateParams::new(["example.com".into(), "2001:db8::1".into()]).unwrap();
            let leaf = authority.issue(params, &key, now).unwrap();
            assert!(leaf.is_signed_by(&made.certificate) && !leaf.is_signed_by(&stranger.certificate));
            assert!(leaf.belongs_to(&key) && !leaf.belongs_to(&authority.key));
            assert!(leaf.is_for("EXAMPLE.com") && leaf.is_for("2001:db8:0::1") && !leaf.is_for("example.org"));
        }
    }
}
