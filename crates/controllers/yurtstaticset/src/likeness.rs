//! Compares a mirror pod with a template by content, for when no hash can tell.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use yurt_api::{Key, Object, Uid, json, kind::POD};
use yurt_records::pod::Pod;
use yurt_runtime::{Pending, View};
use yurt_workloads::content;

use crate::manifest::{self, Template};

/// Whole pods are large, so a big fleet is read over several plans.
const FETCHES_PER_PLAN: usize = 64;

/// A digest of each top-level field of a pod's spec, of its labels and of its annotations, sorted.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Likeness(Arc<[u64]>);

impl Likeness {
    /// The same for a template and for the mirror pod that a kubelet and the API server make of it.
    pub(crate) fn of(pod: &Value, set: &Key) -> Self {
        let mut pod = Template::new(pod, set).pod;
        crate::webhook::default_template(&mut pod, set);
        manifest::default_host_ports(&mut pod);
        manifest::containers(&mut pod).for_each(level_server_defaults);
        json::object_at(&mut pod, &["metadata"]).retain(|field, _| matches!(field.as_str(), "labels" | "annotations"));
        json::object_at(&mut pod, &["metadata", "annotations"])
            .retain(|key, _| !key.starts_with("kubernetes.io/config."));

        let spec = json::object_at(&mut pod, &["spec"]);
        spec.retain(|field, value| match field.as_str() {
            "nodeName" | "priority" | "preemptionPolicy" => false,
            "enableServiceLinks" => *value != true,
            _ => true,
        });
        if let Some(tolerations) = spec.get_mut("tolerations").and_then(Value::as_array_mut) {
            tolerations.retain(|toleration| *toleration != json!({"operator": "Exists", "effect": "NoExecute"}));
        }

        let normal = content::normal_form(&pod);
        let fields = ["metadata", "spec"].into_iter().filter_map(|part| normal[part].as_object()).flatten();
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut digests: Vec<u64> = fields.map(|(field, value)| hasher.hash_one((field, value.to_string()))).collect();
        digests.sort_unstable();
        Self(digests.into())
    }

    /// Whether each field that `template` sets has the same value here.
    pub(crate) fn fulfils(&self, template: &Self) -> bool {
        template.0.iter().all(|field| self.0.binary_search(field).is_ok())
    }
}

/// Evens out what the API server fills in on a pod, but no webhook does on a template.
fn level_server_defaults(container: &mut Value) {
    let limits = container["resources"]["limits"].as_object().cloned().unwrap_or_default();
    let requests = json::object_at(container, &["resources", "requests"]);
    for (resource, limit) in limits {
        requests.entry(resource).or_insert(limit);
    }
    let startup_defaults = [
        (&["timeoutSeconds"][..], json!(1)),
        (&["periodSeconds"], json!(10)),
        (&["successThreshold"], json!(1)),
        (&["failureThreshold"], json!(3)),
        (&["httpGet", "path"], json!("/")),
        (&["httpGet", "scheme"], json!("HTTP")),
    ];
    let Some(probe) = container.get_mut("startupProbe") else { return };
    for (path, default) in startup_defaults {
        if probe.pointer(&json::pointer(path)) == Some(&default) {
            json::take(probe, path);
        }
    }
}

pub(crate) type ByPod = HashMap<Uid, Likeness>;

/// The likenesses of each set's pods that carry no hash. A mirror pod never changes, so remembering them alters no
/// decision; it spares fetching every such pod for every plan.
#[derive(Default)]
pub(crate) struct Memo(Mutex<HashMap<Key, ByPod>>);

impl Memo {
    /// The likeness of each of `pods`; `None` until they have all been read.
    pub(crate) fn recall(&self, set: &Key, pods: &[&Object<Pod>], view: &View<'_>) -> Result<Option<ByPod>, Pending> {
        let before = self.0.lock().get(set).cloned().unwrap_or_default();
        let mut known: ByPod = pods.iter().filter_map(|pod| before.get_key_value(&pod.meta.uid)).map(own).collect();
        let unread: Vec<_> = pods.iter().filter(|pod| !known.contains_key(&pod.meta.uid)).collect();
        let answers: Vec<_> = unread.iter().take(FETCHES_PER_PLAN).map(|pod| view.fetch(POD, &pod.meta.key)).collect();
        for (pod, whole) in unread.iter().zip(answers) {
            // If it is gone or replaced, the cache is about to say so.
            known.insert(pod.meta.uid, whole?.map(|whole| Likeness::of(whole, set)).unwrap_or_default());
        }
        if known.is_empty() {
            self.forget(set);
        } else {
            self.0.lock().insert(set.clone(), known.clone());
        }
        Ok((unread.len() <= FETCHES_PER_PLAN).then_some(known))
    }

    pub(crate) fn forget(&self, set: &Key) {
        self.0.lock().remove(set);
    }
}

fn own((uid, likeness): (&Uid, &Likeness)) -> (Uid, Likeness) {
    (*uid, likeness.clone())
}
