//! Finds the hash of a set's template. A new hash restarts the pod on every node, so one is made only for new content.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde_json::Value;
use yurt_api::{Meta, Object, Uid, keys::STATIC_POD_HASH, kind::POD, yurtstaticset::YurtStaticSet};
use yurt_kubernetes::cached::pod::Pod;
use yurt_runtime::{FetchPending, View};

use crate::{
    config_map::{InheritedHashes, ManifestConfigMaps},
    manifest::{StaticPodManifest, StaticPodTemplate, is_hash},
    node_pods::{StaticSetPods, hash_of},
    pod_digest::{PodDigestCache, TemplateDigests},
};

/// A fleet runs a handful of revisions. This many are compared with the template, the most common first.
const MAX_SAMPLES: usize = 16;
/// The revision of a pod that has no hash and matches no manifest that we have.
pub(crate) const UNKNOWN: &str = "unknown";

/// The revision that a set asks for, and those that its pods run.
pub(crate) struct ResolvedRevisions {
    pub(crate) wanted: StaticPodManifest,
    /// The hashes that another manager gave to templates, which must stay on record.
    pub(crate) inherited: InheritedHashes,
    /// For each pod that carries no hash, the hash of the manifest that it matches.
    implied: HashMap<Uid, String>,
}

impl ResolvedRevisions {
    /// `None` while pods are still to be read.
    pub(crate) fn resolve(
        set: &Object<YurtStaticSet>,
        config_maps: &ManifestConfigMaps<'_>,
        set_pods: &StaticSetPods,
        digest_cache: &PodDigestCache,
        view: &View<'_>,
    ) -> Result<Option<Self>> {
        let (key, current) = (&set.meta.key, config_maps.current());
        let template = StaticPodTemplate::new(&set.spec.template, key);
        let unchanged = current.as_ref().filter(|current| current.template.digest == template.digest);

        let recorded = config_maps.inherited();
        let is_first_sight = recorded.is_none();
        let mut inherited = recorded.unwrap_or_default();
        // After the first sight, other content under a known hash is somebody's edit of the ConfigMap.
        if let Some(StaticPodManifest { template, hash, .. }) =
            if is_first_sight { current.as_ref() } else { unchanged }
        {
            inherited.insert(template.digest.clone(), hash.clone());
        }
        if is_first_sight
            && unchanged.is_none()
            && let Some(hash) = recover(&set.meta, &template, set_pods, view)?
        {
            inherited.retain(|_, known| *known != hash);
            inherited.insert(template.digest.clone(), hash);
        }
        inherited.retain(|digest, hash| !digest.starts_with(hash.as_str()));

        let hash = inherited.get(&template.digest).map_or(template.own_hash(), String::as_str).to_owned();
        let kept =
            unchanged.cloned().or_else(|| config_maps.find(&hash).filter(|it| it.template.digest == template.digest));
        let wanted = kept.map_or_else(|| StaticPodManifest::new(template, &hash), Ok)?;

        let unhashed: Vec<_> = set_pods.pods().filter(|pod| hash_of(pod).is_none()).collect();
        let Some(digests) = digest_cache.digests_of(key, &unhashed, view)? else { return Ok(None) };
        let known = std::iter::once(&wanted).chain(&current).filter(|_| !digests.is_empty());
        let known: Vec<_> = known.map(|it| (TemplateDigests::of(&it.template, &set.meta), &it.hash)).collect();
        let implied = digests.into_iter().filter_map(|(pod, digest)| {
            known.iter().find(|(expected, _)| expected.is_met_by(&digest)).map(|(_, hash)| (pod, (*hash).clone()))
        });
        Ok(Some(Self { implied: implied.collect(), wanted, inherited }))
    }

    pub(crate) fn run_by<'a>(&'a self, pod: &'a Object<Pod>) -> &'a str {
        hash_of(pod).or_else(|| self.implied.get(&pod.meta.uid).map(String::as_str)).unwrap_or(UNKNOWN)
    }

    pub(crate) fn is_outdated(&self, pod: &Object<Pod>) -> bool {
        self.run_by(pod) != self.wanted.hash
    }
}

/// The hash of the mirror pods that run exactly `template`.
fn recover(
    set: &Meta,
    template: &StaticPodTemplate,
    set_pods: &StaticSetPods,
    view: &View<'_>,
) -> Result<Option<String>, FetchPending> {
    let mut by_hash: BTreeMap<&str, (usize, &Object<Pod>)> = BTreeMap::new();
    for pod in set_pods.pods() {
        if let Some(hash) = hash_of(pod).filter(|hash| is_hash(hash)) {
            by_hash.entry(hash).or_insert((0, pod)).0 += 1;
        }
    }
    let mut samples: Vec<_> = by_hash.into_iter().collect();
    samples.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
    let answers: Vec<_> =
        samples.iter().take(MAX_SAMPLES).map(|(hash, (_, pod))| (hash, view.fetch(POD, &pod.meta.key))).collect();
    let wanted = TemplateDigests::of(template, set);
    for (hash, whole) in answers {
        let carries_it = |whole: &&Value| whole["metadata"]["annotations"][STATIC_POD_HASH] == **hash;
        if whole?.filter(carries_it).is_some_and(|whole| wanted.is_exactly(whole, &set.key)) {
            return Ok(Some((*hash).to_owned()));
        }
    }
    Ok(None)
}
