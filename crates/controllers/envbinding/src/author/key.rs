//! The Secret with which authors are attested.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use k8s_openapi::{ByteString, api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use ring::{hmac, rand};
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Key, Kind, Meta, Record, condition::whole_seconds, json, keys::AUTHORS_DATED_SINCE, kind::SECRET, names,
};
use yurt_runtime::{Change, Plan, Reconciler, Selection, View, Watch};

pub(crate) const SECRET_NAME: &str = "yurt-manager-envbinding";
/// In base64 that is 32 characters, without padding.
const KEY_BYTES: usize = 24;

/// The key as the Secret shows it. Its base64 text is used as it is, which is no less random.
#[derive(PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct SigningKey(String);

impl From<Value> for SigningKey {
    fn from(secret: Value) -> Self {
        Self(json::text(&secret["data"]["key"]).to_owned())
    }
}

impl Record for SigningKey {
    const KIND: &'static Kind = SECRET;
}

impl SigningKey {
    pub(crate) fn watch(home: &Key) -> Watch<Self> {
        Watch::only(Selection::all().in_namespace(home.namespace()).named(home.name()))
    }

    /// `None` if the key is empty.
    pub(crate) fn sign(&self, statement: &Value) -> Option<String> {
        let key = (!self.0.is_empty()).then(|| hmac::Key::new(hmac::HMAC_SHA256, self.0.as_bytes()))?;
        Some(names::digest(hmac::sign(&key, statement.to_string().as_bytes()), 32))
    }

    pub(super) fn has_signed(&self, statement: &Value, signature: &str) -> bool {
        // Comparing digests keeps the time taken from telling how much of a guess was right.
        self.sign(statement).is_some_and(|expected| names::digest(expected, 32) == names::digest(signature, 32))
    }
}

pub(super) fn dated_since(secret: &Meta) -> Option<Timestamp> {
    secret.annotations.get(AUTHORS_DATED_SINCE)?.parse().ok()
}

/// Makes the key, once.
pub(crate) fn reconciler(home: &Key) -> Reconciler {
    Reconciler::new("signing-key", plan).starts_with(home.clone()).watch(SigningKey::watch(home).enqueues_itself())
}

fn plan(home: &Key, view: &View<'_>) -> Result<Plan> {
    let annotations = BTreeMap::from([(AUTHORS_DATED_SINCE.to_owned(), whole_seconds(view.now()).to_string())]);
    match view.get::<SigningKey>(home) {
        Some(secret) if dated_since(&secret.meta).is_some() => Ok(Plan::new()),
        Some(secret) => {
            let patch = json!({"metadata": {"annotations": annotations}});
            Ok(Plan::of(Change::merge(&secret, patch, "the groups of earlier authors count from now")))
        }
        None => {
            let draw = || rand::generate::<[u8; KEY_BYTES]>(&rand::SystemRandom::new()).map(rand::Random::expose);
            let bytes = (*view.run("key", draw)?).map_err(|_| anyhow!("the system has no source of randomness"))?;
            let metadata = ObjectMeta {
                name: Some(home.name().into()),
                namespace: Some(home.namespace().into()),
                annotations: Some(annotations),
                ..Default::default()
            };
            let data = Some([("key".into(), ByteString(bytes.into()))].into());
            let secret = json!(Secret { metadata, data, ..Default::default() });
            Ok(Plan::of(Change::create_by_name(SECRET, secret, "the authors of bindings must be attested")))
        }
    }
}
