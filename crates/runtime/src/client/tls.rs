//! TLS as kubectl does it, where that differs from rustls' defaults.

use std::{error::Error as StdError, io, sync::Arc};

use anyhow::{Context, Result, anyhow, ensure};
use kube::{Config, client::ConfigExt};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::{CryptoProvider, ring::sign::any_supported_type},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
};
use x509_parser::{oid_registry::OID_NIST_EC_P521, parse_x509_certificate};

use super::credentials::ClientCertificate;

const USABLE_KEYS: &str = "ECDSA P-256 or P-384, Ed25519, or RSA of 2048 to 4096 bits";

pub(super) fn client_config(config: &Config, certificate: Option<&ClientCertificate>) -> Result<ClientConfig> {
    // kube is given no user, or it would run the plugin.
    let mut server = Config::new(config.cluster_url.clone());
    (server.root_cert, server.accept_invalid_certs) = (config.root_cert.clone(), config.accept_invalid_certs);
    let mut tls = server.rustls_client_config()?;
    if let Some(authorities) = server.root_cert.filter(|_| !config.accept_invalid_certs) {
        let verifier = ServerVerifier::new(authorities, tls.crypto_provider().clone())?;
        tls.dangerous().set_certificate_verifier(Arc::new(verifier));
    }
    if let Some(certificate) = certificate {
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certified_key(certificate)?));
    }
    Ok(tls)
}

/// rustls' own check of the pair cannot read a version 1 certificate, which `openssl x509 -req` makes.
fn certified_key(ClientCertificate { chain, key }: &ClientCertificate) -> Result<CertifiedKey> {
    let chain: Vec<_> = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().unwrap_or_default();
    let leaf = chain.first().and_then(|der| parse_x509_certificate(der).ok());
    let (_, leaf) = leaf.context("the client certificate is not a certificate in PEM")?;
    let key = PrivateKeyDer::from_pem_slice(key).ok().context("the client key is not an unencrypted key in PEM")?;
    let key = any_supported_type(&key).map_err(|_| {
        let curve = leaf.public_key().algorithm.parameters.as_ref().and_then(|curve| curve.as_oid().ok());
        let what = if curve == Some(OID_NIST_EC_P521) { "ECDSA P-521, which is" } else { "of a type or size that is" };
        anyhow!("the client key is {what} not supported; use a token, or a certificate whose key is {USABLE_KEYS}")
    })?;
    let is_pair = key.public_key().is_none_or(|public| *public == *leaf.public_key().raw);
    ensure!(is_pair, "the client key does not belong to the client certificate");
    Ok(CertifiedKey::new(chain.clone(), key))
}

/// As in Go, a certificate that is itself listed among the authorities needs no issuer. All else is checked alike: its
/// dates, its name, its purpose, and that the server has its key.
#[derive(Debug)]
struct ServerVerifier {
    authorities: Vec<Vec<u8>>,
    standard: Arc<WebPkiServerVerifier>,
}

impl ServerVerifier {
    fn new(authorities: Vec<Vec<u8>>, provider: Arc<CryptoProvider>) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        for authority in &authorities {
            roots.add(authority.as_slice().into())?;
        }
        let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build()?;
        Ok(Self { authorities, standard })
    }
}

impl ServerCertVerifier for ServerVerifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.authorities.iter().any(|authority| **authority == **leaf) {
            return self.standard.verify_server_cert(leaf, intermediates, name, ocsp, now);
        }
        verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
        verify_dates_and_purpose(leaf, now)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}

fn verify_dates_and_purpose(leaf: &[u8], now: UnixTime) -> Result<(), CertificateError> {
    let (_, leaf) = parse_x509_certificate(leaf).map_err(|_| CertificateError::BadEncoding)?;
    let purposes = leaf.extended_key_usage().map_err(|_| CertificateError::BadEncoding)?;
    let now = i64::try_from(now.as_secs()).unwrap_or(i64::MAX);
    if now < leaf.validity().not_before.timestamp() {
        Err(CertificateError::NotValidYet)
    } else if now > leaf.validity().not_after.timestamp() {
        Err(CertificateError::Expired)
    } else if purposes.is_some_and(|purposes| !(purposes.value.server_auth || purposes.value.any)) {
        Err(CertificateError::InvalidPurpose)
    } else {
        Ok(())
    }
}

/// The error of TLS that is behind this one, if any.
pub(super) fn cause<'e>(error: &'e (dyn StdError + 'static)) -> Option<&'e Error> {
    // The `source` of an I/O error skips the error that it wraps.
    let mut causes = std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &(dyn StdError + 'static)),
        None => error.source(),
    });
    causes.find_map(|cause| cause.downcast_ref())
}

/// What to do about a handshake that failed.
pub(super) fn cure(error: &(dyn StdError + 'static)) -> Option<String> {
    match cause(error)? {
        Error::AlertReceived(AlertDescription::HandshakeFailure)
        | Error::InvalidCertificate(
            CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => Some(format!(
            "the server or its authority may use ECDSA P-521 or SHA-1, which are not supported; give it a \
             certificate whose keys are {USABLE_KEYS}"
        )),
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            Some("set certificate-authority in the kubeconfig to the server's authority".into())
        }
        Error::InvalidCertificate(CertificateError::Other(cause)) if cause.to_string() == "CaUsedAsEndEntity" => {
            Some("set certificate-authority in the kubeconfig to the server's own certificate".into())
        }
        Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. }) => {
            Some("set tls-server-name in the kubeconfig to a name that the certificate has".into())
        }
        _ => None,
    }
}
