//! Compares a mirror pod with a template by content, for when no hash can tell.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::Value;
use yurt_api::{Key, Meta, Object, Uid, json, kind::POD};
use yurt_kubernetes::{cached::pod::Pod, content};
use yurt_runtime::{FetchPending, View};

use crate::{manifest::StaticPodTemplate, mirror, pull_policy};

/// Whole pods are large, so a big fleet is read over several plans.
const FETCHES_PER_PLAN: usize = 64;

/// Where admission or a network plugin may add entries of its own to a mirror pod.
const EXTENSIBLE: [&[&str]; 7] = [
    &["metadata", "annotations"],
    &["spec", "nodeSelector"],
    &["spec", "overhead"],
    &["spec", "priorityClassName"],
    &["spec", "resources", "limits"],
    &["spec", "resources", "requests"],
    &["spec", "tolerations"],
];

/// Sorted digests of a pod's parts, which are the same for a template and for the mirror pod that is made of it.
#[derive(Clone, Default)]
pub(crate) struct PodSpecDigest {
    /// One for each entry of the [`EXTENSIBLE`] fields.
    entries: Arc<[u64]>,
    /// One for the labels, and one for each other top-level field of the spec.
    fields: Arc<[u64]>,
}

impl PodSpecDigest {
    fn of(pod: &Value, set: &Key) -> Self {
        let mut pod = content::normal_form(&mirror::normalize(pod, set));
        let mut entries = Vec::new();
        for path in EXTENSIBLE {
            match json::take(&mut pod, path) {
                Some(Value::Object(map)) => entries.extend(map.iter().map(|(key, value)| digest((path, key), value))),
                Some(Value::Array(items)) => entries.extend(items.iter().map(|item| digest(path, item))),
                single => entries.extend(single.map(|value| digest(path, &value))),
            }
        }
        // Normalize again, to drop the structs that are now empty.
        let rest = content::normal_form(&pod);
        let fields = ["metadata", "spec"].into_iter().filter_map(|part| rest[part].as_object()).flatten();
        Self { entries: sorted(entries), fields: sorted(fields.map(|(field, value)| digest(field, value)).collect()) }
    }

    /// Whether everything that `template` sets has the same value here.
    fn fulfils(&self, template: &Self) -> bool {
        let holds = |own: &[u64], wanted: &[u64]| wanted.iter().all(|part| own.binary_search(part).is_ok());
        holds(&self.fields, &template.fields) && holds(&self.entries, &template.entries)
    }
}

fn digest(place: impl Hash, value: &Value) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((place, value.to_string()))
}

fn sorted(mut digests: Vec<u64>) -> Arc<[u64]> {
    digests.sort_unstable();
    digests.into()
}

/// What a node that runs a template looks like: with the stored manifest, or with the file that its author wrote.
pub(crate) struct TemplateDigests([PodSpecDigest; 2]);

impl TemplateDigests {
    pub(crate) fn of(template: &StaticPodTemplate, set: &Meta) -> Self {
        Self([&template.pod, &pull_policy::as_written(&template.pod, set)].map(|pod| PodSpecDigest::of(pod, &set.key)))
    }

    /// The pod may have top-level fields that the template lacks.
    pub(crate) fn is_met_by(&self, pod: &PodSpecDigest) -> bool {
        self.0.iter().any(|template| pod.fulfils(template))
    }

    /// Whether `pod`, a whole mirror pod, has nothing more than the cluster adds.
    pub(crate) fn is_exactly(&self, pod: &Value, set: &Key) -> bool {
        let pod = PodSpecDigest::of(pod, set);
        self.0.iter().any(|template| pod.fulfils(template) && pod.fields == template.fields)
    }
}

pub(crate) type DigestsByPod = HashMap<Uid, PodSpecDigest>;

/// The digests of each set's pods that carry no hash. A mirror pod never changes, so this alters no decision. It saves
/// fetching every such pod for every plan.
#[derive(Default)]
pub(crate) struct PodDigestCache(Mutex<HashMap<Key, DigestsByPod>>);

impl PodDigestCache {
    /// The digest of each of `pods`, or `None` until they have all been read.
    pub(crate) fn digests_of(
        &self,
        set: &Key,
        pods: &[&Object<Pod>],
        view: &View<'_>,
    ) -> Result<Option<DigestsByPod>, FetchPending> {
        let before = self.0.lock().get(set).cloned().unwrap_or_default();
        let mut known: DigestsByPod =
            pods.iter().filter_map(|pod| before.get_key_value(&pod.meta.uid)).map(own).collect();
        let unread: Vec<_> = pods.iter().filter(|pod| !known.contains_key(&pod.meta.uid)).collect();
        let answers: Vec<_> = unread.iter().take(FETCHES_PER_PLAN).map(|pod| view.fetch(POD, &pod.meta.key)).collect();
        for (pod, whole) in unread.iter().zip(answers) {
            // If it is gone or replaced, the cache is about to say so.
            known.insert(pod.meta.uid, whole?.map(|whole| PodSpecDigest::of(whole, set)).unwrap_or_default());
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

fn own((uid, digest): (&Uid, &PodSpecDigest)) -> (Uid, PodSpecDigest) {
    (*uid, digest.clone())
}
