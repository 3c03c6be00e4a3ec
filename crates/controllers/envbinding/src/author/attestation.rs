//! The signed annotation that says who last edited a binding's spec, and when.
//!
//! Admission cannot tell the API server from another caller, so anyone who reaches its port can get any signature. That
//! is of no use while admission sees the write, since it replaces what the write carries. For the times when it is not
//! registered, a signature is accepted only while it is new. The status then keeps a receipt, tied to the binding's UID.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::{Key, Meta, Object, condition::whole_seconds, keys::AUTHOR, time::after};
use yurt_runtime::admission::UserInfo;

use super::key::{self, SigningKey};
use crate::cached::CachedBinding;

/// How long the controller may take to see a new signature.
const ACCEPTED_FOR: Duration = Duration::from_mins(15);

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct AuthorAnnotation {
    user: UserInfo,
    /// Earlier releases wrote none.
    signed_at: Option<Timestamp>,
    signature: String,
    /// See [`crate::earlier_release::readings`]. It is not signed, so that an earlier release can still check the signature.
    #[serde(default)]
    retains: Vec<String>,
}

/// A signature that holds.
pub(super) struct Attestation {
    pub(super) user: UserInfo,
    pub(super) signed_at: Timestamp,
    /// `None` for a signature of an earlier release.
    pub(super) receipt: Option<String>,
}

impl Attestation {
    /// The annotation's value. `None` if the key is empty.
    pub(super) fn sign(
        key: &SigningKey,
        binding: &Key,
        digest: &str,
        user: &UserInfo,
        retains: Vec<String>,
        now: Timestamp,
    ) -> Option<String> {
        let signed_at = Some(whole_seconds(now));
        let signature = key.sign(&statement(binding, digest, user, signed_at))?;
        Some(json!(AuthorAnnotation { user: user.clone(), signed_at, signature, retains }).to_string())
    }

    /// `secret` is the metadata of the key's Secret.
    pub(super) fn of(binding: &Object<CachedBinding>, key: &SigningKey, secret: &Meta, now: Timestamp) -> Option<Self> {
        let meta = &binding.meta;
        let AuthorAnnotation { user, signed_at, signature, .. } =
            serde_json::from_str(meta.annotations.get(AUTHOR)?).ok()?;
        if !key.has_signed(&statement(&meta.key, &binding.spec.digest, &user, signed_at), &signature) {
            return None;
        }
        let Some(signed_at) = signed_at else {
            // The replicas of the earlier release go on signing until they are replaced.
            let upgraded = key::dated_since(secret).unwrap_or(whole_seconds(now));
            let user = UserInfo { uid: String::new(), ..user };
            return (meta.created <= after(upgraded, ACCEPTED_FOR)).then_some(Self {
                user,
                signed_at: upgraded,
                receipt: None,
            });
        };
        let accepted = json!(["accepted", meta.uid.to_string(), signature]);
        let holds = now <= after(signed_at, ACCEPTED_FOR) || key.has_signed(&accepted, &binding.status.author.receipt);
        holds.then(|| Self { user, signed_at, receipt: key.sign(&accepted) })
    }

    /// Whether signing again as `user` would change nothing but the time, and the time does not matter.
    pub(super) fn stands_for(&self, user: &UserInfo) -> bool {
        let signer = &self.user;
        self.receipt.is_some()
            && !user.uid.is_empty()
            && (&signer.username, &signer.uid, &signer.groups) == (&user.username, &user.uid, &user.groups)
            && user.groups.iter().all(|group| super::is_inherent(user, group))
    }
}

fn statement(binding: &Key, spec_digest: &str, user: &UserInfo, signed_at: Option<Timestamp>) -> Value {
    match signed_at {
        Some(time) => json!([binding.as_str(), spec_digest, user.username, user.groups, user.uid, time]),
        None => json!([binding.as_str(), spec_digest, user.username, user.groups]),
    }
}
