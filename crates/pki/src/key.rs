use std::sync::Arc;

use anyhow::{Context, Result};
use rcgen::{PublicKeyData, SignatureAlgorithm, SubjectPublicKeyInfo};
use rustls::{
    SignatureScheme,
    pki_types::{PrivateKeyDer, pem::PemObject},
    sign::{Signer, SigningKey},
};

/// For each type of key, the scheme that rcgen infers from its public half.
const SCHEMES: &[SignatureScheme] = &[
    SignatureScheme::ECDSA_NISTP256_SHA256,
    SignatureScheme::ECDSA_NISTP384_SHA384,
    SignatureScheme::ED25519,
    SignatureScheme::RSA_PKCS1_SHA256,
];

/// A private key that rcgen can sign with. Unlike rcgen's own, it loads PKCS#1 and SEC1 as well as PKCS#8.
pub struct PrivateKey {
    pem: String,
    key: Arc<dyn SigningKey>,
    signer: Box<dyn Signer>,
    public: SubjectPublicKeyInfo,
}

impl PrivateKey {
    /// A fresh ECDSA P-256 key.
    pub fn generate() -> Result<Self> {
        Self::from_pem(&rcgen::KeyPair::generate()?.serialize_pem())
    }

    pub fn from_pem(pem: &str) -> Result<Self> {
        // The parser's own error can quote the text.
        let der =
            PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok().context("there is no private key in the PEM text")?;
        let key = rustls::crypto::ring::sign::any_supported_type(&der)?;
        let signer = key.choose_scheme(SCHEMES).context("the key's type is not supported")?;
        let public = SubjectPublicKeyInfo::from_der(&key.public_key().context("the key has no public half")?)?;
        Ok(Self { pem: pem.to_owned(), key, signer, public })
    }

    /// The text that it was loaded from.
    pub fn pem(&self) -> &str {
        &self.pem
    }

    /// The public half, as a PKIX `PUBLIC KEY`.
    pub fn public_pem(&self) -> String {
        crate::certificate::encode("PUBLIC KEY", &self.subject_public_key_info())
    }

    pub fn for_tls(&self) -> Arc<dyn SigningKey> {
        self.key.clone()
    }
}

impl PublicKeyData for PrivateKey {
    fn der_bytes(&self) -> &[u8] {
        self.public.der_bytes()
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        self.public.algorithm()
    }
}

impl rcgen::SigningKey for PrivateKey {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        self.signer.sign(message).map_err(|_| rcgen::Error::RemoteKeyError)
    }
}
