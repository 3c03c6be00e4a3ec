//! A server's certificate that is its own authority is checked as any other is.

use std::{io::Write, sync::Arc};

use rcgen::{BasicConstraints, Certificate, CertificateParams, ExtendedKeyUsagePurpose, IsCa, KeyPair, date_time_ymd};
use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    crypto::ring::sign::any_supported_type,
    pki_types::PrivateKeyDer,
    sign::{CertifiedKey, SingleCertAndKey},
};
use serde_json::json;
use yurt_runtime::client::ApiClient;
use yurt_testbed::scratch_dir;

use super::{kubeconfig, put, relays};

/// As `openssl req -x509` makes it: signed by itself, and marked as an authority.
fn self_signed(key: &KeyPair, edit: impl FnOnce(&mut CertificateParams)) -> Certificate {
    let mut params = CertificateParams::new(["127.0.0.1".into()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    edit(&mut params);
    params.self_signed(key).unwrap()
}

/// Why a client that trusts `authority` refuses a server that shows `shown` and signs with `key`.
async fn refusal(authority: &Certificate, shown: &Certificate, key: &KeyPair) -> Option<String> {
    let key = any_supported_type(&PrivateKeyDer::Pkcs8(key.serialize_der().into())).unwrap();
    let identity = SingleCertAndKey::from(CertifiedKey::new(vec![shown.der().clone()], key));
    #[expect(deprecated, reason = "ring is the provider that the product uses")]
    let tls = Arc::new(ServerConfig::builder().with_no_client_auth().with_cert_resolver(Arc::new(identity)));
    let address = relays::listen(move |client| {
        let mut stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), client);
        relays::read_head(&mut stream)?;
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}")?;
        stream.flush()
    });
    let folder = scratch_dir();
    put(folder.path(), "ca.crt", &authority.pem());
    let server = json!({"server": format!("https://{address}"), "certificate-authority": "ca.crt"});
    let file = put(folder.path(), "config", &kubeconfig(&server, &json!({})));
    let api = ApiClient::connect(Some(&file), None).await.unwrap();
    api.server_minor_version().await.err().map(|error| error.message)
}

#[tokio::test]
async fn its_dates_name_purpose_and_key_still_count() {
    let (key, other_key) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
    let good = self_signed(&key, |_| {});
    assert_eq!(refusal(&good, &good, &key).await, None);

    let expired = self_signed(&key, |it| it.not_after = date_time_ymd(2001, 1, 1));
    let early = self_signed(&key, |it| it.not_before = date_time_ymd(4000, 1, 1));
    let misnamed = self_signed(&key, |it| it.subject_alt_names.clear());
    let for_clients = self_signed(&key, |it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth]);
    let namesake = self_signed(&other_key, |_| {});
    let stranger = self_signed(&other_key, |it| {
        it.is_ca = IsCa::NoCa;
        it.distinguished_name.push(rcgen::DnType::CommonName, "stranger");
    });
    for (authority, shown, key, cause) in [
        (&expired, &expired, &key, "Expired"),
        (&early, &early, &key, "NotValidYet"),
        (&misnamed, &misnamed, &key, "; set tls-server-name"),
        (&for_clients, &for_clients, &key, "InvalidPurpose"),
        (&good, &good, &other_key, "BadSignature"),
        (&good, &namesake, &other_key, "to the server's own certificate"),
        (&good, &stranger, &other_key, "; set certificate-authority"),
    ] {
        let message = refusal(authority, shown, key).await.unwrap_or_default();
        assert!(message.contains(cause), "{cause}: {message}");
    }
}
