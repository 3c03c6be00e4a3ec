//! Certificates in a Secret, which all replicas share.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::{ByteString, api::core::v1 as corev1, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde::Deserialize;
use serde_json::json;
use yurt_api::{Key, Kind, Object, Record, json::merge_diff, kind::SECRET};
use yurt_runtime::{Change, Grant, Plan, Selection, Watch, cache::WatchSource};

use super::CertificateFiles;

#[derive(PartialEq, Deserialize)]
pub(super) struct Secret {
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl Record for Secret {
    const KIND: &'static Kind = SECRET;
}

pub(super) fn source(key: &Key) -> WatchSource {
    Watch::<Secret>::only(Selection::all().in_namespace(key.namespace()).named(key.name())).into()
}

pub(super) fn grants(key: &Key) -> Vec<Grant> {
    vec![source(key).grant(), Grant::create_by_name(SECRET, key.name()).in_namespace(key.namespace())]
}

pub(super) fn read(secret: Option<&Object<Secret>>) -> Result<CertificateFiles> {
    CertificateFiles::from_files(|name| {
        let bytes = secret.and_then(|secret| BASE64_STANDARD.decode(secret.data.get(name)?).ok());
        Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
    })
}

/// The write that stores `material`. It is guarded, so of two replicas one wins and both use its result.
pub(super) fn plan(key: &Key, secret: Option<&Arc<Object<Secret>>>, material: &CertificateFiles) -> Plan {
    let reason = "the webhook certificate is missing or due";
    Plan::of(if let Some(secret) = secret {
        let mut data = secret.data.clone();
        data.extend(material.files().map(|(name, text)| (name.to_owned(), BASE64_STANDARD.encode(text))));
        Change::merge(secret, merge_diff(&json!({"data": secret.data}), &json!({"data": data})), reason)
    } else {
        let (namespace, name) = (Some(key.namespace().into()), Some(key.name().into()));
        let secret = corev1::Secret {
            metadata: ObjectMeta { namespace, name, ..Default::default() },
            data: Some(material.files().map(|(name, text)| (name.to_owned(), ByteString(text.into()))).into()),
            ..Default::default()
        };
        Change::create_by_name(SECRET, json!(secret), reason)
    })
}
