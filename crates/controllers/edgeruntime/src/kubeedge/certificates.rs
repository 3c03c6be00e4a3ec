//! The stream certificates, which are ours, and the server certificate, which CloudCore makes.

use anyhow::{Result, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose};
use serde_json::{Value, json};
use yurt_api::json;
use yurt_pki::{Authority, Certificate, PrivateKey};
use yurt_runtime::View;

use super::{CLOUDCORE, NAMESPACE, config, objects::LiveObjects};

const LIFETIME: SignedDuration = SignedDuration::from_hours(365 * 24);
const RENEW_BEFORE: SignedDuration = SignedDuration::from_hours(30 * 24);

pub(super) const CERTIFICATE: &str = "stream.crt";
pub(super) const KEY: &str = "stream.key";
pub(super) const AUTHORITY: &str = "streamCA.crt";

pub(super) fn decoded(secret: &Value, key: &str) -> String {
    let bytes = BASE64_STANDARD.decode(json::text(&secret["data"][key])).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The `data` that the stream Secret should have, and when to renew it.
pub(super) fn stream(
    view: &View<'_>,
    secret: &Value,
    warnings: &mut Vec<String>,
) -> Result<(Value, Option<Timestamp>)> {
    let certificates = Certificate::all_in(&decoded(secret, CERTIFICATE));
    let due = certificates.first().and_then(|certificate| certificate.not_after.checked_sub(RENEW_BEFORE).ok());
    let is_whole = [CERTIFICATE, KEY, AUTHORITY].iter().all(|key| !json::text(&secret["data"][key]).is_empty());
    let now = view.now();
    if is_whole && due.is_none_or(|due| now < due) {
        // CloudCore may be able to read a certificate that we cannot, and replacing it would restart CloudCore.
        if due.is_none() {
            warnings.push(format!(
                "{CERTIFICATE} in Secret {NAMESPACE}/{CLOUDCORE} cannot be read, so it is not renewed; \
                 delete the Secret to have a new one made"
            ));
        }
        return Ok((secret["data"].clone(), due));
    }
    match &*view.run("stream certificates", move || issue(now))? {
        Ok(data) => Ok((data.clone(), None)),
        Err(error) => Err(anyhow!("cannot make the stream certificates: {error:#}")),
    }
}

fn issue(now: Timestamp) -> Result<Value> {
    let authority = Authority::create("cloudcore-ca", PrivateKey::generate()?, now, now.checked_add(LIFETIME)?)?;
    let mut params = CertificateParams::new(["cloudcore.kubeedge".into(), "cloudcore.kubeedge.svc".into()])?;
    params.distinguished_name.push(DnType::CommonName, CLOUDCORE);
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    let key = PrivateKey::generate()?;
    Ok(json!({
        CERTIFICATE: BASE64_STANDARD.encode(authority.issue(params, &key, now)?.pem()),
        KEY: BASE64_STANDARD.encode(key.pem()),
        AUTHORITY: BASE64_STANDARD.encode(authority.certificate.pem()),
    }))
}

/// Whether CloudCore's certificate lacks one of `hosts`. CloudCore reuses it for as long as its Secret exists.
pub(super) fn server_is_stale(live: &LiveObjects<'_>, hosts: &[String]) -> bool {
    let der = json::text(&live.server_secret.object["data"]["cloudcoredata"]);
    let pem = format!("-----BEGIN CERTIFICATE-----\n{der}\n-----END CERTIFICATE-----\n");
    if let Some(certificate) = Certificate::all_in(&pem).first() {
        return !hosts.iter().all(|host| certificate.is_for(host));
    }
    // One that we cannot read is taken to match the configuration that it was made from.
    let configured = config::hosts(&config::parse(live.config.object));
    live.server_secret.exists() && !configured.is_empty() && !hosts.iter().all(|host| configured.contains(host))
}
