//! Frees the device objects of a namespace that is being deleted. Its docks and their rights go at the same time, so
//! nobody else would. The entries in EdgeX stay.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Key, Kind, Labels, Object, Record, device, deviceprofile, deviceservice, json, keys, kind::NAMESPACE, time::after,
};
use yurt_runtime::{Change, ObjectRef, Plan, Reconciler, RequestRoute, Selection, View, Watch};

const FINALIZERS: [(&Kind, &str); 3] = [
    (device::KIND, keys::DEVICE_FINALIZER),
    (deviceservice::KIND, keys::DEVICE_SERVICE_FINALIZER),
    (deviceprofile::KIND, keys::DEVICE_PROFILE_FINALIZER),
];
/// The manager does not watch device objects, of which a fleet has a great many.
const CHECK: Duration = Duration::from_secs(3);

#[derive(Debug, PartialEq, Deserialize)]
struct Namespace {}

impl Record for Namespace {
    const KIND: &'static Kind = NAMESPACE;

    fn compact(namespace: &mut Object<Self>, _: Option<&Object<Self>>, _: jiff::Timestamp) {
        (namespace.meta.labels, namespace.meta.annotations) = (Labels::default(), Labels::default());
    }
}

pub(crate) fn reconciler() -> Reconciler {
    Reconciler::new("device-finalizers", plan).watch(Watch::<Namespace>::all().enqueues(|delta, _, enqueue| {
        enqueue
            .all(delta.new.filter(|namespace| namespace.meta.terminating).map(|namespace| namespace.meta.key.clone()));
    }))
}

fn plan(key: &Key, view: &View<'_>) -> Result<Plan> {
    let (mut plan, mut changes) = (Plan::new(), Vec::new());
    if !view.get::<Namespace>(key).is_some_and(|namespace| namespace.meta.terminating) {
        return Ok(plan);
    }
    for (kind, finalizer) in FINALIZERS {
        let objects =
            match view.try_fetch_all(&RequestRoute::default(), kind, Selection::all().in_namespace(key.name()))? {
                Err(error) if error.code == 404 => &[],
                listed => listed?,
            };
        for object in objects {
            let finalizers = json::items(&object["metadata"]["finalizers"]);
            let others: Vec<&Value> = finalizers.iter().filter(|name| *name != finalizer).collect();
            if object["metadata"]["deletionTimestamp"].is_null() {
                // A dock that still runs would put the finalizer back.
                plan.requeue_at(after(view.now(), CHECK));
            } else if others.len() < finalizers.len() {
                let patch = json!({"metadata": {"finalizers": others}});
                changes.push(Change::merge(ObjectRef::of_json(kind, object), patch, "its namespace is being deleted"));
            }
        }
    }
    if !changes.is_empty() {
        plan.requeue_at(after(view.now(), CHECK));
    }
    plan.then_all(changes);
    Ok(plan)
}
