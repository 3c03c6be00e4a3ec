//! Endpoints and EndpointSlices, without their addresses. The cache keeps only the pods whose readiness is in question.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Deserialize;
use smol_str::SmolStr;
use yurt_api::{Kind, Meta, Object, Record, json::null_as_default, keys, kind};

/// On an EndpointSlice: the Service that it belongs to.
pub const SERVICE_NAME: &str = "kubernetes.io/service-name";

/// A pod as one of these objects lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EndpointPod {
    pub pod: SmolStr,
    /// Empty if the writer left it out.
    pub uid: SmolStr,
    pub ready: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "WireEndpoints")]
pub struct Endpoints(pub Box<[EndpointPod]>);

/// In v1 or v1beta1. Terminating endpoints are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "WireSlice")]
pub struct EndpointSlice {
    pub entries: Box<[EndpointPod]>,
    is_empty: bool,
}

impl EndpointSlice {
    /// Whether it lists no endpoint of any kind, as the placeholder of a Service without pods does.
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }
}

/// The names in [`keys::OVERRIDDEN_PODS`].
pub fn overridden(meta: &Meta) -> BTreeSet<&str> {
    meta.annotations.non_empty(keys::OVERRIDDEN_PODS).into_iter().flat_map(|names| names.split(',')).collect()
}

impl Record for Endpoints {
    const KIND: &'static Kind = kind::ENDPOINTS;

    fn compact(object: &mut Object<Self>, _: Option<&Object<Self>>, _: Timestamp) {
        compact(&mut object.meta, &mut object.body.0);
    }
}

impl Record for EndpointSlice {
    const KIND: &'static Kind = kind::ENDPOINT_SLICE;

    fn compact(object: &mut Object<Self>, _: Option<&Object<Self>>, _: Timestamp) {
        compact(&mut object.meta, &mut object.body.entries);
    }
}

fn compact(meta: &mut Meta, entries: &mut Box<[EndpointPod]>) {
    let overridden = overridden(meta);
    *entries = entries.iter().filter(|entry| !entry.ready || overridden.contains(&*entry.pod)).cloned().collect();
    meta.labels.retain(|key| key == SERVICE_NAME);
    meta.annotations.retain(|key| key.starts_with("openyurt.io/") || key.starts_with(keys::FLEET_PREFIX));
    // A slice's generation moves with every address.
    (meta.generation, meta.owners, meta.finalizers) = Default::default();
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireEndpoints {
    #[serde(deserialize_with = "null_as_default")]
    subsets: Vec<Subset>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Subset {
    #[serde(deserialize_with = "null_as_default")]
    addresses: Vec<Address>,
    #[serde(deserialize_with = "null_as_default")]
    not_ready_addresses: Vec<Address>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireSlice {
    #[serde(deserialize_with = "null_as_default")]
    endpoints: Vec<Address>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Address {
    target_ref: Option<TargetRef>,
    conditions: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TargetRef {
    kind: SmolStr,
    name: SmolStr,
    uid: SmolStr,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Conditions {
    ready: Option<bool>,
    terminating: Option<bool>,
}

impl Address {
    fn entry(&self, ready: bool) -> Option<EndpointPod> {
        let target = self.target_ref.as_ref().filter(|target| target.kind == kind::POD.name)?;
        Some(EndpointPod { pod: target.name.clone(), uid: target.uid.clone(), ready })
    }
}

impl From<WireEndpoints> for Endpoints {
    fn from(wire: WireEndpoints) -> Self {
        let lists = wire.subsets.iter().flat_map(|it| [(&it.addresses, true), (&it.not_ready_addresses, false)]);
        Self(lists.flat_map(|(list, ready)| list.iter().filter_map(move |address| address.entry(ready))).collect())
    }
}

impl From<WireSlice> for EndpointSlice {
    fn from(wire: WireSlice) -> Self {
        let staying = wire.endpoints.iter().filter(|address| address.conditions.terminating != Some(true));
        let entries = staying.filter_map(|address| address.entry(address.conditions.ready != Some(false))).collect();
        Self { entries, is_empty: wire.endpoints.is_empty() }
    }
}
