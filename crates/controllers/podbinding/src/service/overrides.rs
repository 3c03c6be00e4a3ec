//! Which pods of one Endpoints or EndpointSlice get their readiness from autonomy, and what it is.
//!
//! An override is recorded on the object, in [`OVERRIDDEN_PODS`], and lasts until the pod is Ready again. With that
//! record it can cover the moment between a node's return and its kubelet's report on the pod, and it can be taken
//! back.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use serde_json::Value;
use smol_str::SmolStr;
use yurt_api::{Key, Object, Record, Uid, json, keys::OVERRIDDEN_PODS};
use yurt_autonomy::{Autonomy, EndpointRetention};
use yurt_kubernetes::cached::{endpoints::EndpointPod, node::Node, pod::Pod};
use yurt_runtime::View;

use super::listing::EndpointListing;

/// A quarter of the room that an object has for annotations. Pods past it are overridden without a record.
const MAX_RECORD: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub(super) enum OverrideTrigger<'a> {
    /// Someone is writing the object, and may know of a change that our cache does not.
    Write { was_unready: &'a BTreeSet<&'a str> },
    /// The object is as it was stored.
    Review,
}

#[derive(Default)]
pub(super) struct ReadinessOverrides {
    /// The overridden pods, and whether each is in service.
    ready: BTreeMap<SmolStr, bool>,
    /// When time alone ends an override.
    pub(super) expires: Option<Timestamp>,
}

impl ReadinessOverrides {
    pub(super) fn on(
        namespace: &str,
        entries: &[EndpointPod],
        overridden: &BTreeSet<&str>,
        trigger: OverrideTrigger<'_>,
        view: &View<'_>,
    ) -> Self {
        let mut overrides = Self::default();
        for entry in entries {
            let recorded = overridden.contains(entry.pod.as_str());
            if entry.ready && !recorded {
                continue;
            }
            let Some(mut endpoint) = PodWithNode::cached(namespace, entry, recorded, view) else { continue };
            if !entry.ready && matches!(trigger, OverrideTrigger::Write { .. }) {
                endpoint.confirm(view);
            }
            let restored =
                matches!(trigger, OverrideTrigger::Write { was_unready } if was_unready.contains(&*entry.pod));
            let ready = match endpoint.endpoint_retention(view) {
                EndpointRetention::Kept => true,
                EndpointRetention::KeptUntil(end) => {
                    overrides.expires = overrides.expires.into_iter().chain([end]).min();
                    true
                }
                EndpointRetention::Withdrawn if !recorded => continue,
                // The override is over: the pod has recovered, or the writer wants it in service regardless.
                EndpointRetention::Withdrawn if entry.ready && (endpoint.pod.is_ready() || restored) => continue,
                EndpointRetention::Withdrawn => endpoint.pod.is_ready() && endpoint.pod.reported_ready,
            };
            overrides.ready.insert(entry.pod.clone(), ready);
        }
        overrides
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ready.is_empty()
    }

    pub(super) fn is_met_by(&self, entries: &[EndpointPod]) -> bool {
        entries.iter().all(|entry| self.ready.get(&entry.pod).is_none_or(|ready| *ready == entry.ready))
    }

    pub(super) fn apply<F: EndpointListing>(&self, object: &mut Value) {
        F::set_readiness(object, &|pod| self.ready.get(pod).copied());
        let mut size = 0;
        let fitting = self.ready.keys().map(SmolStr::as_str).take_while(|pod| {
            size += pod.len() + 1;
            size <= MAX_RECORD
        });
        let record = fitting.collect::<Vec<_>>().join(",");
        if record.is_empty() {
            json::take(object, &["metadata", "annotations", OVERRIDDEN_PODS]);
        } else {
            json::object_at(object, &["metadata", "annotations"]).insert(OVERRIDDEN_PODS.into(), record.into());
        }
    }
}

/// The pod behind an entry, and its node.
struct PodWithNode {
    pod: Arc<Object<Pod>>,
    node: Option<Arc<Object<Node>>>,
    recorded: bool,
}

impl PodWithNode {
    fn cached(namespace: &str, entry: &EndpointPod, recorded: bool, view: &View<'_>) -> Option<Self> {
        let pod = view.get::<Pod>(Key::new(namespace, &entry.pod)).filter(|pod| !pod.meta.terminating)?;
        let is_named = entry.uid.is_empty() || Uid::try_parse(&entry.uid) == Ok(pod.meta.uid);
        let node = pod.node().and_then(|node| view.get(node));
        is_named.then_some(Self { pod, node, recorded })
    }

    /// The writer calls the pod unready. If the cache shows no cause, it may be behind, so ask the API server.
    fn confirm(&mut self, view: &View<'_>) {
        let Some(node) = self.node.as_mut().filter(|node| node.is_ready() && self.pod.reported_ready) else { return };
        if self.recorded && self.pod.is_ready() {
            refresh(&mut self.pod, view);
        } else if !self.recorded && Autonomy::of_pod(&self.pod, node, view).duration().is_some() {
            refresh(node, view);
        }
    }

    fn endpoint_retention(&self, view: &View<'_>) -> EndpointRetention {
        let Self { pod, node: Some(node), recorded } = self else { return EndpointRetention::Withdrawn };
        if !pod.reported_ready || pod.is_finished() {
            return EndpointRetention::Withdrawn;
        }
        if !node.is_ready() {
            return Autonomy::of_pod(pod, node, view).endpoint_retention(node, view.now());
        }
        let awaits_kubelet = *recorded && !pod.is_ready() && Autonomy::of_pod(pod, node, view).duration().is_some();
        if awaits_kubelet { EndpointRetention::Kept } else { EndpointRetention::Withdrawn }
    }
}

/// A pending answer is not an error here, so that the reads for all pods are asked for in one go.
fn refresh<R: Record>(object: &mut Arc<Object<R>>, view: &View<'_>) {
    if let Ok(Some(Ok(fresh))) = view.fetch(R::KIND, &object.meta.key).map(|found| found.map(Object::from_value)) {
        *object = Arc::new(fresh);
    }
}
