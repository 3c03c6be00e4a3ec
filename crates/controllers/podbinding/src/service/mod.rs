//! Keeps the pods of an autonomous node in service while Kubernetes' node controller marks them unready.
//!
//! A webhook applies the [`overrides`] to the endpoint controllers' writes, in either kind of [`listing`]. Those
//! controllers do not write again when autonomy ends, or when the webhook was down at the wrong moment, so [`repair`]
//! applies the same overrides in those cases.

mod listing;
mod overrides;
mod repair;

use std::collections::BTreeSet;

use anyhow::Result;
use yurt_api::{keys::OVERRIDDEN_PODS, kind};
use yurt_kubernetes::cached::{
    endpoints::{self, EndpointSlice, Endpoints},
    node::Node,
    pod::Pod,
};
use yurt_runtime::{
    Controller, ControllerRole, Declaration, Grant, Hook, ManagerSettings, Verb, View, Watch,
    admission::{AdmissionRequest, AdmissionResponse, Operation},
};

use self::{
    listing::EndpointListing,
    overrides::{OverrideTrigger, ReadinessOverrides},
};

pub(crate) struct EndpointsWebhook;

impl Controller for EndpointsWebhook {
    const NAME: &'static str = "endpoints";
    const ABOUT: &'static str = "Keeps the pods of disconnected autonomous nodes ready in Endpoints";
    const ROLE: ControllerRole = ControllerRole::IndependentWebhook;

    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let name = "mutate.core.v1.endpoints.openyurt.io";
        Ok(declare::<Endpoints>(name, "/mutate-core-openyurt-io-v1-endpoints"))
    }
}

pub(crate) struct EndpointSliceWebhook;

impl Controller for EndpointSliceWebhook {
    const NAME: &'static str = "endpointslice";
    const ABOUT: &'static str = "Keeps the pods of disconnected autonomous nodes ready in EndpointSlices";
    const ROLE: ControllerRole = ControllerRole::IndependentWebhook;

    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let name = "mutate.discovery.v1.endpointslice.k8s.io";
        Ok(declare::<EndpointSlice>(name, "/mutate-discovery-k8s-io-v1-endpointslice"))
    }
}

fn declare<F: EndpointListing>(name: &'static str, path: &'static str) -> Declaration {
    let hook = Hook::new(name, path, F::KIND, &[Operation::Create, Operation::Update], admit::<F>)
        .reads(Watch::<Pod>::all())
        .reads(Watch::<Node>::all())
        .reads(yurt_autonomy::watch_sites());
    Declaration::new()
        .hook(hook)
        .reconciler(repair::reconciler::<F>())
        .may(Grant::new(&[Verb::Get, Verb::Patch], F::KIND))
        .may(Grant::new(&[Verb::Get], kind::POD))
        .may(Grant::new(&[Verb::Get], kind::NODE))
}

fn admit<F: EndpointListing>(request: &AdmissionRequest, view: &View<'_>) -> Result<AdmissionResponse> {
    let (new, old) = (request.object::<F>()?, request.old_object::<F>());
    let unready = old.iter().flat_map(|old| old.entries()).filter(|entry| !entry.ready);
    let was_unready: BTreeSet<&str> = unready.map(|entry| entry.pod.as_str()).collect();
    // The stored record counts, because a writer may build its object afresh.
    let overridden = old.as_ref().map(|old| endpoints::overridden(&old.meta)).unwrap_or_default();
    let trigger = OverrideTrigger::Write { was_unready: &was_unready };
    let overrides = ReadinessOverrides::on(&request.namespace, new.entries(), &overridden, trigger, view);
    if overrides.is_empty() && !new.meta.annotations.contains(OVERRIDDEN_PODS) {
        return Ok(AdmissionResponse::admit());
    }
    request.admit_edited(|object| overrides.apply::<F>(object))
}
