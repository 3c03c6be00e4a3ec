//! Every finalizer that only our controllers or the dock would remove.

use anyhow::{Context, Result};
use serde_json::json;
use yurt_api::{
    Key, Kind, Meta,
    crd::CustomKind,
    device, deviceprofile, deviceservice, envbinding, keys,
    kind::{CONFIG_MAP, CUSTOM_RESOURCE_DEFINITION as CRD, JOB, ROLE_BINDING, SERVICE},
    platformadmin,
};
use yurt_runtime::{Change, Grant, ObjectRef, Selection, Verb, client::ApiClient};

use crate::upgrade::{is_established, storage_version};

const DOCK_BINDING: &str = "yurt-iot-dock";

pub(super) const FINALIZERS: &[Finalizer] = &[
    Finalizer::new(keys::POOL_SERVICE_FINALIZER, SERVICE, FinalizerSetter::Manager),
    Finalizer::new(keys::CONVERSION_FINALIZER, JOB, FinalizerSetter::Manager),
    Finalizer::new(keys::ENV_BINDING_FINALIZER, envbinding::KIND, FinalizerSetter::Manager),
    Finalizer::new(keys::PLATFORM_ADMIN_FINALIZER, platformadmin::KIND, FinalizerSetter::Manager),
    Finalizer {
        object: Some("platformadmin-framework"),
        ..Finalizer::new(keys::FRAMEWORK_FINALIZER, CONFIG_MAP, FinalizerSetter::Manager)
    },
    Finalizer::new(keys::DEVICE_FINALIZER, device::KIND, FinalizerSetter::Dock),
    Finalizer::new(keys::DEVICE_SERVICE_FINALIZER, deviceservice::KIND, FinalizerSetter::Dock),
    Finalizer::new(keys::DEVICE_PROFILE_FINALIZER, deviceprofile::KIND, FinalizerSetter::Dock),
];

#[derive(Clone, Copy)]
pub(super) enum FinalizerSetter {
    Manager,
    Dock,
}

pub(super) struct Finalizer {
    pub(super) name: &'static str,
    pub(super) setter: FinalizerSetter,
    kind: &'static Kind,
    /// The name of the objects that have it, if they share one.
    object: Option<&'static str>,
}

impl Finalizer {
    const fn new(name: &'static str, kind: &'static Kind, setter: FinalizerSetter) -> Self {
        Self { name, setter, kind, object: None }
    }

    /// The writes that take it off every object, and leave the objects' other finalizers.
    pub(super) async fn removals(&self, api: &ApiClient, custom: &[&CustomKind]) -> Result<Vec<Change>> {
        let is_custom = custom.iter().any(|custom| custom.kind.resource() == self.kind.resource());
        let Some(kind) = (if is_custom { as_stored(api, self.kind).await? } else { Some(self.kind) }) else {
            return Ok(Vec::new());
        };
        let selection = self.object.map_or_else(Selection::all, |name| Selection::all().named(name));
        let found = list(api, kind, &selection, |meta| meta.has_finalizer(self.name)).await?;
        let removal = |meta: &Meta| {
            let patch = json!({"metadata": {"finalizers": meta.finalizers_with(self.name, false)}});
            Change::merge(ObjectRef::new(kind, meta), patch, "nothing would remove that finalizer")
        };
        Ok(found.iter().map(removal).collect())
    }
}

/// A dock is a workload and stays, so it must lose the right to put its finalizers back. The manager makes its binding
/// again, and the dock then goes on without a restart.
pub(super) async fn unbind_docks(api: &ApiClient) -> Result<Vec<Change>> {
    let is_ours = |meta: &Meta| !meta.terminating && meta.owners.iter().any(|owner| owner.is_a(platformadmin::KIND));
    let bindings = list(api, ROLE_BINDING, &Selection::all().named(DOCK_BINDING), is_ours).await?;
    let deletion = |meta| Change::delete(ObjectRef::new(ROLE_BINDING, meta), "its dock would put finalizers back");
    Ok(bindings.iter().map(deletion).collect())
}

pub(super) fn grants() -> impl Iterator<Item = Grant> {
    let removing = FINALIZERS.iter().map(|finalizer| Grant {
        name: finalizer.object.map(Into::into),
        ..Grant::new(&[Verb::List, Verb::Patch], finalizer.kind)
    });
    removing.chain([Grant::new(&[Verb::List, Verb::Delete], ROLE_BINDING).named(DOCK_BINDING)])
}

async fn list(
    api: &ApiClient,
    kind: &'static Kind,
    selection: &Selection,
    is_wanted: impl Fn(&Meta) -> bool,
) -> Result<Vec<Meta>> {
    api.list_metadata(kind, selection, is_wanted).await.with_context(|| format!("cannot list {}", kind.resource()))
}

/// That version answers without a conversion webhook. `None` if the cluster lacks the kind.
async fn as_stored(api: &ApiClient, kind: &'static Kind) -> Result<Option<&'static Kind>> {
    let crd = api.get(CRD, &Key::cluster(&kind.resource())).await?.filter(is_established);
    // The client takes static kinds, and these few bytes are needed until the command ends.
    Ok(crd.map(|crd| &*Box::leak(Box::new(Kind { version: storage_version(&crd).to_owned().leak(), ..*kind }))))
}
