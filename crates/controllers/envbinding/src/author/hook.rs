//! Records a binding's author at admission. Whatever annotation a write carries, it is stored with one of ours.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Key, Meta,
    envbinding::{self, EngineName, Status},
    field::FieldError,
    json,
    keys::AUTHOR,
    kind::SECRET,
};
use yurt_runtime::{
    Hook, View,
    admission::{AdmissionRequest, AdmissionResponse, UserInfo},
};

use super::{Attestation, CLAIM, SigningKey};
use crate::{
    admission::{RawBinding, WRITES},
    cached::CachedBinding,
    earlier_release::readings::{self, StateBeforeWrite},
};

/// OpenShift limits a token to these. Kubernetes' own authorizers know no scopes.
const SCOPES: &str = "scopes.authorization.openshift.io";
const FULL_SCOPE: &str = "user:full";

pub(crate) fn hook(home: Key) -> Hook {
    let handler = move |request: &AdmissionRequest, view: &View<'_>| attest(&home, request, view);
    let path = "/mutate-core-oam-dev-v1alpha1-envbinding";
    Hook::new("menvbinding.fleet.yurtmanager.io", path, envbinding::KIND, WRITES, handler).guards(AUTHOR)
}

fn attest(home: &Key, request: &AdmissionRequest, view: &View<'_>) -> Result<AdmissionResponse> {
    let (new, old) = (request.object::<RawBinding>()?, request.old_object::<RawBinding>());
    // The stored object may be too large to read. Whoever trims its metadata, as the garbage collector does, is no author.
    let old_text = request.raw_old_object();
    let keeps_text =
        old_text.is_some_and(|old| json::raw_at(old, &["spec"]) == json::raw_at(request.raw_object(), &["spec"]));
    let unchanged = |spec: &Value| keeps_text || old.as_ref().is_some_and(|old| old.spec == *spec);
    let mut spec = new.spec.clone();
    if let Some(engine) = EngineName::parse(json::text(&spec["engine"])).filter(|_| !unchanged(&spec)) {
        json::object_at(&mut spec, &[]).insert("engine".into(), engine.as_str().into());
    }
    let given = new.meta.annotations.get(AUTHOR);
    let stored = old_text.and_then(annotation_of);
    let stored = stored.as_deref();
    let forbidden = |cure: &str| Ok(AdmissionResponse::forbidden([FieldError::new("spec", cure)]));
    let annotation = if unchanged(&spec) && (given != Some(CLAIM) || stored == Some(CLAIM)) {
        // A claim that was stored while this hook was not registered must not make an author of whoever next edits a
        // label or a finalizer.
        stored.filter(|stored| *stored != CLAIM).map(str::to_owned)
    } else if new.meta.name().is_empty() {
        return Ok(AdmissionResponse::invalid([FieldError::new(
            "metadata.name",
            "is required; generateName is not supported",
        )]));
    } else if is_scoped(&request.user_info) {
        return forbidden("a binding acts with all of its author's rights, and this token has only some; use another");
    } else {
        let secret = view.fetch(SECRET, home)?;
        if unchanged(&spec) && secret.is_some_and(|secret| is_signed_already(request, secret, view)) {
            stored.map(str::to_owned)
        } else {
            let (binding, digest) = (Key::new(&request.namespace, new.meta.name()), crate::cached::digest(&spec));
            let key = secret.cloned().map(SigningKey::from);
            let before = StateBeforeWrite {
                annotation: if old_text.is_some() { stored } else { given },
                spec: old.as_ref().map_or(&spec, |old| &old.spec),
                status: old_text.and_then(status_of).unwrap_or_default(),
            };
            let (user, retains) = (&request.user_info, readings::carry_over(&before, &spec));
            let signed = key.and_then(|key| Attestation::sign(&key, &binding, &digest, user, retains, view.now()));
            if signed.is_none() {
                return forbidden("the manager has not yet made its signing key; try again");
            }
            signed
        }
    };
    request.admit_edited(|object| {
        json::object_at(object, &[]).insert("spec".into(), spec);
        if annotation.as_deref() != given {
            json_patch::merge(object, &json!({"metadata": {"annotations": {AUTHOR: annotation}}}));
        }
    })
}

fn annotation_of(binding: &str) -> Option<String> {
    serde_json::from_str(json::raw_at(binding, &["metadata", "annotations", AUTHOR])?).ok()
}

fn status_of(binding: &str) -> Option<Status> {
    serde_json::from_str(json::raw_at(binding, &["status"])?).ok()
}

fn is_scoped(user: &UserInfo) -> bool {
    let scopes = user.extra.get(SCOPES).and_then(Option::as_deref).unwrap_or_default();
    !scopes.is_empty() && !scopes.iter().any(|scope| scope == FULL_SCOPE)
}

/// A GitOps tool applies the claim in its file again and again, and would see a new time as drift.
fn is_signed_already(request: &AdmissionRequest, secret: &Value, view: &View<'_>) -> bool {
    let attestation = || {
        let (key, meta) = (SigningKey::from(secret.clone()), Meta::deserialize(&secret["metadata"]).ok()?);
        Attestation::of(&request.old_object::<CachedBinding>()?, &key, &meta, view.now())
    };
    attestation().is_some_and(|attestation| attestation.stands_for(&request.user_info))
}
