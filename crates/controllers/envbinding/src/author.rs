//! Who last edited a binding's spec.
//!
//! Admission records that in an annotation, signed over the binding's name and spec. So one that was written while the
//! webhook was away, or copied from another binding, proves nothing.

use anyhow::{Result, anyhow};
use ring::{hmac, rand};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::{Key, Kind, Object, Record, json, kind::SECRET, names};
use yurt_runtime::{Change, Plan, Reconciler, Selection, View, Watch, admission::User};

use crate::api::EnvBinding;

pub(crate) const ANNOTATION: &str = "fleet.yurtmanager.io/author";
/// The value with which a user takes a binding over without editing its spec.
pub(crate) const CLAIM: &str = "me";
pub(crate) const SECRET_NAME: &str = "yurt-manager-envbinding";

/// Still in base64, which makes it no less random.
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

#[derive(Deserialize, Serialize)]
struct Attestation {
    user: User,
    signature: String,
}

impl SigningKey {
    pub(crate) fn watch(home: &Key) -> Watch<Self> {
        Watch::only(Selection::all().in_namespace(home.namespace()).named(home.name()))
    }

    /// The annotation's value. `None` if the key is empty.
    pub(crate) fn attest(&self, binding: &Key, spec_digest: &str, user: &User) -> Option<String> {
        Some(json!(Attestation { signature: self.sign(binding, spec_digest, user)?, user: user.clone() }).to_string())
    }

    pub(crate) fn author_of(&self, binding: &Object<EnvBinding>) -> Option<User> {
        let Attestation { user, signature } = serde_json::from_str(binding.meta.annotations.get(ANNOTATION)?).ok()?;
        let expected = self.sign(&binding.meta.key, &binding.spec.digest, &user)?;
        // Comparing digests keeps the time taken from telling how much of a guess was right.
        (names::digest(expected, 32) == names::digest(signature, 32)).then_some(user)
    }

    fn sign(&self, binding: &Key, spec_digest: &str, user: &User) -> Option<String> {
        let key = (!self.0.is_empty()).then(|| hmac::Key::new(hmac::HMAC_SHA256, self.0.as_bytes()))?;
        let statement = json!([binding.as_str(), spec_digest, user.username, user.groups]).to_string();
        Some(names::digest(hmac::sign(&key, statement.as_bytes()), 32))
    }
}

/// Makes the key, once.
pub(crate) fn reconciler(home: &Key) -> Reconciler {
    Reconciler::new("signing-key", plan).starts_with(home.clone()).watch(SigningKey::watch(home).wakes_itself())
}

fn plan(home: &Key, view: &View<'_>) -> Result<Plan> {
    if view.get::<SigningKey>(home).is_some() {
        return Ok(Plan::new());
    }
    let draw = || rand::generate::<[u8; 32]>(&rand::SystemRandom::new()).map(rand::Random::expose);
    let bytes = (*view.run("key", draw)?).map_err(|_| anyhow!("the system has no source of randomness"))?;
    // Thirty-two letters and digits are valid base64.
    let metadata = json!({"name": home.name(), "namespace": home.namespace()});
    let secret = json!({"metadata": metadata, "data": {"key": names::digest(bytes, 32)}});
    Ok(Plan::of(Change::create(SECRET, secret, "the authors of bindings must be attested")))
}
