//! With whose rights a binding acts.
//!
//! Kubernetes can be asked what a user with given groups may do, but not which groups a user has. So the groups of the
//! last edit count for a limited time, and the user's name for as long as RBAC honours it.

mod attestation;
mod hook;
pub(crate) mod key;

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use yurt_api::{Key, Kind, Meta, Object, envbinding::AuthorStatus, keys::AUTHOR, kind::SERVICE_ACCOUNT, time::after};
use yurt_runtime::{RequestRoute, Verb, View, admission::UserInfo};

use self::attestation::Attestation;
pub(crate) use self::{hook::hook, key::SigningKey};
use crate::{cached::CachedBinding, earlier_release::readings, error::PlanResult};

/// The value with which a user takes a binding over without editing its spec.
pub(crate) const CLAIM: &str = "me";
/// How far the API server's clock may be ahead of ours.
const CLOCK_SKEW: Duration = Duration::from_mins(1);

pub(crate) struct AuthorSettings {
    pub(crate) signing_key: Key,
    pub(crate) groups_ttl: Duration,
}

pub(crate) struct Author {
    /// With the groups that still count.
    user: PlanResult<UserInfo>,
    pub(crate) status: AuthorStatus,
    /// The time of the groups is over, and some were dropped.
    pub(crate) has_lost_groups: bool,
    /// An earlier release signed the binding, and the time allowed for signing it again is not over.
    pub(crate) is_in_upgrade_grace: bool,
}

impl Author {
    pub(crate) fn of(binding: &Object<CachedBinding>, settings: &AuthorSettings, view: &View<'_>) -> Self {
        let secret = view.get::<SigningKey>(&settings.signing_key);
        let attestation = secret.and_then(|secret| Attestation::of(binding, &secret.body, &secret.meta, view.now()));
        let Some(Attestation { mut user, signed_at, receipt }) = attestation else {
            let AuthorStatus { receipt, retains, .. } = binding.status.author.clone();
            return Self {
                user: Err(format!("its author is not attested; edit its spec, or {}", how_to_claim()).into()),
                // The key may only be missing for a while.
                status: AuthorStatus { receipt, retains, ..AuthorStatus::default() },
                has_lost_groups: false,
                is_in_upgrade_grace: false,
            };
        };
        let expiry = after(signed_at, settings.groups_ttl);
        let inherent: Vec<String> = user.groups.iter().filter(|group| is_inherent(&user, group)).cloned().collect();
        let (has_other_groups, is_expired) = (inherent.len() < user.groups.len(), expiry <= view.now());
        if is_expired {
            user.groups = inherent;
        }
        Self {
            has_lost_groups: is_expired && has_other_groups,
            is_in_upgrade_grace: receipt.is_none() && !is_expired,
            status: AuthorStatus {
                name: user.username.clone(),
                groups_expire_at: has_other_groups.then_some(expiry),
                receipt: receipt.unwrap_or_default(),
                retains: readings::listed(&binding.meta),
            },
            user: check_account(&user, signed_at, view).map(|()| user),
        }
    }

    /// Fails if the binding has nobody to act as.
    pub(crate) fn user(&self) -> PlanResult<&UserInfo> {
        self.user.as_ref().map_err(Clone::clone)
    }

    /// Asks the API server, each time.
    pub(crate) fn require(&self, view: &View<'_>, verb: Verb, kind: &'static Kind, namespace: &str) -> PlanResult<()> {
        let user = self.user()?;
        if view.allows(user, verb, kind, namespace)?? {
            return Ok(());
        }
        Err(format!("{} may not {} {} in namespace {namespace}", user.username, verb.as_str(), kind.plural).into())
    }

    /// What to do about a right that may have gone with the groups.
    pub(crate) fn advice(&self) -> Option<String> {
        let (name, expiry) = (&self.status.name, self.status.groups_expire_at.filter(|_| self.has_lost_groups)?);
        Some(format!(
            "the groups of {name} stopped counting at {expiry}; to sign again, {}; for rights that last, do so as a \
             ServiceAccount, or grant them to {name} by name",
            how_to_claim()
        ))
    }
}

pub(crate) fn how_to_claim() -> String {
    format!("annotate it {AUTHOR}={CLAIM} with --overwrite")
}

fn service_account(user: &UserInfo) -> Option<Key> {
    let (namespace, name) = user.username.strip_prefix("system:serviceaccount:")?.split_once(':')?;
    Some(Key::new(namespace, name))
}

/// Whether the group follows from the user's name, so that they cannot leave it.
fn is_inherent(user: &UserInfo, group: &str) -> bool {
    group == "system:authenticated"
        || service_account(user).is_some_and(|account| {
            group == "system:serviceaccounts"
                || group.strip_prefix("system:serviceaccounts:") == Some(account.namespace())
        })
}

/// Fails if the author is a ServiceAccount that has been deleted. As with its tokens, a new account of the same name
/// does not count.
fn check_account(user: &UserInfo, signed_at: Timestamp, view: &View<'_>) -> PlanResult<()> {
    let Some(key) = service_account(user) else { return Ok(()) };
    let account = view.try_fetch(&RequestRoute::default(), SERVICE_ACCOUNT, &key)??;
    let is_the_signer = account.and_then(|account| Meta::deserialize(&account["metadata"]).ok()).is_some_and(|meta| {
        // No UID is known of an account that was impersonated, or that an earlier release recorded.
        if user.uid.is_empty() {
            meta.created <= after(signed_at, CLOCK_SKEW)
        } else {
            meta.uid.to_string() == user.uid
        }
    });
    if is_the_signer {
        return Ok(());
    }
    Err(format!("its author, the ServiceAccount {key}, was deleted; edit its spec, or {}", how_to_claim()).into())
}
