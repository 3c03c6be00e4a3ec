//! Which entries of one Endpoints or EndpointSlice autonomy decides, and how.
//!
//! An override is recorded on the object, in [`OVERRIDDEN_PODS`], and lasts until the pod is Ready again. The record lets it
//! outlive the node's return by the moment that a kubelet needs to report its pods, and lets it be taken back.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use serde_json::Value;
use smol_str::SmolStr;
use yurt_api::{Key, Object, Record, Uid, json, keys::OVERRIDDEN_PODS};
use yurt_autonomy::{Autonomy, Service};
use yurt_kubernetes::cached::{endpoints::EndpointPod, node::Node, pod::Pod};
use yurt_runtime::View;

use super::form::Form;

/// A quarter of the room that an object has for annotations. Pods past it are overridden without a record.
const MAX_RECORD: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub(super) enum Occasion<'a> {
    /// Someone is writing the object, and may know of a change that our cache does not.
    Write { was_unready: &'a BTreeSet<&'a str> },
    /// The object is as it was stored.
    Review,
}

#[derive(Default)]
pub(super) struct Ruling {
    /// The overridden pods, and whether each is in service.
    ready: BTreeMap<SmolStr, bool>,
    /// When time alone ends an override.
    pub(super) expires: Option<Timestamp>,
}

impl Ruling {
    pub(super) fn on(
        namespace: &str,
        entries: &[EndpointPod],
        overridden: &BTreeSet<&str>,
        occasion: Occasion<'_>,
        view: &View<'_>,
    ) -> Self {
        let mut ruling = Self::default();
        for entry in entries {
            let recorded = overridden.contains(entry.pod.as_str());
            if entry.ready && !recorded {
                continue;
            }
            let Some(mut case) = Case::cached(namespace, entry, recorded, view) else { continue };
            if !entry.ready && matches!(occasion, Occasion::Write { .. }) {
                case.confirm(view);
            }
            let restored = matches!(occasion, Occasion::Write { was_unready } if was_unready.contains(&*entry.pod));
            let ready = match case.service(view) {
                Service::Kept => true,
                Service::KeptUntil(end) => {
                    ruling.expires = ruling.expires.into_iter().chain([end]).min();
                    true
                }
                Service::Withdrawn if !recorded => continue,
                // The override is over: the pod has recovered, or the writer wants it in service regardless.
                Service::Withdrawn if entry.ready && (case.pod.is_ready() || restored) => continue,
                Service::Withdrawn => case.pod.is_ready() && case.pod.reported_ready,
            };
            ruling.ready.insert(entry.pod.clone(), ready);
        }
        ruling
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ready.is_empty()
    }

    pub(super) fn is_met_by(&self, entries: &[EndpointPod]) -> bool {
        entries.iter().all(|entry| self.ready.get(&entry.pod).is_none_or(|ready| *ready == entry.ready))
    }

    pub(super) fn apply<F: Form>(&self, object: &mut Value) {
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
struct Case {
    pod: Arc<Object<Pod>>,
    node: Option<Arc<Object<Node>>>,
    recorded: bool,
}

impl Case {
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
        } else if !self.recorded && Autonomy::of_pod(&self.pod, node, view).term().is_some() {
            refresh(node, view);
        }
    }

    fn service(&self, view: &View<'_>) -> Service {
        let Self { pod, node: Some(node), recorded } = self else { return Service::Withdrawn };
        if !pod.reported_ready || pod.is_finished() {
            return Service::Withdrawn;
        }
        if !node.is_ready() {
            return Autonomy::of_pod(pod, node, view).service(node, view.now());
        }
        let awaits_kubelet = *recorded && !pod.is_ready() && Autonomy::of_pod(pod, node, view).term().is_some();
        if awaits_kubelet { Service::Kept } else { Service::Withdrawn }
    }
}

/// While the answer is pending the ruling goes on, so that all its questions are asked at once.
fn refresh<R: Record>(object: &mut Arc<Object<R>>, view: &View<'_>) {
    if let Ok(Some(Ok(fresh))) = view.fetch(R::KIND, &object.meta.key).map(|found| found.map(Object::from_value)) {
        *object = Arc::new(fresh);
    }
}
