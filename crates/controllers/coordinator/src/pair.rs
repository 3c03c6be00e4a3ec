//! A stored certificate with its key.

use jiff::Timestamp;
use yurt_pki::{Certificate, PrivateKey};

/// The first certificate of a PEM text, if both are readable and belong together.
pub(crate) fn matching(certificate: &str, key: &str) -> Option<Certificate> {
    let key = PrivateKey::from_pem(key).ok()?;
    Certificate::all_in(certificate).into_iter().next().filter(|first| first.belongs_to(&key))
}

/// When four fifths of its life are over.
pub(crate) fn renewal_time(certificate: &Certificate) -> Timestamp {
    let life = certificate.not_after.duration_since(certificate.not_before);
    certificate.not_after.checked_sub(life / 5).unwrap_or(certificate.not_after)
}
