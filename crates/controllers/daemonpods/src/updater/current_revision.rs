//! The revision of a DaemonSet's present template. Its hash is never computed here: only Kubernetes' own will do.

use yurt_api::Object;
use yurt_kubernetes::cached::pod::Pod;
use yurt_rollout::Digest;
use yurt_runtime::View;
use yurt_workloads::revision::{BY_CONTROLLER, CachedRevision};

use super::daemon_set::{self, DaemonSet};

pub(super) struct CurrentRevision {
    /// The label of the pods that Kubernetes makes now.
    pub(super) hash: String,
    /// The hashes of all revisions with this template. An upgrade of Kubernetes can add one.
    equal: Vec<String>,
    /// The hashes of the other revisions, each with the digest of its template.
    others: Vec<(String, Digest)>,
    /// The hashes of all revisions with this template's images.
    with_its_images: Vec<String>,
    generation: Option<i64>,
}

impl CurrentRevision {
    /// `None` until Kubernetes has recorded the template.
    pub(super) fn of(set: &Object<DaemonSet>, view: &View<'_>) -> Option<Self> {
        let mut revisions = view.find(&BY_CONTROLLER, set.meta.uid.to_string());
        revisions.sort_by_key(|revision| revision.number);
        let hashed = revisions.iter().filter_map(|revision| Some((hash_of(revision)?, revision.digest.clone())));
        let (equal, others): (Vec<_>, Vec<_>) = hashed.partition(|(_, digest)| *digest == set.template_digest);
        let equal: Vec<String> = equal.into_iter().map(|(hash, _)| hash).collect();
        let hash = equal.last().filter(|_| daemon_set::is_observed(set))?.clone();
        let images = &revisions.iter().find(|revision| revision.digest == set.template_digest)?.images;
        let with_its_images = revisions.iter().filter(|it| it.images == *images).filter_map(|it| hash_of(it)).collect();
        Some(Self { hash, equal, others, with_its_images, generation: daemon_set::template_generation(set) })
    }

    /// A pod of a later generation is from an edit that our cache has yet to show, so it is not outdated either.
    pub(super) fn is_run_by(&self, pod: &Pod) -> bool {
        let Some(upgrade) = &pod.upgrade else { return false };
        let generation = upgrade.template_generation.as_ref().and_then(|generation| generation.parse::<i64>().ok());
        generation.zip(self.generation).is_some_and(|(of_pod, current)| of_pod >= current)
            || upgrade.revision.as_ref().is_some_and(|hash| self.equal.iter().any(|equal| equal == hash))
    }

    pub(super) fn shares_images_with(&self, hash: &str) -> bool {
        self.with_its_images.iter().any(|other| other == hash)
    }

    /// Whether Kubernetes gave this hash to a different template.
    pub(super) fn has_superseded(&self, hash: &str) -> bool {
        self.others.iter().any(|(other, _)| other == hash)
    }

    /// The digest of the template that Kubernetes gave this hash to.
    pub(super) fn digest_of(&self, set: &DaemonSet, hash: &str) -> Option<Digest> {
        let other = || self.others.iter().find(|(other, _)| other == hash).map(|(_, digest)| digest.clone());
        self.equal.iter().any(|equal| equal == hash).then(|| set.template_digest.as_str().into()).or_else(other)
    }
}

fn hash_of(revision: &Object<CachedRevision>) -> Option<String> {
    revision.meta.labels.non_empty("controller-revision-hash").map(Into::into)
}
